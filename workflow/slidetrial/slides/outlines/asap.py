"""ASAP's XML, the format of the CAMELYON challenges."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from slidetrial.slides.outlines.shapes import NOTHING, Named, polygon

AREAS = {"Polygon", "Spline", "Rectangle"}
AUTOMATIC_NAME = re.compile(r"(Annotation |_)\d+")


def read_asap(root: Element) -> Iterator[Named]:
    """An outline is named by its group, or else by a name that someone typed.

    A spline is the polygon through its control points, as in ASAP's own masks.
    """
    for annotation in root.iterfind("Annotations/Annotation"):
        name, typed = annotation.get("PartOfGroup", "None"), annotation.get("Name", "")
        if name == "None":
            name = "" if AUTOMATIC_NAME.fullmatch(typed) else typed
        corners = sorted(annotation.iterfind("Coordinates/Coordinate"), key=lambda c: int(c.get("Order", 0)))
        # ASAP writes numbers with the decimal mark of the computer's locale.
        points = [[float(corner.attrib[axis].replace(",", ".")) for axis in "XY"] for corner in corners]
        yield name, polygon(points) if annotation.attrib["Type"] in AREAS else NOTHING
