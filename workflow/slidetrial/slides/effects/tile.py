"""A tile as an effect sees it: its pixels, its surroundings, and its place on the slide."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from slidetrial.slides.formats.source import Pixels


@dataclass(frozen=True)
class Tile:
    """`x` and `y` place the tile on the slide, in its own pixels. `seed` is the slide's.

    `padded` has `margin_px` of real surroundings, of which `inside` (left, top, right, bottom) is image.
    """

    padded: Pixels
    margin_px: int
    inside: tuple[int, int, int, int]
    x: int
    y: int
    mpp: float
    seed: int

    @property
    def side(self) -> int:
        return len(self.padded) - 2 * self.margin_px

    @property
    def pixels(self) -> Pixels:
        core = slice(self.margin_px, self.margin_px + self.side)
        return self.padded[core, core]

    @property
    def is_whole(self) -> bool:
        return self.inside == (0, 0, len(self.padded), len(self.padded))

    def around(self, reach_px: int) -> Pixels:
        """With this much of its surroundings. Beyond the image's edge, the image is mirrored."""
        if reach_px > self.margin_px:
            raise ValueError(f"This effect needs tiles read with a margin of {reach_px} px.")
        start, end = self.margin_px - reach_px, self.margin_px + self.side + reach_px
        if self.is_whole:
            return self.padded[start:end, start:end]
        left, top, right, bottom = (min(max(edge, start), end) for edge in self.inside)
        borders = top - start, end - bottom, left - start, end - right
        part = self.padded[top:bottom, left:right]
        return np.asarray(cv2.copyMakeBorder(part, *borders, cv2.BORDER_REFLECT), np.uint8)

    def generator(self) -> np.random.Generator:
        """Random numbers that follow from the slide and the place, whichever tiles are read with it."""
        return np.random.default_rng([self.seed, self.x % 2**32, self.y % 2**32])


@dataclass(frozen=True)
class Effect:
    """`apply(tile, level)` gives new pixels. `reach_px(level, mpp)` is the margin that it needs.

    An effect that `moves` pixels takes along the background beyond the image's edge; others leave that alone.
    """

    apply: Callable[[Tile, float], np.ndarray]
    reach_px: Callable[[float, float], int] = lambda level, mpp: 0
    moves: bool = False
