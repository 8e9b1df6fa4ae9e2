"""What optics, sensors, compression and the way the glass lies do to an image."""

from fractions import Fraction
from functools import lru_cache
from math import ceil

import cv2
import numpy as np

from slidetrial.slides.effects.tile import Tile

NOISE_PLACES = 512


def blur_reach_px(sigma_um: float, mpp: float) -> int:
    return ceil(3 * sigma_um / mpp)


def blur(tile: Tile, sigma_um: float) -> np.ndarray:
    """As if the whole image were blurred, mirrored at its edges, before it was cut into tiles."""
    reach = blur_reach_px(sigma_um, tile.mpp)
    blurred = cv2.GaussianBlur(tile.around(reach), (2 * reach + 1, 2 * reach + 1), sigma_um / tile.mpp)
    return blurred[reach:-reach, reach:-reach]


def _ratio(factor: float) -> Fraction:
    return Fraction(factor).limit_denominator(20)


def resolution_reach_px(factor: float, mpp: float) -> int:
    return _ratio(factor).numerator + ceil(factor)


def resolution(tile: Tile, factor: float) -> np.ndarray:
    """Average into larger pixels, and interpolate back. They lie on one grid over the whole slide.

    The factor is taken as a ratio of whole numbers, so that both grids meet every `period` pixels.
    """
    ratio, reach = _ratio(factor), resolution_reach_px(factor, tile.mpp)
    period, wide = ratio.numerator, tile.around(reach)
    left, top = ((reach - start) % period for start in (tile.x, tile.y))
    columns, rows = ((len(wide) - start) // period for start in (left, top))
    part = wide[top : top + rows * period, left : left + columns * period]
    size = columns * ratio.denominator, rows * ratio.denominator
    restored = cv2.resize(cv2.resize(part, size, interpolation=cv2.INTER_AREA), part.shape[1::-1])
    return restored[reach - top :, reach - left :][: tile.side, : tile.side]


def jpeg(tile: Tile, quality: float) -> np.ndarray:
    """Compress the tile by itself, with libjpeg's tables and colour at half resolution (4:2:0)."""
    options = [cv2.IMWRITE_JPEG_QUALITY, round(quality)]
    data = cv2.imencode(".jpg", cv2.cvtColor(tile.pixels, cv2.COLOR_RGB2BGR), options)[1]
    return cv2.cvtColor(np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR)), cv2.COLOR_BGR2RGB)


@lru_cache(8)
def _noise_field(side: int, sd: float) -> np.ndarray:
    normal = np.random.default_rng(0).standard_normal((side + NOISE_PLACES,) * 2 + (3,), np.float32)
    return (normal * sd).round().astype(np.int16)


def noise(tile: Tile, sd: float) -> np.ndarray:
    """Gaussian noise in each channel: a seeded window on one field, which is far quicker than new numbers."""
    left, top = tile.generator().integers(NOISE_PLACES, size=2)
    window = _noise_field(tile.side, sd)[top : top + tile.side, left : left + tile.side]
    return cv2.add(tile.pixels, window, dtype=cv2.CV_8U)


def rotation(tile: Tile, degrees: float) -> np.ndarray:
    """Clockwise. Quarter turns of every tile are a quarter turn of the slide, and need no resampling."""
    turns = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
    return cv2.rotate(tile.pixels, turns[round(degrees)])


def mirror(tile: Tile, axis: float) -> np.ndarray:
    return cv2.flip(tile.pixels, 1 if axis == 1 else 0)
