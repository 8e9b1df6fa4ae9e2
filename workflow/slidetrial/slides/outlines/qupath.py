"""GeoJSON, as every version of QuPath exports it."""

from collections.abc import Iterator
from typing import Any

from shapely import Geometry

from slidetrial.slides.outlines.shapes import NOTHING, Named, merged, polygon, stroke

MAX_DEPTH = 32
# QuPath 0.2 kept an object's type in `id`, 0.3 in `object_type`, and later versions in `objectType`.
COMPUTED = {"cell", "detection", "tile", "PathCellObject", "PathDetectionObject", "PathTileObject"}
FRAMES = {"root", "tmaCore", "tma_core", "PathRootObject", "TMACoreObject"}


def read_qupath(document: Any) -> list[Named]:
    """The annotations. Cells, tiles and other detections count only in a file that has no annotation."""
    features = [feature for feature in _features(document, 0) if _kind(feature) not in FRAMES]
    drawn = [feature for feature in features if _kind(feature) not in COMPUTED] or features
    return [(_name(feature), _area(feature["geometry"], 0)) for feature in drawn]


def _features(node: Any, depth: int) -> Iterator[dict[str, Any]]:
    _check(depth)
    if isinstance(node, list):
        children = node
    elif node["type"] == "FeatureCollection":
        children = node["features"]
    else:
        feature = node if node["type"] == "Feature" else {"geometry": node}
        properties = feature.get("properties") or {}
        yield {**feature, "properties": properties}
        children = properties.get("childObjects") or properties.get("children") or []
    for child in children:
        yield from _features(child, depth + 1)


def _kind(feature: dict[str, Any]) -> str:
    properties = feature["properties"]
    return str(properties.get("objectType") or properties.get("object_type") or feature.get("id"))


def _name(feature: dict[str, Any]) -> str:
    named = feature["properties"].get("classification")
    if isinstance(named, dict):
        named = named.get("name") or ": ".join(named.get("names", []))
    return str(named or feature["properties"].get("name") or "")


def _area(geometry: Any, depth: int) -> Geometry:
    _check(depth)
    match geometry and geometry["type"]:
        case "Polygon":
            return _with_holes(geometry["coordinates"])
        case "MultiPolygon":
            return merged(map(_with_holes, geometry["coordinates"]))
        case "LineString":
            return stroke(geometry["coordinates"])
        case "MultiLineString":
            return merged(map(stroke, geometry["coordinates"]))
        case "GeometryCollection":
            return merged(_area(part, depth + 1) for part in geometry["geometries"])
        case "Point" | "MultiPoint" | None:
            return NOTHING
    raise ValueError(f"'{geometry['type']}' is no GeoJSON geometry")


def _with_holes(rings: list[Any]) -> Geometry:
    return polygon(rings[0], rings[1:]) if rings else NOTHING


def _check(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise RecursionError
