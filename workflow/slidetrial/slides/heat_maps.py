"""Tile scores for people to look at: over a picture of the slide, or in QuPath."""

import json
from math import isfinite
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from slidetrial.files import replacing
from slidetrial.slides.formats.source import Pixels
from slidetrial.slides.slide import Slide

COLOURS = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[None], cv2.COLORMAP_VIRIDIS)[0, :, ::-1]
OPACITY = 0.6


def heat_picture(
    pixels: Pixels,
    slide_size_px: tuple[int, int],
    xy: ArrayLike,
    size_px: float,
    values: ArrayLike,
    span: tuple[float, float] = (0, 1),
) -> Pixels:
    """`pixels`, a picture of the whole slide, in grey under the tiles' values in viridis.

    `values` holds a number or a map for each tile. Where several fall on one pixel the highest shows, so
    that one hot tile stays visible on a large slide.
    """
    height, width = pixels.shape[:2]
    scale = np.divide((width, height), slide_size_px)
    corners = np.reshape(xy, (-1, 2))
    starts = np.round(corners * scale).clip(max=(width - 1, height - 1)).astype(int)
    stops = np.maximum(np.round((corners + size_px) * scale).astype(int), starts + 1)
    heat = np.full((height, width), np.nan, np.float32)
    for (x0, y0), (x1, y1), value in zip(starts.tolist(), stops.tolist(), np.asarray(values), strict=True):
        part = heat[max(y0, 0) : max(y1, 0), max(x0, 0) : max(x1, 0)]
        if value.ndim:
            value = _highest(value, y1 - y0, x1 - x0)[max(-y0, 0) : height - y0, max(-x0, 0) : width - x0]
        np.fmax(part, value, out=part)
    scored = ~np.isnan(heat)
    shade = ((heat[scored] - span[0]) / ((span[1] - span[0]) or 1)).clip(0, 1)
    picture = np.repeat(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None], 3, axis=2)
    picture[scored] = OPACITY * COLOURS[np.round(shade * 255).astype(int)] + (1 - OPACITY) * picture[scored]
    return np.asarray(picture, np.uint8)


def qupath_origin(slide: Slide) -> tuple[int, int]:
    """Where QuPath's (0, 0) lies in level 0: it crops MIRAX and Leica slides to the part that was scanned."""
    return slide.header.bounds


def write_geojson(
    path: Path,
    xy: ArrayLike,
    size_px: float,
    values: ArrayLike,
    name: str,
    origin: tuple[float, float] = (0, 0),
) -> None:
    """Write tile objects for QuPath 0.4 and later, each with its value as the measurement `name`.

    Drop the file on the open slide, then choose Measure > Show measurement maps.
    """
    corners = np.reshape(xy, (-1, 2)) - origin
    boxes = np.hstack([corners, corners + size_px]).round(2)
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as stream:
        stream.write('{"type":"FeatureCollection","features":[')
        for place, (box, value) in enumerate(zip(boxes, np.asarray(values, float), strict=True)):
            x0, y0, x1, y1 = box.tolist()
            measurements = {name: float(f"{value:.6g}")} if isfinite(value) else {}
            ring = [[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]]
            feature = {
                "type": "Feature",
                "geometry": {"type": "Polygon", "coordinates": [ring]},
                "properties": {"objectType": "tile", "measurements": measurements},
            }
            stream.write((",\n" if place else "\n") + json.dumps(feature, separators=(",", ":")))
        stream.write("\n]}\n")


def _highest(values: NDArray, height: int, width: int) -> NDArray:
    """A map at another size: repeated where it grows, and the maximum where it shrinks."""
    for axis, length in enumerate((height, width)):
        values = np.fmax.reduceat(values, np.arange(length) * values.shape[axis] // length, axis=axis)
    return values
