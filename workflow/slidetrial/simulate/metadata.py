"""Text columns built from numbers, and metadata that bears on nothing."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from slidetrial.simulate.design import Design, Stream

FIRST_DAY = np.datetime64("2025-01-01")
KINDS = ("flag", "measure", "day", "batch", "grade")
MISSING_SHARE = 0.05


def named(names: Iterable[str], codes: np.ndarray) -> pd.Series:
    """The name of each code."""
    known = names if isinstance(names, pd.Series) else pd.Series(list(names), dtype="str")
    return known.take(codes.astype(np.intp)).reset_index(drop=True)


def numbered(prefix: str, numbers: np.ndarray) -> pd.Series:
    return prefix + pd.Series(numbers + 1).astype("str").str.zfill(4)


def dates(days: np.ndarray) -> pd.Series:
    return named((FIRST_DAY + np.arange(days.max(initial=0) + 1)).astype(str), days)


def irrelevant_columns(design: Design, patient: np.ndarray, glass: np.ndarray) -> pd.DataFrame:
    """Columns of each kind in turn, which describe the patient and the glass alternately."""
    columns = {}
    for number in range(design.irrelevant_columns):
        kind, owner = KINDS[number % len(KINDS)], (patient, glass)[number % 2]
        values = _draw(kind, owner.max() + 1, design.random(Stream.METADATA, number))
        columns[f"{kind}_{number + 1}"] = named(values, owner)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(patient)))


def _draw(kind: str, count: int, rng: np.random.Generator) -> pd.Series:
    match kind:
        case "flag":
            return named(["no", "yes"], rng.random(count) < rng.uniform(0.1, 0.5))
        case "measure":
            skewed = pd.Series(rng.lognormal(1, 0.7, count).round(1)).astype("str")
            return skewed.mask(rng.random(count) < MISSING_SHARE)
        case "day":
            return dates(rng.integers(365, size=count))
        case "batch":
            return numbered("batch ", rng.geometric(0.15, count).clip(max=20) - 1)
        case _:
            return named(["low", "medium", "high"], rng.integers(3, size=count))
