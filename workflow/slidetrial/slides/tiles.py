"""Streaming a grid's tiles in blocks, at the model's pixel size and in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.formats.source import Colour, CorruptChunk, Level, Pixels
from slidetrial.slides.grid import TileGrid
from slidetrial.slides.mosaic import Mosaic
from slidetrial.slides.slide import Slide
from slidetrial.slides.tissue import MAX_LOST_SHARE

BLOCK_BYTES = 5 * 2**20


@dataclass(frozen=True)
class Block:
    """Some tiles of a grid. `index` gives their places in it, and `xy` their level-0 corners.

    `padded` holds each tile with `margin_px` of its real surroundings on every side. `inside` is the
    (left, top, right, bottom) of each padded tile that lies within the image. `origins` are the corners
    again, in the tiles' own pixels.
    """

    index: NDArray[np.int64]
    xy: NDArray[np.float64]
    padded: Pixels
    margin_px: int
    inside: NDArray[np.int64]
    mpp: float
    origins: NDArray[np.int64]

    @property
    def tiles(self) -> Pixels:
        """RGB, shaped (tiles, tile_px, tile_px, 3): a view, contiguous only when there is no margin."""
        core = slice(self.margin_px, self.padded.shape[1] - self.margin_px)
        return self.padded[:, core, core]


def read_blocks(
    slide: Slide, grid: TileGrid, margin_px: int = 0, icc: bool = False, block_tiles: int | None = None
) -> Iterator[Block]:
    """Yield the grid's tiles, in the order that decodes least: use `Block.index` to put results back.

    A tile's pixels depend on neither the margin, the block size nor the other tiles in the grid.
    Blocks are the caller's to keep, and hold `block_tiles` tiles or fewer (by default about 5 MB).
    A tile that touches corrupt data is left out; past 5% of the whole grid that is a `SlideDefect`.
    """
    stored = slide.mosaic(grid.level, icc)
    side = grid.tile_px + 2 * margin_px
    scale = grid.span_px / grid.tile_px
    band_tiles = stored.band_width_px(grid.span_px) // grid.span_px
    if scale == 1:
        mosaic, starts = stored, grid.cells * grid.tile_px + grid.corner - margin_px
    else:
        mosaic = _resampled(stored, grid, slide.header.background)
        starts = grid.cells * grid.tile_px - margin_px
    if margin_px:
        band_tiles = min(band_tiles, mosaic.band_width_px(side) // grid.tile_px)
    # Down one band of columns after another, so that the chunks which two rows share are still cached.
    columns, rows = grid.cells.T
    order = np.lexsort((columns, rows, columns // max(1, band_tiles)))
    xy, inside = grid.xy, _inside(grid, stored.level, margin_px)
    origins = grid.cells * grid.tile_px + np.round(np.divide(grid.corner, scale)).astype(np.int64)
    block_tiles = block_tiles or max(1, BLOCK_BYTES // (3 * side * side))
    lost = 0
    for first in range(0, len(order), block_tiles):
        index = order[first : first + block_tiles]
        padded = np.empty((len(index), side, side, 3), np.uint8)
        places = zip(padded, starts[index].tolist(), strict=True)
        intact = [mosaic.read_into(out, x, y, margin_px) for out, (x, y) in places]
        if not all(intact):
            lost += intact.count(False)
            if lost > MAX_LOST_SHARE * grid.whole_count:
                raise SlideDefect(f"corrupt slide: over {MAX_LOST_SHARE:.0%} of its tiles cannot be decoded")
            index, padded = index[intact], padded[intact]
        if len(index):
            yield Block(index, xy[index], padded, margin_px, inside[index], grid.mpp, origins[index])


def _resampled(stored: Mosaic, grid: TileGrid, background: Colour) -> Mosaic:
    """The level at the grid's pixel size, with one chunk a cell: area averages down, bilinear up."""
    span, tile = grid.span_px, grid.tile_px
    square = np.empty((span, span, 3), np.uint8)
    method = cv2.INTER_AREA if span > tile else cv2.INTER_LINEAR

    def decode(column: int, row: int) -> Pixels:
        if not stored.read_into(square, grid.corner[0] + column * span, grid.corner[1] + row * span):
            raise CorruptChunk
        return np.asarray(cv2.resize(square, (tile, tile), interpolation=method), np.uint8)

    rows, columns = grid.shape
    return Mosaic(Level(columns * tile, rows * tile, grid.size_px / tile, tile, tile), decode, background)


def _inside(grid: TileGrid, level: Level, margin_px: int) -> NDArray[np.int64]:
    start = grid.cells * grid.span_px + grid.corner
    limits = np.hstack([-start, (level.width_px, level.height_px) - start]) * grid.tile_px / grid.span_px
    whole = np.hstack([np.ceil(limits[:, :2]), np.floor(limits[:, 2:])]) + margin_px
    return whole.clip(0, grid.tile_px + 2 * margin_px).astype(np.int64)
