"""Changes of colour, pixel by pixel: from the laboratory, and from the scanner's settings."""

from functools import lru_cache
from math import cos, radians, sin, sqrt

import cv2
import numpy as np

from slidetrial.slides.effects.tile import Tile

# Optical densities in red, green and blue, from Ruifrok and Johnston (2001).
HAEMATOXYLIN = (0.65, 0.70, 0.29)
EOSIN = (0.07, 0.99, 0.11)
STAINS = np.column_stack([HAEMATOXYLIN, EOSIN, np.cross(HAEMATOXYLIN, EOSIN)])
GREYS = np.arange(256.0)
LOG_TRANSMISSION = np.log(np.maximum(GREYS, 1) / 255).astype(np.float32)
USUAL_THICKNESS_UM = 4
TISSUE_GREY = 180
"""Contrast turns about a fixed grey. A tile's own mean would differ from its neighbour's, and leave seams."""


@lru_cache(64)
def _mixing(haematoxylin: float, eosin: float) -> np.ndarray:
    return np.asarray(STAINS @ np.diag([haematoxylin, eosin, 1]) @ np.linalg.inv(STAINS))


def restain(tile: Tile, haematoxylin: float, eosin: float) -> np.ndarray:
    """Multiply the amount of each stain, and keep what neither explains."""
    light = cv2.exp(cv2.transform(cv2.LUT(tile.pixels, LOG_TRANSMISSION), _mixing(haematoxylin, eosin)))
    return cv2.convertScaleAbs(light, alpha=255)


def _mapped(tile: Tile, greys: np.ndarray) -> np.ndarray:
    return cv2.LUT(tile.pixels, greys.round().clip(0, 255).astype(np.uint8))


def thickness(tile: Tile, thickness_um: float) -> np.ndarray:
    """Optical density is proportional to the depth of stained tissue (Beer and Lambert)."""
    return _mapped(tile, 255 * (GREYS / 255) ** (thickness_um / USUAL_THICKNESS_UM))


def brightness(tile: Tile, factor: float) -> np.ndarray:
    return _mapped(tile, GREYS * factor)


def contrast(tile: Tile, factor: float) -> np.ndarray:
    return _mapped(tile, TISSUE_GREY + (GREYS - TISSUE_GREY) * factor)


def hue(tile: Tile, degrees: float) -> np.ndarray:
    """Turn colours about the grey axis of the RGB cube, from red towards green. Greys stay as they are."""
    c, s = cos(radians(degrees)), sin(radians(degrees)) / sqrt(3)
    return cv2.transform(tile.pixels, (1 - c) / 3 + np.array([[c, -s, s], [s, c, -s], [-s, s, c]]))
