"""Outlines as the lesions that a model should find, by the rule of the CAMELYON16 challenge."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Geometry

Numbers = NDArray[np.floating]


@dataclass(frozen=True)
class Lesions:
    """Disjoint polygons in level-0 pixels, and how far across each is."""

    shapes: NDArray[np.object_]
    sizes_um: Numbers

    def match(self, xy: Numbers, scores: Numbers) -> tuple[Numbers, NDArray[np.bool_]]:
        """Each lesion's highest mark, or minus infinity; and for each mark, whether it is in no lesion."""
        mark, lesion = shapely.STRtree(self.shapes).query(shapely.points(xy), predicate="intersects")
        highest = np.full(len(self.shapes), -np.inf)
        np.maximum.at(highest, lesion, scores[mark])
        return highest, np.bincount(mark, minlength=len(scores)) == 0


def lesions_in(area: Geometry, mpp: float, margin_um: float) -> Lesions:
    """Outlines grow by the margin and merge where they then meet. Holes are filled, with all in them."""
    grown = shapely.union_all(shapely.buffer(shapely.get_parts(area), margin_um / mpp))
    filled = shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(grown)))
    shapes = shapely.get_parts(shapely.union_all(filled))
    return Lesions(shapes, np.array([_major_axis(shape) for shape in shapes]) * mpp)


def _major_axis(shape: shapely.Polygon) -> float:
    """That of the ellipse with the same second moments, as the challenge measures a lesion."""
    points = shapely.get_coordinates(shape.exterior)
    moments = cv2.moments((points - points.mean(axis=0)).astype(np.float32))
    spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    return float(4 * np.sqrt(np.linalg.eigvalsh(spread)[-1] / (moments["m00"] or 1)))
