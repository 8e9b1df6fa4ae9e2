"""Tiles under a condition such as `blur:0.5`. `study.perturbations` has the units and default levels."""

from collections.abc import Iterable, Mapping

import numpy as np

from slidetrial.slides.effects import artefacts, colour, scanning
from slidetrial.slides.effects.tile import Effect, Tile
from slidetrial.slides.formats.source import Pixels
from slidetrial.slides.tiles import Block
from slidetrial.study.perturbations import PERTURBATIONS

EFFECTS = {
    "stain": Effect(lambda tile, share: colour.restain(tile, 1 + share, 1 - share)),
    "haematoxylin": Effect(lambda tile, factor: colour.restain(tile, factor, 1)),
    "eosin": Effect(lambda tile, factor: colour.restain(tile, 1, factor)),
    "thickness": Effect(colour.thickness),
    "brightness": Effect(colour.brightness),
    "contrast": Effect(colour.contrast),
    "hue": Effect(colour.hue),
    "blur": Effect(scanning.blur, scanning.blur_reach_px),
    "resolution": Effect(scanning.resolution, scanning.resolution_reach_px),
    "jpeg": Effect(scanning.jpeg),
    "noise": Effect(scanning.noise),
    "rotation": Effect(scanning.rotation, moves=True),
    "mirror": Effect(scanning.mirror, moves=True),
    "pen": Effect(artefacts.pen),
    "bubbles": Effect(artefacts.bubbles, artefacts.defocus_reach_px),
    "folds": Effect(artefacts.folds, artefacts.defocus_reach_px),
    "dust": Effect(artefacts.dust),
}


def margin_px(conditions: Iterable[str], mpp: float, effects: Mapping[str, Effect] = EFFECTS) -> int:
    """The margin to read tiles with, for all of these conditions. `mpp` is the grid's."""
    return max((effects[name].reach_px(level, mpp) for name, level in map(_parse, conditions)), default=0)


def perturb(block: Block, condition: str, seed: int = 0, effects: Mapping[str, Effect] = EFFECTS) -> Pixels:
    """The block's tiles under a condition, in a new contiguous array. `seed` is the slide's.

    A tile's result depends on its place on the slide, and not on the block or the margin that it came with.
    """
    name, level = _parse(condition)
    if name in PERTURBATIONS and level == PERTURBATIONS[name].neutral:
        return block.tiles.copy()
    effect, changed = effects[name], np.empty(block.tiles.shape, np.uint8)
    places = zip(block.padded, block.inside.tolist(), block.origins.tolist(), changed, strict=True)
    for padded, inside, (x, y), out in places:
        tile = Tile(padded, block.margin_px, tuple(inside), x, y, block.mpp, seed)
        if tile.is_whole or effect.moves:
            out[:] = effect.apply(tile, level)
            continue
        left, top, right, bottom = (max(0, edge - block.margin_px) for edge in inside)
        out[:] = tile.pixels
        if (image := out[top:bottom, left:right]).size:
            image[:] = effect.apply(tile, level)[top:bottom, left:right]
    return changed


def _parse(condition: str) -> tuple[str, float]:
    name, level = condition.split(":")
    return name, float(level)
