"""What each perturbation does to pixels. `study.perturbations` has their units, ranges and default levels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import ceil

import cv2
import numpy as np
import simplejpeg

from slidetrial.slides.formats.source import Pixels
from slidetrial.slides.tiles import Block
from slidetrial.study.perturbations import PERTURBATIONS

# Optical densities in red, green and blue, from Ruifrok and Johnston (2001).
HAEMATOXYLIN = (0.65, 0.70, 0.29)
EOSIN = (0.07, 0.99, 0.11)
STAINS = np.column_stack([HAEMATOXYLIN, EOSIN, np.cross(HAEMATOXYLIN, EOSIN)])
LOG_TRANSMISSION = np.log(np.maximum(np.arange(256), 1) / 255).astype(np.float32)


@dataclass(frozen=True)
class Effect:
    """`apply(block, level)` gives the changed tiles. `reach_px(level, mpp)` is the margin that it needs."""

    apply: Callable[[Block, float], Pixels]
    reach_px: Callable[[float, float], int] = lambda level, mpp: 0


def _stain(block: Block, level: float) -> Pixels:
    """Scale haematoxylin by 1 + level and eosin by 1 - level, keeping what neither stain explains."""
    mixing = STAINS @ np.diag([1 + level, 1 - level, 1]) @ np.linalg.inv(STAINS)
    changed = np.empty(block.tiles.shape, np.uint8)
    for tile, out in zip(block.tiles, changed, strict=True):
        light = cv2.exp(cv2.transform(cv2.LUT(tile, LOG_TRANSMISSION), mixing))
        cv2.convertScaleAbs(light, out, alpha=255)
    return changed


def _blur_reach_px(sigma_um: float, mpp: float) -> int:
    return ceil(3 * sigma_um / mpp)


def _blur(block: Block, sigma_um: float) -> Pixels:
    """As if the whole image were blurred, mirrored at its edges, before it was cut into tiles."""
    reach, margin = _blur_reach_px(sigma_um, block.mpp), block.margin_px
    kernel = (2 * reach + 1, 2 * reach + 1)
    needed = slice(margin - reach, block.padded.shape[1] - margin + reach)
    changed = block.padded[:, needed, needed].copy()
    insides = (block.inside - needed.start).clip(0).tolist()
    for tile, (left, top, right, bottom) in zip(changed, insides, strict=True):
        part = tile[top:bottom, left:right]
        if part.size:
            part[:] = cv2.GaussianBlur(part, kernel, sigma_um / block.mpp, borderType=cv2.BORDER_REFLECT)
    return np.ascontiguousarray(changed[:, reach:-reach, reach:-reach])


def _jpeg(block: Block, quality: float) -> Pixels:
    """Compress each tile by itself, with libjpeg's tables and colour at half resolution (4:2:0)."""
    changed = np.empty(block.tiles.shape, np.uint8)
    for tile, out in zip(block.tiles, changed, strict=True):
        data = simplejpeg.encode_jpeg(np.ascontiguousarray(tile), round(quality), colorsubsampling="420")
        simplejpeg.decode_jpeg(data, buffer=out)
    return changed


EFFECTS = {"stain": Effect(_stain), "blur": Effect(_blur, _blur_reach_px), "jpeg": Effect(_jpeg)}


def margin_px(conditions: Iterable[str], mpp: float) -> int:
    """The margin to read tiles with, for all of these conditions. `mpp` is the grid's."""
    return max((EFFECTS[name].reach_px(level, mpp) for name, level in map(_parse, conditions)), default=0)


def perturb(block: Block, condition: str) -> Pixels:
    """The block's tiles under a condition such as `blur:0.5`, in a new contiguous array."""
    name, level = _parse(condition)
    if level == PERTURBATIONS[name].neutral:
        return block.tiles.copy()
    if EFFECTS[name].reach_px(level, block.mpp) > block.margin_px:
        raise ValueError(f"{condition} needs tiles read with a wider margin")
    return EFFECTS[name].apply(block, level)


def _parse(condition: str) -> tuple[str, float]:
    name, level = condition.split(":")
    if not PERTURBATIONS[name].low <= float(level) <= PERTURBATIONS[name].high:
        raise ValueError(f"{condition} is out of range")
    return name, float(level)
