"""Where the tiles lie.

Tiles do not overlap. The grid starts at the image's top left corner, less the offset, and runs until the
image is covered. What a tile holds beyond the image's edge is background. Along a side that is no longer
than a tile there is one tile, centred on the image, whatever the offset.
"""

from dataclasses import dataclass, replace
from math import ceil

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.slide import MPP_TOLERANCE, Slide
from slidetrial.slides.tissue import Mask, Tissue

MIN_TISSUE_SHARE = 0.05
MAX_ENLARGEMENT = 4


@dataclass(frozen=True)
class TileGrid:
    """Tiles of `tile_px`, each made from a square of `span_px` of the slide's level `level`.

    `cells` holds each tile's (column, row); `corner` is where cell (0, 0) starts, in that level's pixels.
    `mpp` is the pixel size that the tiles truly have. `whole_count` is their number before any `subset`.
    """

    tile_px: int
    mpp: float
    level: int
    downsample: float
    span_px: int
    corner: tuple[int, int]
    shape: tuple[int, int]
    cells: NDArray[np.int64]
    whole_count: int

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def size_px(self) -> float:
        """A tile's side in level-0 pixels."""
        return self.span_px * self.downsample

    @property
    def xy(self) -> NDArray[np.float64]:
        """Each tile's top left corner in level-0 pixels."""
        return (self.cells * self.span_px + self.corner) * float(self.downsample)

    def subset(self, chosen: ArrayLike) -> "TileGrid":
        """The tiles picked by indices or by a boolean mask."""
        return replace(self, cells=self.cells[np.asarray(chosen)] if np.size(chosen) else self.cells[:0])


def tile_grid(
    slide: Slide,
    tissue: Tissue | None,
    tile_px: int,
    mpp: float,
    offset: float = 0.0,
    min_tissue: float = MIN_TISSUE_SHARE,
) -> TileGrid:
    """The tiles of which at least `min_tissue` is tissue, row by row; all tiles if `tissue` is None.

    `offset` moves the grid up and left by that share of a tile. The result may hold no tile.
    """
    if slide.mpp / mpp > MAX_ENLARGEMENT * (1 + MPP_TOLERANCE):
        raise SlideDefect(f"scanned at {slide.mpp:.3g} µm/px, too coarse for a model made for {mpp:g} µm/px")
    index = slide.level_for(mpp / slide.mpp)
    level = slide.header.levels[index]
    scale = mpp / (slide.mpp * level.downsample)
    if abs(round(scale) / scale - 1) <= MPP_TOLERANCE:
        scale = round(scale)
    span = max(1, round(tile_px * scale))
    x_edges, y_edges = (_edges(length, span, offset) for length in (level.width_px, level.height_px))
    shape = len(y_edges) - 1, len(x_edges) - 1
    if tissue is None:
        keep = np.ones(shape, bool)
    else:
        covered = _covered(tissue.mask, x_edges / level.width_px, y_edges / level.height_px)
        tile_area = min(span / level.width_px, 1) * min(span / level.height_px, 1)
        keep = covered / tile_area >= max(min_tissue - 1e-9, 1e-9)
    cells = np.argwhere(keep)[:, ::-1]
    true_mpp = slide.mpp * level.downsample * span / tile_px
    corner = int(x_edges[0]), int(y_edges[0])
    return TileGrid(tile_px, true_mpp, index, level.downsample, span, corner, shape, cells, len(cells))


def _edges(length: int, span: int, offset: float) -> NDArray[np.int64]:
    start = -((span - length) // 2) if length <= span else -(round(offset * span) % span)
    return start + span * np.arange(ceil((length - start) / span) + 1)


def _covered(mask: Mask, x_edges: NDArray[np.float64], y_edges: NDArray[np.float64]) -> NDArray[np.float64]:
    """The masked area in each cell, as a share of the image. Edges are shares of its width and height.

    Interpolating a summed-area table is exact, also where an edge cuts through the mask's pixels.
    """
    table = np.asarray(cv2.integral(mask.view(np.uint8)))
    for edges in (y_edges, x_edges):
        position = edges.clip(0, 1) * (len(table) - 1)
        below = np.minimum(position.astype(int), len(table) - 2)
        above_weight = (position - below)[:, None]
        table = np.diff(table[below] * (1 - above_weight) + table[below + 1] * above_weight, axis=0).T
    return table / mask.size
