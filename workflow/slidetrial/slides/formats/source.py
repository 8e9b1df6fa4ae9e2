"""What every reader offers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from slidetrial.errors import InputError, Problem

Pixels = NDArray[np.uint8]
Colour = tuple[int, int, int]
WHITE: Colour = (255, 255, 255)
MAX_CHUNK_PX = 8192 * 8192
NOT_RGB = "not an 8-bit RGB image: fluorescence, greyscale and multiplex images are not supported"


@dataclass(frozen=True)
class Level:
    """One resolution of an image. `downsample` is the exact number of level-0 pixels to one of its own."""

    width_px: int
    height_px: int
    downsample: float
    chunk_width_px: int
    chunk_height_px: int


@dataclass(frozen=True)
class Header:
    """What a file says of itself. `mpp` is (x, y), unchecked. `bounds` is the scanned part's corner."""

    format: str
    levels: tuple[Level, ...]
    mpp: tuple[float, float] | None
    icc_profile: bytes | None
    bounds: tuple[int, int] = (0, 0)
    background: Colour = WHITE


class CorruptChunk(Exception):
    """One chunk's bytes were read, and cannot be decoded."""


class Source(Protocol):
    header: Header

    def chunk(self, level: int, column: int, row: int) -> Pixels | None:
        """RGB pixels, which may run past the image's edge; None where the scanner stored nothing."""

    def close(self) -> None: ...


def on_background(rgba: Pixels, background: Colour) -> Pixels:
    """Composite on the background, since transparent pixels are stored as black."""
    alpha = rgba[..., 3:]
    if alpha.min() == 255:
        return np.asarray(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), np.uint8)
    weight = alpha.astype(np.uint16)
    blend = rgba[..., :3] * weight + np.array(background, np.uint16) * (255 - weight)
    return ((blend + 127) // 255).astype(np.uint8)


def too_large(path: Path) -> InputError:
    return InputError(
        Problem(
            str(path),
            "The image is not tiled, and is too large to read in bounded memory.",
            "Convert it to a tiled pyramid: vips tiffsave IN OUT.tif --tile --pyramid --compression jpeg",
        )
    )
