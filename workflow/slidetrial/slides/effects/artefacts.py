"""Pen, bubbles, folds and dust. Each takes light away, so it multiplies what lies under it."""

import cv2
import numpy as np

from slidetrial.slides.effects.scanning import blur, blur_reach_px
from slidetrial.slides.effects.scatter import Mark, Shape, marks_on
from slidetrial.slides.effects.tile import Tile

PEN = Shape(1, radius_um=(150, 350), length_um=(800, 3000), wave=1.5)
BUBBLES = Shape(2, radius_um=(40, 250), length_um=(0, 0))
FOLDS = Shape(3, radius_um=(12, 40), length_um=(300, 1200), wave=0.8)
DUST = Shape(4, radius_um=(2, 9), length_um=(0, 14))

# The light that gets through, in red, green and blue.
INKS = ((0.2, 0.62, 0.48), (0.2, 0.36, 0.8), (0.24, 0.24, 0.27), (0.92, 0.32, 0.3))
SPECK = (0.3, 0.27, 0.22)
DEFOCUS_UM = 1.0
RIM_UM = 7
GLASS = 235


def defocus_reach_px(level: float, mpp: float) -> int:
    return blur_reach_px(DEFOCUS_UM, mpp)


def _cover(mark: Mark, edge_um: float) -> np.ndarray:
    """0 outside a mark, rising to 1 over this distance from its edge."""
    return np.asarray(((1 - mark.distance) * (mark.radius_um / edge_um)).clip(0, 1))


def _blend(pixels: np.ndarray, mark: Mark, painted: np.ndarray, cover: np.ndarray) -> None:
    pixels[mark.window] = cv2.blendLinear(painted, pixels[mark.window], cover, 1 - cover)


def _filtered(pixels: np.ndarray, light: tuple[float, float, float]) -> np.ndarray:
    return cv2.transform(pixels, np.diag(light))


def pen(tile: Tile, percent: float) -> np.ndarray:
    """Green, blue, black or red ink on the coverslip, where its edge is out of focus."""
    pixels = tile.pixels.copy()
    for mark in marks_on(tile, PEN, PEN.per_mm2(percent)):
        ink = INKS[int(mark.look * len(INKS))]
        _blend(pixels, mark, _filtered(pixels[mark.window], ink), _cover(mark, 30))
    return pixels


def dust(tile: Tile, per_mm2: float) -> np.ndarray:
    """Dark specks, from faint to nearly opaque."""
    pixels = tile.pixels.copy()
    for mark in marks_on(tile, DUST, per_mm2):
        cover = _cover(mark, 0.6 * mark.radius_um) * (0.5 + mark.look / 2)
        _blend(pixels, mark, _filtered(pixels[mark.window], SPECK), cover)
    return pixels


def bubbles(tile: Tile, percent: float) -> np.ndarray:
    """Air under the coverslip: the tissue is greyer and out of focus, inside a dark rim."""
    pixels, marks = tile.pixels.copy(), list(marks_on(tile, BUBBLES, BUBBLES.per_mm2(percent)))
    hazy = cv2.convertScaleAbs(blur(tile, DEFOCUS_UM), alpha=0.75, beta=40) if marks else pixels
    for mark in marks:
        _blend(pixels, mark, hazy[mark.window], _cover(mark, RIM_UM / 2))
        depth = _cover(mark, RIM_UM)
        _blend(pixels, mark, _filtered(pixels[mark.window], (0.25, 0.25, 0.27)), 4 * depth * (1 - depth))
    return pixels


def folds(tile: Tile, percent: float) -> np.ndarray:
    """A second layer of the section, out of focus. It leaves bare glass as it is."""
    pixels, marks = tile.pixels.copy(), list(marks_on(tile, FOLDS, FOLDS.per_mm2(percent)))
    layer = cv2.convertScaleAbs(blur(tile, DEFOCUS_UM), alpha=255 / GLASS) if marks else pixels
    for mark in marks:
        doubled = cv2.multiply(pixels[mark.window], layer[mark.window], scale=1 / 255)
        _blend(pixels, mark, doubled, _cover(mark, 5))
    return pixels
