"""A scan as the files that a laboratory would have: a pyramidal slide and QuPath outlines."""

import json
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import shapely
import tifffile

from slidetrial.files import replacing, write_text
from slidetrial.simulate.design import CLASSES, Design
from slidetrial.simulate.scanning import OPTICS, Scan, Specimen, scan

TILE_PX = 256
DOWNSAMPLES = (1, 4)
COPY_JPEG_QUALITY = 60


def write_scan(design: Design, specimen: Specimen, altered: bool, slide: Path, outlines: Path | None) -> None:
    """An `altered` scan is what someone gets who opens the slide, turns it and saves it again."""
    scanner, image = OPTICS[specimen.scanner], scan(design, specimen)
    if altered:
        opened = imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(image.pixels, level=scanner.jpeg_quality))
        image = Scan(np.rot90(opened).copy(), np.rot90(image.tumour).copy())
    _write_pyramid(slide, image.pixels, scanner.mpp, COPY_JPEG_QUALITY if altered else scanner.jpeg_quality)
    if outlines is not None:
        write_text(outlines, json.dumps({"type": "FeatureCollection", "features": _features(image.tumour)}))


def _write_pyramid(path: Path, pixels: np.ndarray, mpp: float, quality: int) -> None:
    """OpenSlide takes a tiled TIFF whose description starts with "Aperio" for an SVS, and reads its MPP."""
    with replacing(path) as temporary, tifffile.TiffWriter(temporary) as tiff:
        for downsample in DOWNSAMPLES:
            tiff.write(
                cv2.resize(pixels, None, fx=1 / downsample, fy=1 / downsample, interpolation=cv2.INTER_AREA),
                tile=(TILE_PX, TILE_PX),
                photometric="rgb",
                compression="jpeg",
                compressionargs={"level": quality},
                description=f"Aperio format, simulated by slidetrial|AppMag = 10|MPP = {mpp}",
                metadata=None,
                maxworkers=1,
            )


def _features(tumour: np.ndarray) -> list[dict[str, object]]:
    """One annotation for each connected part of the tumour, drawn around its outer edge."""
    edges, _ = cv2.findContours(tumour, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    # An edge runs through the centres of the outermost pixels; growing it takes those pixels in whole.
    shapes = [shapely.Polygon(edge[:, 0] + 0.5).buffer(0.5).simplify(0.7) for edge in edges if len(edge) > 3]
    return [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(shapely.set_precision(shape, 0.5)),
            "properties": {"objectType": "annotation", "classification": {"name": CLASSES[1]}},
        }
        for shape in shapes
    ]
