"""The connected regions of a heat map, each with one mark."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from slidetrial.models.outputs import Floats
from slidetrial.models.stitching import HeatMap


@dataclass(frozen=True)
class Regions:
    """`labels` numbers each cell's region from 1, and is 0 outside them."""

    of: HeatMap
    labels: NDArray[np.int32]
    count: int

    @cached_property
    def cells(self) -> NDArray[np.intp]:
        """The cells in any region, as flat indices. `owner`, `heat` and `depth` have an entry for each."""
        return np.flatnonzero(self.labels)

    @cached_property
    def owner(self) -> NDArray[np.int32]:
        return self.labels.ravel()[self.cells] - 1

    @cached_property
    def heat(self) -> Floats:
        return self.of.heat.ravel()[self.cells]

    @cached_property
    def depth(self) -> Floats:
        """The distance to the nearest cell outside, in cells: 1 on the rim."""
        inside = np.pad(self.labels > 0, 1).view(np.uint8)
        return np.asarray(cv2.distanceTransform(inside, cv2.DIST_L2, 5), np.float32)[1:-1, 1:-1].ravel()[
            self.cells
        ]

    def highest(self, values: NDArray) -> NDArray:
        """Each region's greatest value. None may be negative."""
        top = np.zeros(self.count, values.dtype)
        np.maximum.at(top, self.owner, values)
        return top

    @cached_property
    def peaks(self) -> Floats:
        return self.highest(self.heat).astype(float)

    @cached_property
    def marks(self) -> NDArray[np.float64]:
        """The centre of each region's hottest cell, in level-0 pixels. Of equal cells, the innermost."""
        depth = self.depth * (self.heat == self.peaks[self.owner])
        best = self.highest(self.cells * (depth == self.highest(depth)[self.owner]))
        rows, columns = np.divmod(best, self.labels.shape[1])
        centres = self.of.corner + (np.column_stack([columns, rows]) + 0.5) * self.of.cell_px
        return np.asarray(centres.clip(0, self.of.frame.size_px), float)


def find_regions(heat_map: HeatMap, level: float) -> Regions:
    """Cells with at least this heat belong together if they share a side or a corner."""
    hot = (heat_map.heat >= level) & (heat_map.heat > 0)
    count, labels = cv2.connectedComponents(hot.view(np.uint8), connectivity=8, ltype=cv2.CV_32S)
    return Regions(heat_map, np.asarray(labels, np.int32), count - 1)
