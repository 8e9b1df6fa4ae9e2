"""Pixels and geometry: reading slides, finding tissue, cutting tiles, outlines and perturbations.

Coordinates are level-0 pixels from the image's top left corner, as OpenSlide counts them.
"""
