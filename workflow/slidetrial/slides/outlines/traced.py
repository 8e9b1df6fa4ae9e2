"""Outlines traced from a mask image, exactly along its pixels' edges."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Geometry

from slidetrial.slides.masks import read_mask
from slidetrial.slides.outlines.shapes import Outline
from slidetrial.slides.slide import Slide

MAX_VALUES = 64
MAX_EDGES = 1_000_000


def traced_outlines(path: Path, slide: Slide) -> Iterator[Outline]:
    """Each value but 0 is a name: `1`, `255`, or `#ff0000` in a coloured mask."""
    values, coloured = read_mask(path, slide)
    marked = np.unique(values[values != 0]).tolist()
    if len(marked) > MAX_VALUES:
        raise ValueError(f"the mask has {len(marked)} values, and the limit is {MAX_VALUES}")
    scale = slide.width_px / values.shape[1], slide.height_px / values.shape[0]
    for value in marked:
        for shape in shapely.transform(_trace(values == value), lambda xy: xy * scale):
            yield Outline(f"#{value:06x}" if coloured else str(value), shape)


def _trace(mask: NDArray[np.bool_]) -> NDArray[Geometry]:
    padded = np.pad(mask, 1).view(np.int8)
    edges = np.concatenate([_level_edges(padded), _level_edges(padded.T)[..., ::-1]])
    faces = shapely.get_parts(shapely.polygonize(shapely.linestrings(edges)))
    x, y = shapely.get_coordinates(shapely.point_on_surface(faces)).astype(int).T
    return faces[mask[y, x]]


def _level_edges(padded: NDArray[np.int8]) -> NDArray[np.int64]:
    """The horizontal stretches of the border, shaped (edges, 2 ends, x and y)."""
    step = np.diff(padded, axis=0)
    turns = step[:, 1:] != step[:, :-1]
    if np.count_nonzero(turns) > MAX_EDGES:
        raise ValueError(f"the mask's borders have over {MAX_EDGES:,} corners")
    y, x = np.nonzero(turns)
    starts = np.flatnonzero(step[y, x + 1])
    corners = np.column_stack([x, y])
    return np.stack([corners[starts], corners[starts + 1]], axis=1)
