"""Marks strewn at random over a slide, in microns, so that every tile sees the same ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import cos, floor, hypot, log, pi, sin, sqrt

import numpy as np

from slidetrial.slides.effects.tile import Tile

Range = tuple[float, float]


@dataclass(frozen=True)
class Shape:
    """Strokes with round ends, which `wave` from side to side by that share of their radius.

    A stroke of no length is a disc. `stream` keeps the marks of different kinds independent.
    """

    stream: int
    radius_um: Range
    length_um: Range
    wave: float = 0

    @property
    def reach_um(self) -> float:
        return self.length_um[1] / 2 + self.radius_um[1] * (1 + self.wave)

    @property
    def cell_um(self) -> float:
        return max(500, 2 * self.reach_um)

    def per_mm2(self, percent: float) -> float:
        """The density at which marks, overlapping by chance, cover this much of the slide on average."""
        low, high = self.radius_um
        area_um2 = (low + high) * sum(self.length_um) / 2 + pi * (low**2 + low * high + high**2) / 3
        return -log(1 - percent / 100) / area_um2 * 1e6


@dataclass(frozen=True)
class Mark:
    """The part of a tile that a mark may touch. `distance` is from its midline in radii: under 1 is inside.

    `look` is a random number from 0 to 1 that picks the mark's colour or strength.
    """

    window: tuple[slice, slice]
    distance: np.ndarray
    radius_um: float
    look: float


@lru_cache(4096)
def _in_cell(shape: Shape, per_mm2: float, seed: int, column: int, row: int) -> list[list[float]]:
    """x, y, radius, half length, angle and look of each mark.

    Marks arrive one by one as the density rises, so a higher level keeps those of the lower ones.
    """
    expected = per_mm2 * shape.cell_um**2 / 1e6
    generator = np.random.default_rng([seed, shape.stream, column % 2**32, row % 2**32])
    draws = generator.random((int(expected + 8 * sqrt(expected)) + 12, 7))
    draws = draws[np.cumsum(-np.log1p(-draws[:, 0])) < expected, 1:]
    places = (np.array([index, index + 1]) * shape.cell_um for index in (column, row))
    low, high = np.array([*places, shape.radius_um, np.divide(shape.length_um, 2), (0, pi), (0, 1)]).T
    return list((low + draws * (high - low)).tolist())


def marks_on(tile: Tile, shape: Shape, per_mm2: float) -> Iterator[Mark]:
    """In one order for every tile, since marks are painted over each other."""
    half_um = tile.side * tile.mpp / 2
    centre = tile.x * tile.mpp + half_um, tile.y * tile.mpp + half_um
    reach = half_um + shape.reach_um
    columns, rows = (
        range(floor((at - reach) / shape.cell_um), floor((at + reach) / shape.cell_um) + 1) for at in centre
    )
    for row in rows:
        for column in columns:
            for x, y, radius, half, angle, look in _in_cell(shape, per_mm2, tile.seed, column, row):
                dx, dy, c, s = centre[0] - x, centre[1] - y, cos(angle), sin(angle)
                wide = radius * (1 + shape.wave)
                if hypot(max(abs(dx * c + dy * s) - half, 0), dy * c - dx * s) > wide + half_um * sqrt(2):
                    continue
                across, xs = _span(tile, tile.x, x, half * abs(c) + wide)
                down, ys = _span(tile, tile.y, y, half * s + wide)
                if len(xs) and len(ys):
                    along, aside = xs * c + ys[:, None] * s, ys[:, None] * c - xs * s
                    if shape.wave:
                        aside -= np.sin(along * (0.2 / radius) + 100 * look) * (shape.wave * radius)
                    beyond = np.maximum(np.abs(along) - half, 0)
                    yield Mark(
                        (down, across), np.sqrt(beyond * beyond + aside * aside) / radius, radius, look
                    )


def _span(tile: Tile, start_px: int, centre_um: float, reach_um: float) -> tuple[slice, np.ndarray]:
    """The tile's pixels within reach along one axis, and their offsets from the centre in microns."""
    first = max(0, floor((centre_um - reach_um) / tile.mpp) - start_px)
    last = max(first, min(tile.side, floor((centre_um + reach_um) / tile.mpp) + 1 - start_px))
    offsets = (np.arange(start_px + first, start_px + last) + 0.5) * tile.mpp - centre_um
    return slice(first, last), offsets.astype(np.float32)
