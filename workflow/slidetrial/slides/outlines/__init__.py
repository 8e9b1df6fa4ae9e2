"""Regions that people drew on a slide: reading them, naming their classes, and turning them into pixels."""

from slidetrial.slides.outlines.classes import by_class
from slidetrial.slides.outlines.raster import rasterise, share_off_tissue
from slidetrial.slides.outlines.read import read_outlines

__all__ = ["by_class", "rasterise", "read_outlines", "share_off_tissue"]
