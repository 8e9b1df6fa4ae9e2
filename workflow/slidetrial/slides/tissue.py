"""Finding tissue: whatever absorbs more light than this slide's own glass, less pen marks.

A threshold fitted to the histogram (Otsu's) splits dark tissue from pale tissue when there is little glass,
and finds tissue on a blank slide. A fixed step below the glass does neither.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from slidetrial.files import replacing
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.formats.source import Pixels
from slidetrial.slides.overview import Overview

Mask = NDArray[np.bool_]
Plane = NDArray[Any]

# In grey levels of 255.
UNSEEN_GLASS = (240, 240, 240)
DARKER_THAN_GLASS = 12
COLOURED = 5
FLAT = 3
BLACK = 40

GAP_UM = 24
HOLE_MM2 = 0.02  # A fat cell is up to 160 µm across.
PEN_WIDTH_UM = 100
LEAST_TISSUE_MM2 = 0.005
MAX_LOST_SHARE = 0.05


@dataclass(frozen=True)
class Tissue:
    """`mask` is stretched over the whole slide. `ink_mm2` is the pen that was left out of it."""

    mask: Mask
    slide_mm2: float
    ink_mm2: float = 0.0

    @property
    def area_mm2(self) -> float:
        return self.slide_mm2 * np.count_nonzero(self.mask) / self.mask.size


def find_tissue(overview: Overview) -> Tissue:
    """Raises `SlideDefect` for a slide that is blank, fluorescent or largely undecodable."""
    pixels, mpp = overview.pixels, overview.mpp
    pixel_mm2 = (mpp / 1000) ** 2
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    roughness = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    glass = _glass_colour(pixels, grey, roughness)
    if glass is None and _is_dark_field(pixels, grey):
        raise SlideDefect("dark background: a fluorescence or dark-field image, not brightfield")
    # As if the glass were white, so that a tinted or dim scan is judged like any other.
    red, green, blue = (
        cv2.convertScaleAbs(channel, alpha=255 / level)
        for channel, level in zip(cv2.split(pixels), glass or UNSEEN_GLASS, strict=True)
    )
    darkest, lightest = np.minimum(np.minimum(red, green), blue), np.maximum(np.maximum(red, green), blue)
    # Shading and shadows are darker than the glass too, but grey and smooth.
    stained = (darkest < 255 - DARKER_THAN_GLASS) & (
        (lightest - darkest > COLOURED) | (roughness > DARKER_THAN_GLASS)
    )
    ink = _ink(red, green, blue, lightest, roughness, mpp)
    solid = cv2.morphologyEx((stained & ~ink).view(np.uint8), cv2.MORPH_CLOSE, _square(GAP_UM / mpp))
    mask = _fill_holes(solid, HOLE_MM2 / pixel_mm2) & ~ink
    tissue = Tissue(mask, mask.size * pixel_mm2, np.count_nonzero(ink) * pixel_mm2)
    if overview.lost_mm2 > MAX_LOST_SHARE * (tissue.area_mm2 + overview.lost_mm2):
        raise SlideDefect(f"corrupt slide: {overview.lost_mm2:.2g} mm² of it cannot be decoded")
    if tissue.area_mm2 < min(LEAST_TISSUE_MM2, tissue.slide_mm2 / 100):
        raise SlideDefect("blank slide: no tissue was found")
    return tissue


def save_tissue(path: Path, tissue: Tissue) -> None:
    """Write a compressed `.npz` of a few kilobytes."""
    with replacing(path) as temporary, temporary.open("wb") as stream:
        np.savez_compressed(stream, mask=tissue.mask, areas_mm2=[tissue.slide_mm2, tissue.ink_mm2])


def load_tissue(path: Path) -> Tissue:
    with np.load(path) as saved:
        return Tissue(saved["mask"], *saved["areas_mm2"].tolist())


def _glass_colour(pixels: Pixels, grey: Plane, roughness: Plane) -> tuple[int, ...] | None:
    """The colour of the brightest large, flat, nearly grey area; None in an image that is all tissue."""
    step = max(1, round((grey.size / 250_000) ** 0.5))
    colours, grey = pixels[::step, ::step].reshape(-1, 3), grey[::step, ::step].ravel()
    flat = (roughness[::step, ::step].ravel() <= FLAT) & (grey > 160)
    enough = max(1, np.count_nonzero(grey > 0) / 100)
    colours, grey = colours[flat], grey[flat]
    tint = np.ptp(colours, axis=1)
    # Scanners fill what they skip with pure white. That is the glass only where no other is seen.
    white = grey == 255
    has_white = np.count_nonzero(white) >= enough
    candidates = ~white & (tint <= (16 if has_white else 40))
    if np.count_nonzero(candidates) < enough:
        return (255, 255, 255) if has_white else None
    brightest = candidates & (grey >= np.quantile(grey[candidates], 0.9) - 2 * FLAT)
    return tuple(np.median(colours[brightest], axis=0).astype(int).tolist())


def _is_dark_field(pixels: Pixels, grey: Plane) -> bool:
    """Mostly black, and the rest dim or of pure colours. A crop that was padded with black is neither."""
    if np.count_nonzero(grey < BLACK) <= np.count_nonzero(grey < 255) / 2:
        return False
    rest = pixels[(grey > 0) & (grey < 255)]
    return not len(rest) or bool(np.median(rest.min(axis=1)) < BLACK)


def _ink(red: Plane, green: Plane, blue: Plane, lightest: Plane, roughness: Plane, mpp: float) -> Mask:
    """Black, blue or green strokes that are wide and smooth. Nuclei and blue-stained tissue are neither."""
    stroke = _square(max(3, PEN_WIDTH_UM / mpp))
    coloured = (cv2.subtract(green, red) > 15) & (cv2.subtract(np.maximum(green, blue), red) > 50)
    inky = (coloured | (lightest < BLACK + 20)).view(np.uint8)
    smooth = inky & (roughness <= DARKER_THAN_GLASS)
    if len(stroke) > min(inky.shape) or not smooth.any():
        return np.zeros(inky.shape, bool)
    cores = (cv2.erode(inky, stroke, borderValue=(0,)) > 0) & (cv2.blur(smooth * 255, stroke.shape) > 127)
    # Two more pixels take in the stroke's blurred rim.
    return cv2.dilate(cores.view(np.uint8), _square(len(stroke) + 4)) > 0


def _fill_holes(solid: Plane, largest_px: float) -> Mask:
    contours, tree = cv2.findContours(solid, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for index, contour in enumerate(contours):
        if tree[0, index, 3] >= 0 and cv2.contourArea(contour) <= largest_px:
            cv2.fillPoly(solid, [contour], (1,))
    return solid > 0


def _square(side_px: float) -> Plane:
    """An odd side, since an even one would shift the mask."""
    side = int(side_px) // 2 * 2 + 1
    return np.ones((side, side), np.uint8)
