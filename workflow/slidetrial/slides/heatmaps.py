"""Tile scores as a picture, and as GeoJSON that QuPath imports."""

import json
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from slidetrial.files import write_text
from slidetrial.slides.formats.source import Pixels

OPACITY = 0.55


def heat_map(
    picture: Pixels,
    slide_size_px: tuple[int, int],
    xy: ArrayLike,
    size_px: float,
    scores: ArrayLike,
    limits: tuple[float, float] = (0, 1),
) -> Pixels:
    """Colour a picture of the whole slide by its tiles' scores, from dark blue at `limits[0]` to yellow.

    `xy` and `size_px` are in level-0 pixels. Every tile gets a pixel at least, and where tiles share one the
    highest score shows, so that a single hot tile is never lost. Tiles with a NaN score stay uncoloured.
    """
    corners, values = _scored(xy, scores)
    scale = np.array(picture.shape[1::-1]) / slide_size_px
    starts = np.round(corners * scale).clip(0, np.array(picture.shape[1::-1]) - 1).astype(int)
    ends = np.maximum(np.round((corners + size_px) * scale).astype(int), starts + 1)
    colours = (_colours(values, limits) * OPACITY).astype(np.uint8)
    faded, painted = (picture * (1 - OPACITY)).astype(np.uint8), picture.copy()
    for index in np.argsort(values):
        (left, top), (right, bottom) = starts[index], ends[index]
        painted[top:bottom, left:right] = faded[top:bottom, left:right] + colours[index]
    return painted


def write_heat_geojson(
    path: Path,
    xy: ArrayLike,
    size_px: float,
    scores: ArrayLike,
    bounds: tuple[int, int],
    name: str = "score",
    limits: tuple[float, float] = (0, 1),
) -> None:
    """Write one QuPath tile object a tile, with its score as the measurement `name`.

    `bounds` is the slide's `header.bounds`, the corner from which QuPath counts.
    """
    corners, values = _scored(xy, scores)
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * size_px
    rings = ((corners - bounds)[:, None] + square).round(2)
    features = (
        {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [ring.tolist()]},
            "properties": {"objectType": "tile", "color": colour.tolist(), "measurements": {name: value}},
        }
        for ring, colour, value in zip(rings, _colours(values, limits), values.tolist(), strict=True)
    )
    lines = ",\n".join(json.dumps(feature, separators=(",", ":")) for feature in features)
    write_text(path, f'{{"type":"FeatureCollection","features":[\n{lines}\n]}}\n')


def _scored(xy: ArrayLike, scores: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    values = np.asarray(scores, float)
    finite = np.isfinite(values)
    return np.asarray(xy, float).reshape(-1, 2)[finite], values[finite]


def _colours(values: NDArray[np.float64], limits: tuple[float, float]) -> Pixels:
    viridis = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[:, None], cv2.COLORMAP_VIRIDIS)[:, 0, ::-1]
    return viridis[np.interp(values, limits, (0, 255)).round().astype(int)].astype(np.uint8)
