"""Outlines given as a mask image."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Geometry

from slidetrial.errors import InputError, Problem
from slidetrial.slides.masks import read_mask
from slidetrial.slides.outlines.shapes import Named
from slidetrial.slides.slide import Slide

MAX_RUNS = 200_000


def read_painted(path: Path, slide: Slide) -> Iterator[Named]:
    """An area for each value but 0, named by that value. White alone on black has no name."""
    labels, names = read_mask(path, slide)
    scale = np.divide((slide.width_px, slide.height_px), labels.shape[::-1])
    for value, name in names.items():
        yield name, shapely.transform(_traced(path, labels == value), lambda points: points * scale)


def _traced(path: Path, mask: NDArray[np.bool_]) -> Geometry:
    """The pixels' exact union. A contour tracer runs through their centres, and shrinks small lesions."""
    changes = np.diff(mask, axis=1, prepend=False, append=False)
    if np.count_nonzero(changes) > 2 * MAX_RUNS:
        fault = f"The mask is too intricate: over {MAX_RUNS:,} horizontal runs of one value."
        raise InputError(Problem(str(path), fault, "Save it at a lower resolution, or export polygons."))
    rows, columns = np.nonzero(changes)
    runs = shapely.box(columns[::2], rows[::2], columns[1::2], rows[::2] + 1)
    return shapely.simplify(shapely.union_all(runs), 0)
