"""Lists, arrays and pandas columns become float arrays with NaN for missing, or get a clear refusal."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def numbers(values: ArrayLike, name: str, dimensions: int = 1) -> np.ndarray:
    """Finite numbers or NaN. Text is refused: its alphabetical order is no order of classes."""
    array = np.asarray(values)
    if array.ndim != dimensions:
        shape = "one value a row" if dimensions == 1 else "a table with one row an item"
        raise ValueError(f"{name} must be {shape}, but its shape is {array.shape}.")
    if array.dtype.kind not in "biuf":
        array = np.where(pd.isna(array), np.nan, array.astype(object))
        for value in array.flat:
            if not isinstance(value, int | float | np.number | np.bool_):
                raise ValueError(f"{name} holds {value!r}. Give numbers, and number classes from 0 in order.")
    array = array.astype(float, copy=False)
    if np.isinf(array).any():
        raise ValueError(f"{name} holds an infinite value. Use NaN for what is missing.")
    return array


def class_indices(values: ArrayLike, name: str, classes: int, dimensions: int = 1) -> np.ndarray:
    """Whole numbers from 0 to `classes` - 1, or NaN."""
    if classes < 2:
        raise ValueError(f"A scale needs at least 2 classes, not {classes}.")
    array = numbers(values, name, dimensions)
    wrong = (array < 0) | (array >= classes) | (array > np.floor(array))
    if wrong.any():
        raise ValueError(
            f"{name} holds {array[wrong][0]:g}, but the classes are numbered 0 to {classes - 1}."
        )
    return array


def same_length(**arrays: np.ndarray | None) -> None:
    """Refuse arrays that cannot describe the same rows."""
    lengths = {name: len(array) for name, array in arrays.items() if array is not None}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise ValueError(f"Each array needs one value for every row, but {found}.")
