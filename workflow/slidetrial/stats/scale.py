"""The scale on which items are read. It comes from the study, never from the values that happen to occur."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from .arrays import class_indices, numbers
from .catalogue import Kind

MOST_RATERS = 1000


@dataclass(frozen=True)
class Scale:
    """Classes are numbered from 0, in order. A binary scale has 2; a continuous one ignores `classes`."""

    kind: Kind
    classes: int = 0

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise ValueError(f"There is no scale {self.kind!r}. Choose from {', '.join(get_args(Kind))}.")
        if self.kind == "binary" and self.classes not in (0, 2):
            raise ValueError(f"A binary scale has 2 classes, not {self.classes}.")
        if self.kind in ("multiclass", "ordinal") and self.classes < 2:
            raise ValueError(f"Give the number of classes, at least 2, as in Scale({self.kind!r}, 5).")
        if self.kind == "binary":
            object.__setattr__(self, "classes", 2)

    def checked(self, values: ArrayLike, name: str, dimensions: int = 1) -> np.ndarray:
        """Values on this scale as floats, with NaN for missing."""
        if self.kind == "continuous":
            return numbers(values, name, dimensions)
        return class_indices(values, name, self.classes, dimensions)

    def reads(self, values: ArrayLike) -> np.ndarray:
        """A table [items, raters] on this scale."""
        reads = self.checked(values, "reads", 2)
        if not 1 <= reads.shape[1] <= MOST_RATERS:
            raise ValueError(
                f"reads needs a column a rater, from 1 to {MOST_RATERS}, but has {reads.shape[1]}."
            )
        return reads

    def votes(self, reads: np.ndarray) -> np.ndarray:
        """[classes, items]: how many raters gave each class."""
        return np.array([(reads == label).sum(axis=1) for label in range(self.classes)], float)
