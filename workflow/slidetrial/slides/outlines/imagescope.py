"""Aperio ImageScope's XML."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np
from shapely import Geometry

from slidetrial.slides.outlines.shapes import NOTHING, Named, ellipse, merged, polygon, rectangle

FREEHAND, RECTANGLE, ELLIPSE = "0", "1", "2"


def read_imagescope(root: Element) -> Iterator[Named]:
    """A region is named by its layer, or else its text. The negative pen cuts holes in its own layer.

    People tell several unnamed layers apart by colour, so those stay apart, as `Layer 1`, `Layer 2`, ...
    """
    layers = [layer for layer in root.iterfind("Annotation") if layer.find("Regions/Region") is not None]
    for layer in layers:
        regions = [(region, _area(region)) for region in layer.iterfind("Regions/Region")]
        cuts = [area for region, area in regions if region.get("NegativeROA") == "1"]
        unnamed = f"Layer {layer.attrib['Id']}" if len(layers) > 1 else ""
        for region, area in regions:
            if region.get("NegativeROA") != "1":
                # A region drawn inside a hole is an island, and stays.
                kept = area.difference(merged(cut for cut in cuts if not cut.contains(area)))
                yield _layer_name(layer) or region.get("Text") or unnamed, kept


def _layer_name(layer: Element) -> str:
    names = [layer.get("Name")]
    for attribute in layer.iterfind("Attributes/Attribute"):
        names += [attribute.get("Value"), attribute.get("Name")]
    return next((name for name in names if name and name != "Description"), "")


def _area(region: Element) -> Geometry:
    kind = region.get("Type", FREEHAND)
    vertices = region.iterfind("Vertices/Vertex")
    points = np.array([[float(vertex.attrib[axis]) for axis in "XY"] for vertex in vertices])
    if len(points) == 2 and kind in (RECTANGLE, ELLIPSE):  # Opposite corners of the bounding box.
        width, height = np.ptp(points, axis=0)
        return (ellipse if kind == ELLIPSE else rectangle)(points.mean(axis=0), width, height)
    return polygon(points) if kind in (FREEHAND, RECTANGLE, ELLIPSE) else NOTHING
