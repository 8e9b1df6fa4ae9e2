"""The cohort table: who is in each split, and in each class of the test split."""

import numpy as np
import pandas as pd

from slidetrial.stages.audit.columns import Column, by_band
from slidetrial.stages.audit.scope import FEWEST_BANDS, Scope
from slidetrial.stages.audit.sides import SPLIT_ORDER

MOST_CLASS_PARTS = 3


def cohort_table(everyone: Scope) -> pd.DataFrame:
    """Rows of `column`, `level`, `part`, `n` and `share`. The totals come first, with an empty `column`."""
    cases, task = everyone.cases, everyone.task
    parts = {split: (cases["split"] == split).to_numpy() for split in SPLIT_ORDER}
    if len(task.classes) <= MOST_CLASS_PARTS:
        parts |= {
            f"test: {name}": parts["test"] & (everyone.truth == n) for n, name in enumerate(task.classes)
        }
    parts = {part: members for part, members in parts.items() if members.any()}
    rows: list[tuple[str, str, str, int, float]] = []
    for part, members in parts.items():
        totals = {"patients": everyone.sample.patients_among(members), f"{task.unit}s": members.sum()}
        totals["slides"] = cases["_slides"][members].sum()
        rows += [("", name, part, int(total), np.nan) for name, total in totals.items()]
    for column in (_label(everyone), *(everyone.column(name, FEWEST_BANDS) for name in everyone.metadata)):
        for part, members in parts.items():
            counts = np.bincount(column.codes[members], minlength=len(column.levels))
            named = zip(column.levels, counts, strict=True)
            rows += [(column.name, level, part, n, n / members.sum()) for level, n in named]
    return pd.DataFrame(rows, columns=["column", "level", "part", "n", "share"])


def _label(scope: Scope) -> Column:
    if scope.task.classes:
        return Column("label", scope.truth.astype(np.intp), scope.task.classes)
    return by_band("label", scope.cases["_value"], np.zeros(len(scope.cases), bool), FEWEST_BANDS)
