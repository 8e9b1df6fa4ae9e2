"""Running a network over a grid of tiles, under several conditions at once."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil

import numpy as np

from slidetrial.models.card import Card, Pooling
from slidetrial.models.outputs import Columns, Floats, interpret, summarise
from slidetrial.models.pooling import pool
from slidetrial.models.runner import Batcher, Runner, run_on_slide
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.effects.tile import Effect
from slidetrial.slides.formats.source import Pixels
from slidetrial.slides.grid import TileGrid
from slidetrial.slides.perturbations import EFFECTS, margin_px, perturb
from slidetrial.slides.slide import Slide
from slidetrial.slides.tiles import BLOCK_BYTES, read_blocks

UNCHANGED = ""
"""The perturbation of tiles that are scored as they are."""


@dataclass(frozen=True)
class Scorer:
    """A loaded network with its card."""

    card: Card
    runner: Runner
    effects: Mapping[str, Effect] = field(default_factory=EFFECTS.copy)

    @cached_property
    def batcher(self) -> Batcher:
        return Batcher(self.card.scaling)

    @property
    def batch_size(self) -> int:
        return self.runner.batch_size(self.card.execution)

    def raw(self, tiles: Pixels) -> Floats:
        size = self.batch_size
        return np.concatenate(
            [self.runner(self.batcher(tiles[n : n + size])) for n in range(0, len(tiles), size)]
        )

    def columns(self, tiles: Pixels) -> Columns:
        return summarise(interpret(self.raw(tiles), self.card.meaning), self.card.meaning)

    def over(
        self, slide: Slide, grid: TileGrid, perturbations: Sequence[str], seed: int = 0
    ) -> Iterator[tuple[str, Columns]]:
        """Each block of tiles is decoded once, and scored under every perturbation while it is in memory.

        `of` is the size of the grid, which shows afterwards how many tiles could not be decoded.
        """
        margin = margin_px(filter(None, perturbations), grid.mpp, self.effects)
        # Whole batches, however wide the margin, so that one condition does not regroup another's tiles.
        block_tiles = self.batch_size * ceil(BLOCK_BYTES / (3 * grid.tile_px**2 * self.batch_size))
        for block in read_blocks(slide, grid, margin, self.card.tiling.icc, block_tiles):
            for perturbation in perturbations:
                tiles = perturb(block, perturbation, seed, self.effects) if perturbation else block.tiles
                yield (
                    perturbation,
                    self.columns(tiles) | {"xy": block.xy, "of": np.full((len(tiles), 1), len(grid))},
                )


def timed(scored: Iterator[tuple[str, Columns]]) -> Iterator[tuple[str, Columns]]:
    """Add each tile's `seconds`. Decoding counts towards a block's first perturbation, the baseline."""
    started = time.perf_counter()
    for perturbation, columns in scored:
        count = len(columns["xy"])
        yield perturbation, columns | {"seconds": np.full(count, (time.perf_counter() - started) / count)}
        started = time.perf_counter()


def require_numbers(tiles: Columns) -> None:
    if not tiles:
        raise SlideDefect("corrupt slide: none of its tiles can be decoded")
    if not np.isfinite(tiles["output"]).all():
        raise SlideDefect("the network's output is not a number")


def slide_result(tiles: Columns, pooling: Pooling, head: Runner | None) -> Floats:
    """A slide's class probabilities or value. Raises `SlideDefect` where the tiles give none."""
    require_numbers(tiles)
    # Row by row, as they lie on the slide, whatever order they were decoded in.
    order = np.lexsort(tiles["xy"].T)
    tiles = {name: column[order] for name, column in tiles.items()}
    result = (
        interpret(run_on_slide(head, tiles["output"]), pooling.meaning)[0] if head else pool(tiles, pooling)
    )
    if not np.isfinite(result).all():
        raise SlideDefect("the slide network's output is not a number")
    return result
