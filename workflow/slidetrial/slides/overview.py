"""A small picture of the whole slide, made in bounded memory with or without a pyramid."""

from dataclasses import dataclass
from math import ceil, sqrt

import cv2
import numpy as np

from slidetrial.slides.formats.source import Pixels
from slidetrial.slides.mosaic import Mosaic
from slidetrial.slides.slide import Slide

OVERVIEW_MPP = 8.0
MIN_SIDE_PX = 512
MAX_PX = 8_000_000
PIECE_PX = 2048
MINIATURE_PX = 32


@dataclass(frozen=True)
class Overview:
    """`pixels` cover the whole slide. `lost_mm2` is the area that no level could decode."""

    pixels: Pixels
    mpp: float
    lost_mm2: float


def read_overview(slide: Slide) -> Overview:
    """About 8 µm a pixel: finer for a small image, and coarser where that would pass 8 megapixels."""
    width, height = slide.width_px, slide.height_px
    wanted = min(OVERVIEW_MPP / slide.mpp, max(width, height) / MIN_SIDE_PX)
    least = max(1, sqrt(width * height / MAX_PX))
    wanted = max(wanted, least)
    # One corrupt tile of a coarse level would hide square millimetres of tissue, so try the finer ones.
    for index in range(slide.level_for(wanted * 1.25), -1, -1):
        mosaic = slide.mosaic(index)
        level = mosaic.level
        factor = max(1, round(wanted / level.downsample), ceil(least / level.downsample))
        pixels = _shrunk(mosaic, factor)
        if not mosaic.lost:
            break
    chunk_mm2 = level.chunk_width_px * level.chunk_height_px * (slide.mpp / 1000) ** 2
    return Overview(pixels, slide.mpp * width / pixels.shape[1], len(mosaic.lost) * chunk_mm2)


def miniature(overview: Overview) -> bytes:
    """The whole image as 32 by 32 grey levels, area-averaged, for the search for duplicates."""
    grey = cv2.cvtColor(overview.pixels, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (MINIATURE_PX, MINIATURE_PX), interpolation=cv2.INTER_AREA).tobytes()


def _shrunk(mosaic: Mosaic, factor: int) -> Pixels:
    """Average squares of `factor` pixels, piece by piece. A remainder of under one square is left out."""
    height, width = max(1, mosaic.level.height_px // factor), max(1, mosaic.level.width_px // factor)
    small = np.empty((height, width, 3), np.uint8)
    step = max(1, PIECE_PX // factor)
    for y in range(0, height, step):
        for x in range(0, width, step):
            part = small[y : y + step, x : x + step]
            piece = np.empty((part.shape[0] * factor, part.shape[1] * factor, 3), np.uint8)
            mosaic.read_into(piece, x * factor, y * factor)
            part[:] = cv2.resize(piece, part.shape[1::-1], interpolation=cv2.INTER_AREA)
    return small
