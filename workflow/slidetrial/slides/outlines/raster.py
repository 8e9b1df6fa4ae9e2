"""Outlines as pixels. A pixel belongs to an area if its centre does."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates
from shapely import Geometry

from slidetrial.slides.outlines.shapes import merged
from slidetrial.slides.slide import Slide
from slidetrial.slides.tissue import Mask, Tissue

STEP_PX = 0.25


def rasterise(
    shapes: Mapping[int, Geometry], x: float, y: float, size_px: float, side_px: int
) -> NDArray[np.uint8]:
    """Class indices, `side_px` a side, for the level-0 square of `size_px` whose corner is (x, y)."""
    classes = np.zeros((side_px, side_px), np.uint8)
    for index, area in shapes.items():
        classes[_inside(area, (x, y, x + size_px, y + size_px), side_px)] = index
    return classes


def share_off_tissue(shapes: Mapping[Any, Geometry], tissue: Tissue, slide: Slide) -> float:
    """The share of the outlined area that lies on glass or beyond the slide; 0 if nothing is outlined.

    A large share means the wrong slide, scale or origin.
    """
    area = merged(shapes.values())
    if area.is_empty:
        return 0.0
    height, width = tissue.mask.shape
    scale = width / slide.width_px, height / slide.height_px
    in_pixels = shapely.transform(area, lambda points: points * scale)
    return max(0.0, float(1 - area_on(tissue.mask, in_pixels) / in_pixels.area))


def area_on(mask: Mask, area: Geometry) -> float:
    """How much of an area, drawn in the mask's pixels, lies on the mask.

    By Green's theorem, that is the masked area to the left of the boundary, summed along it with its sign.
    """
    within = shapely.orient_polygons(shapely.clip_by_rect(area, 0, 0, *mask.shape[::-1]))
    rings = shapely.get_rings(shapely.get_parts(shapely.segmentize(within, STEP_PX)))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    joined = ring[1:] == ring[:-1]
    (x0, y0), (x1, y1) = points[:-1][joined].T, points[1:][joined].T
    table = cv2.integral(mask.view(np.uint8))
    below, above = (map_coordinates(table, [y, (x0 + x1) / 2], float, 1, "nearest") for y in (y1, y0))
    return max(0.0, float((below - above).sum()))


def _inside(area: Geometry, box: tuple[float, float, float, float], side_px: int) -> Mask:
    """Count the edges to the left of each centre. OpenCV's fill adds the rim, and so enlarges small areas."""
    left, top, right, bottom = box
    rings = shapely.get_rings(shapely.get_parts(shapely.clip_by_rect(area, *box)))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    points = (points - (left, top)) * side_px / (right - left, bottom - top) - 0.5
    joined = ring[1:] == ring[:-1]
    (x0, y0), (x1, y1) = points[:-1][joined].T, points[1:][joined].T
    first, stop = np.ceil([np.minimum(y0, y1), np.maximum(y0, y1)]).clip(0, side_px).astype(int)
    counts = stop - first
    edge = np.repeat(np.arange(len(counts)), counts)
    rows = np.arange(len(edge)) + (first + counts - counts.cumsum())[edge]
    crossings = x0[edge] + (rows - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    flips = np.zeros((side_px, side_px + 1), bool)
    np.logical_xor.at(flips, (rows, np.ceil(crossings).clip(0, side_px).astype(int)), True)
    return np.logical_xor.accumulate(flips[:, :-1], axis=1)
