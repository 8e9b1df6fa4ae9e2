"""A perturbation that is a function of the user's."""

import runpy
import sys
from collections.abc import Callable
from math import ceil
from pathlib import Path

import numpy as np

from slidetrial.errors import InputError, Problem
from slidetrial.slides.effects.tile import Effect, Tile
from slidetrial.study.stability_settings import Custom


def custom_effect(settings: Custom, locate: Callable[[str], Path]) -> Effect:
    """The function gets a copy of each tile with its margin. Its faults raise InputError."""

    def refusal(message: str, remedy: str) -> InputError:
        return InputError(Problem(settings.function, message, remedy))

    file, _, name = settings.function.rpartition(":")
    path = locate(file).absolute()
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    sys.dont_write_bytecode = True
    try:
        function = runpy.run_path(str(path))[name]
    except Exception as error:  # A user's code can raise anything.
        raise refusal(f"It cannot be loaded: {error!r}", "Paths start at the study file's folder.") from None

    def reach_px(level: float, mpp: float) -> int:
        return ceil(settings.margin_um / mpp)

    def apply(tile: Tile, level: float) -> np.ndarray:
        if level == settings.neutral:
            return tile.pixels
        reach = reach_px(level, tile.mpp)
        given = tile.around(reach).copy()
        try:
            changed = np.asarray(function(given, level, tile.generator(), tile.mpp))
        except (MemoryError, OSError):
            raise
        except Exception as error:
            remedy = f"It is called as {name}(pixels, level, generator, mpp)."
            raise refusal(f"At level {level:g} it raises {error!r}", remedy) from None
        if changed.shape != given.shape or changed.dtype != np.uint8:
            message = f"For uint8 of shape {given.shape} it returns {changed.dtype} of shape {changed.shape}."
            raise refusal(message, "Return the same shape, rounded to uint8 from 0 to 255.")
        return changed[reach : reach + tile.side, reach : reach + tile.side]

    return Effect(apply, reach_px)
