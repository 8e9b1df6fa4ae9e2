"""Numbers that describe a scan, cheap enough to take from every slide."""

from math import nan

import cv2
import numpy as np

from slidetrial.slides.effects.colour import LOG_TRANSMISSION, STAINS
from slidetrial.slides.overview import Overview
from slidetrial.slides.slide import Slide
from slidetrial.slides.tissue import Mask, Tissue

MEASURES = ("tissue_mm2", "ink_mm2", "lost_mm2", "focus", "haematoxylin", "eosin")
FOCUS_MPP = 0.5
FOCUS_BLUR_UM = 1.0
FOCUS_PATCHES = 9
PATCH_PX = 96
SAMPLES = 20_000


def measure(slide: Slide, overview: Overview, tissue: Tissue) -> dict[str, float]:
    """The `MEASURES` of a slide. The stains are mean optical densities (base 10) within its tissue."""
    places = _tissue_places(tissue.mask)
    height, width = overview.pixels.shape[:2]
    columns, rows = (places * (width, height)).astype(int).T
    density = -LOG_TRANSMISSION[overview.pixels[rows, columns]].mean(axis=0) / np.log(10)
    haematoxylin, eosin, _ = np.linalg.solve(STAINS, density)
    values = tissue.area_mm2, tissue.ink_mm2, overview.lost_mm2, _focus(slide, places), haematoxylin, eosin
    return dict(zip(MEASURES, map(float, values), strict=True))


def _tissue_places(mask: Mask) -> np.ndarray:
    """Evenly spread points of tissue, as shares of the slide's width and height."""
    step = max(1, int((np.count_nonzero(mask) / SAMPLES) ** 0.5))
    if not mask[::step, ::step].any():
        step = 1
    return (np.argwhere(mask[::step, ::step])[:, ::-1] * step + 0.5) / mask.shape[::-1]


def _focus(slide: Slide, places: np.ndarray) -> float:
    """The share of the squared gradient that a further blur of 1 µm removes: 0 where no detail is left.

    A ratio does not depend on the depth of the stain. It is pooled over a few patches at 0.5 µm a pixel,
    or at the scan's own pixel size if that is coarser; scans of different coarse sizes do not compare.
    """
    mpp = max(slide.mpp, FOCUS_MPP)
    mosaic = slide.mosaic(slide.level_for(mpp / slide.mpp))
    level = mosaic.level
    size = np.array([level.width_px, level.height_px])
    chunk = np.array([level.chunk_width_px, level.chunk_height_px])
    scale = mpp / (slide.mpp * level.downsample)
    span = min(round(PATCH_PX * scale), *size.tolist())
    side = max(1, round(span / scale))
    chosen = places[((np.arange(FOCUS_PATCHES) + 0.5) * len(places) / FOCUS_PATCHES).astype(int)] * size
    # Each patch is moved into one chunk where it fits, so that it costs one decoding.
    first = chosen // chunk * chunk
    corners = np.clip(chosen - span / 2, first, first + np.maximum(chunk - span, 0)).clip(0, size - span)
    patch = np.empty((span, span, 3), np.uint8)
    sharp = blurred = 0.0
    for x, y in np.unique(corners.astype(int), axis=0).tolist():
        if mosaic.read_into(patch, x, y):
            grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32)
            small = cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA)
            sharp += _gradient_energy(small)
            blurred += _gradient_energy(cv2.GaussianBlur(small, (0, 0), max(FOCUS_BLUR_UM / mpp, 0.5)))
    return 1 - blurred / sharp if sharp else nan


def _gradient_energy(grey: np.ndarray) -> float:
    return sum(float(np.square(np.diff(grey, axis=axis)).sum()) for axis in (0, 1))
