"""The tiles that a model sees of a slide."""

from dataclasses import replace

import numpy as np

from slidetrial.models.card import Tiling
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.grid import TileGrid, tile_grid
from slidetrial.slides.slide import Slide
from slidetrial.slides.tissue import Tissue


def grid_for(slide: Slide, tissue: Tissue | None, tiling: Tiling, offset: float = 0.0) -> TileGrid:
    """Raises `SlideDefect` if there is no tile to score."""
    if tiling.tiles == "centre":
        grid = tile_grid(slide, None, tiling.tile_px, tiling.mpp)
        level, span = slide.header.levels[grid.level], grid.span_px
        # The middle cell of three by three, so that the tile has its surroundings for a margin.
        corner = (level.width_px - span) // 2 - span, (level.height_px - span) // 2 - span
        return replace(grid, corner=corner, shape=(3, 3), cells=np.ones((1, 2), np.int64), whole_count=1)
    grid = tile_grid(slide, tissue, tiling.tile_px, tiling.mpp, offset, tiling.min_tissue)
    if not len(grid):
        raise SlideDefect(f"too little tissue: no tile is {tiling.min_tissue:.0%} tissue")
    return grid
