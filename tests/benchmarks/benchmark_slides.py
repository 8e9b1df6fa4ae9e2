"""Build the benchmarks' slides from real H&E.

    SLIDETRIAL_DATA=... python tests/benchmarks/benchmark_slides.py FOLDER [20x 40x 20x-rgb 40x-rgb gigapixel]

Each is an SVS pyramid (1, 4, 16) of 240 px JPEG tiles with a rectangle of tissue on glass. The tissue is a
dense part of OpenSlide's CMU-1-Small-Region.svs, mirrored to fill a square that is encoded once and repeated;
at 40x it is enlarged. All hold over 5,000 tissue tiles of 224 px at 0.5 µm/px. The tiles are YCbCr 4:2:0,
or with `-rgb` plain RGB as older Aperio scanners store it, which takes longer to decode.
"""

import os
import sys
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile

from slidetrial.files import replacing

STORED_PX = 240
DOWNSAMPLES = (1, 4, 16)
SQUARE_PX = STORED_PX * DOWNSAMPLES[-1]
QUALITY = 80


@dataclass(frozen=True)
class Layout:
    """`tissue` is the number of squares across and down. They start one square from the corner."""

    mpp: float
    size_px: tuple[int, int]
    tissue: tuple[int, int]


LAYOUTS = {
    "20x": Layout(0.5, (30_000, 19_000), (6, 3)),
    "40x": Layout(0.25, (60_000, 38_000), (12, 6)),
    "gigapixel": Layout(0.25, (100_000, 80_000), (16, 12)),
}


def benchmark_slide(name: str, folder: Path) -> Path:
    """The slide's path. It is built unless it is there already."""
    path = folder / f"{name}.svs"
    if not path.exists():
        _write(path, LAYOUTS[name.removesuffix("-rgb")], rgb=name.endswith("-rgb"))
    return path


def _write(path, layout, rgb):
    source = tifffile.imread(Path(os.environ["SLIDETRIAL_DATA"], "slides", "CMU-1-Small-Region.svs"))
    tissue = cv2.resize(source[1950:2910, 700:1420], None, fx=0.5 / layout.mpp, fy=0.5 / layout.mpp)
    squares = [_filled(source[:240, -240:]), _filled(tissue)]
    with replacing(path) as temporary, tifffile.TiffWriter(temporary, bigtiff=True) as tiff:
        for downsample in DOWNSAMPLES:
            width, height = (side // downsample for side in layout.size_px)
            tiff.write(
                _tiles([_encoded(square, downsample, rgb) for square in squares], width, height, layout),
                shape=(height, width, 3),
                dtype=np.uint8,
                tile=(STORED_PX, STORED_PX),
                photometric="rgb",
                compression="jpeg",
                compressionargs={"outcolorspace": "rgb"} if rgb else None,
                subsampling=(1, 1) if rgb else (2, 2),
                description=f"Aperio format, for benchmarks|AppMag = {10 / layout.mpp:g}|MPP = {layout.mpp}",
                metadata=None,
            )


def _filled(pixels):
    return np.pad(pixels, [(0, SQUARE_PX - side) for side in pixels.shape[:2]] + [(0, 0)], mode="symmetric")


def _encoded(square, downsample, rgb):
    small = cv2.resize(square, None, fx=1 / downsample, fy=1 / downsample, interpolation=cv2.INTER_AREA)
    colour = {"outcolorspace": "RGB", "subsampling": "444"} if rgb else {"subsampling": "420"}
    count = len(small) // STORED_PX
    return [
        [imagecodecs.jpeg8_encode(tile.copy(), QUALITY, **colour) for tile in np.hsplit(row, count)]
        for row in np.vsplit(small, count)
    ]


def _tiles(encoded, width, height, layout):
    count = len(encoded[0])
    across, down = layout.tissue
    for row in range(ceil(height / STORED_PX)):
        for column in range(ceil(width / STORED_PX)):
            is_tissue = 1 <= column // count <= across and 1 <= row // count <= down
            yield encoded[is_tissue][row % count][column % count]


if __name__ == "__main__":
    for wanted in sys.argv[2:] or LAYOUTS:
        print(benchmark_slide(wanted, Path(sys.argv[1])))
