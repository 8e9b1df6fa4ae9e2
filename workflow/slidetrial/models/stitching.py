"""One heat map of a whole slide, from its tiles."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
import shapely
from numpy.typing import NDArray

from slidetrial.models.outputs import Columns, Floats
from slidetrial.slides.outlines.raster import area_on
from slidetrial.slides.tissue import Mask

MOST_CELLS = 8_000_000
"""A finer map is averaged down. On a slide of 25 by 20 mm that leaves cells of 8 µm."""


@dataclass(frozen=True)
class Frame:
    """A slide's size and pixel size, and the side of a model's tiles on it, in level-0 pixels."""

    size_px: tuple[int, int]
    mpp: float
    tile_px: float


@dataclass(frozen=True)
class HeatMap:
    """The chance of any class but the first, 0 where no tile was scored, in square cells from `corner` on."""

    heat: Floats
    corner: Floats
    cell_px: float
    frame: Frame

    def area_px(self, mask: Mask) -> float:
        """The area of these cells, less what lies beyond the slide's edge."""
        across, down = (
            np.diff((start + self.cell_px * np.arange(count + 1)).clip(0, length))
            for start, count, length in zip(self.corner, mask.shape[::-1], self.frame.size_px, strict=True)
        )
        return float(down @ np.where(mask, across, 0).sum(axis=1))

    def shared_px(self, mask: Mask, area: shapely.Geometry) -> float:
        """The part of an outlined area that lies on these cells."""
        in_cells = shapely.transform(area, lambda points: (points - self.corner) / self.cell_px)
        return min(area_on(mask, in_cells) * self.cell_px**2, self.area_px(mask))


def stitch(xy: Floats, parts: Iterable[Columns], frame: Frame) -> HeatMap:
    """Join the tiles whose corners are `xy`. `parts` streams their outputs; other tiles in it are ignored."""
    corner = xy.min(axis=0)

    def places(corners: Floats) -> NDArray[np.int64]:
        return np.round((corners - corner) / frame.tile_px).astype(np.int64)

    columns, rows = places(xy).max(axis=0) + 1
    wanted = np.zeros((rows, columns), bool)
    wanted[tuple(places(xy).T[::-1])] = True
    heat = None
    for part in parts:
        values = part["cells"] if "cells" in part else part["output"][..., None, None]
        side = min(*values.shape[2:], max(1, int(sqrt(MOST_CELLS / wanted.size))))
        if heat is None:
            heat = np.zeros((rows, side, columns, side), values.dtype)
        x, y = places(part["xy"]).T
        kept = (x >= 0) & (y >= 0) & (x < columns) & (y < rows)
        kept[kept] = wanted[y[kept], x[kept]]
        heat[y[kept], :, x[kept]] = _averaged(values[kept, 1:].sum(axis=1), side)
    assert heat is not None
    side = heat.shape[1]
    return HeatMap(heat.reshape(rows * side, columns * side), corner, frame.tile_px / side, frame)


def _averaged(maps: Floats, side: int) -> Floats:
    for axis in (1, 2):
        if maps.shape[axis] > side:
            starts = np.array([ceil(n * maps.shape[axis] / side) for n in range(side + 1)])
            widths = np.diff(starts).reshape(-1, *[1] * (2 - axis))
            maps = np.add.reduceat(maps, starts[:-1], axis=axis) / widths
    return maps
