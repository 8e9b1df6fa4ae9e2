"""The JSON of HistomicsUI and the Digital Slide Archive."""

from collections.abc import Iterator
from typing import Any

from shapely import Geometry

from slidetrial.slides.outlines.shapes import NOTHING, Named, ellipse, polygon, rectangle, stroke


def is_histomics(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    return isinstance(first, dict) and ("elements" in first or "annotation" in first)


def read_histomics(document: Any) -> Iterator[Named]:
    """An element is named by its group, or else its label, or else the annotation that holds it."""
    for entry in document if isinstance(document, list) else [document]:
        annotation = entry.get("annotation", entry)
        for element in annotation["elements"]:
            name = element.get("group") or element.get("label", {}).get("value") or annotation.get("name")
            yield str(name or ""), _area(element)


def _area(element: dict[str, Any]) -> Geometry:
    match element["type"]:
        case "polyline" if element.get("closed"):
            return polygon(element["points"], element.get("holes", ()))
        case "polyline":
            return stroke(element["points"])
        case "rectangle" | "rectanglegrid" | "ellipse":
            draw = ellipse if element["type"] == "ellipse" else rectangle
            return draw(element["center"], element["width"], element["height"], element.get("rotation", 0))
        case "circle":
            return ellipse(element["center"], 2 * element["radius"], 2 * element["radius"])
    return NOTHING
