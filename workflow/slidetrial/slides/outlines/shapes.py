"""Valid areas from what a drawing tool stored."""

from collections.abc import Iterable, Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from shapely import Geometry

Named = tuple[str, Geometry]
"""An outline's name in the file, and its area. That of a dot or a line is empty."""

NOTHING = shapely.Polygon()
MAX_COORDINATE_PX = 1e8
LOOP_GAP_SHARE = 0.1


def polygon(outer: ArrayLike, holes: Sequence[ArrayLike] = ()) -> Geometry:
    """All that a ring encloses, less its holes. Both lobes of a bow-tie count, as does a loop's overlap."""
    points = _points(outer)
    if len(points) < 3:
        return NOTHING
    area = shapely.Polygon(points)
    for _ in range(2):  # Where a line doubles back through a crossing, one repair can leave it invalid.
        area = shapely.make_valid(area, method="structure", keep_collapsed=False)
    return shapely.difference(area, merged(map(polygon, holes))) if holes else area


def stroke(line: ArrayLike) -> Geometry:
    """An open line is an outline if it ends within a tenth of its length from where it began."""
    points = _points(line)
    length = np.hypot(*np.diff(points, axis=0).T).sum()
    closes = len(points) > 2 and np.hypot(*(points[0] - points[-1])) <= LOOP_GAP_SHARE * length
    return polygon(points) if closes else NOTHING


def rectangle(centre: ArrayLike, width: float, height: float, radians: float = 0) -> Geometry:
    return _placed(np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]), centre, width, height, radians)


def ellipse(centre: ArrayLike, width: float, height: float, radians: float = 0) -> Geometry:
    angles = np.radians(np.arange(0, 360, 2))
    return _placed(np.column_stack([np.cos(angles), np.sin(angles)]), centre, width, height, radians)


def merged(areas: Iterable[Geometry]) -> Geometry:
    drawn = [area for area in areas if not area.is_empty]
    return shapely.disjoint_subset_union_all(drawn) if drawn else NOTHING


def _placed(unit: NDArray, centre: ArrayLike, width: float, height: float, radians: float) -> Geometry:
    cos, sin = np.cos(radians), np.sin(radians)
    return polygon(unit * (width / 2, height / 2) @ np.array([[cos, sin], [-sin, cos]]) + _points([centre]))


def _points(listed: object) -> NDArray[np.float64]:
    points = np.asarray(listed, float)
    if not points.size:
        return np.empty((0, 2))
    if points.ndim != 2 or points.shape[1] < 2 or not (np.abs(points[:, :2]) < MAX_COORDINATE_PX).all():
        raise ValueError("a point is not a pair of pixel coordinates")
    return points[:, :2]
