"""Enriched test sets: a seeded sample by quota, with each unit's chance of being taken."""

import numpy as np
import pandas as pd

from slidetrial.report import wording
from slidetrial.stages.levels import levels_of
from slidetrial.stages.units import seeded_rank
from slidetrial.study.task import Task
from slidetrial.study.test_sets import Enrichment

TIED = "(tied)"


def enrich(
    spec: Enrichment, task: Task, pool: pd.DataFrame, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The members, a table of strata, and sentences on what the pool could not give."""
    if pool.empty:
        return (
            pool.assign(stratum="", inclusion_probability=1.0),
            pd.DataFrame(),
            ["The test split is empty."],
        )
    names = list(dict.fromkeys([*(["label"] if spec.balance else []), *spec.by, *spec.balance]))
    label = pool["_value"].map(dict(enumerate(task.classes))).fillna(TIED)
    keys = pd.DataFrame({name: label if name == "label" else levels_of(pool[name]) for name in names})
    if spec.borderline:
        keys["borderline"] = np.where(pool["_borderline"], "yes", "no")
    strata = _strata(spec, task, keys)
    named = _named(keys)
    order = seeded_rank(pool.index, seed).groupby(named).rank(method="first")
    taken, size = (named.map(strata.set_index("stratum")[column]) for column in ("taken", "pool"))
    members = pool.assign(stratum=named, inclusion_probability=taken / size)[order <= taken]
    short = strata[strata["taken"] < strata["quota"]]
    told = [f"{row.stratum} ({row.taken} of {row.quota})" for row in short.itertuples()]
    faults = [f"The pool cannot fill {wording.count(len(told), 'quota')}: {wording.listing(told)}."]
    return members, strata, faults if told else []


def _named(keys: pd.DataFrame) -> pd.Series:
    first, *rest = (f"{name}=" + keys[name].astype("str") for name in keys)
    return first.str.cat(rest, sep="; ") if rest else first


def _strata(spec: Enrichment, task: Task, keys: pd.DataFrame) -> pd.DataFrame:
    """Every class in every combination of the other columns that occurs, even where the pool has none."""
    others = [name for name in keys if name not in ("label", "borderline")]
    cells = keys[others].drop_duplicates() if others else pd.DataFrame(index=[0])
    if "label" in keys:
        cells = cells.merge(pd.DataFrame({"label": [*task.classes, TIED]}), how="cross")
    if spec.borderline:
        cells = cells.merge(pd.DataFrame({"borderline": ["no", "yes"]}), how="cross")
    cells = cells[list(keys)].sort_values(others or list(keys), kind="stable").reset_index(drop=True)
    stratum = _named(cells)
    size = stratum.map(_named(keys).value_counts()).fillna(0).astype(int)
    tied = cells.get("label", pd.Series("", cells.index)) == TIED
    quota = pd.Series(spec.at_least, cells.index)
    if spec.borderline:
        quota = quota.mask(cells["borderline"] == "yes", spec.borderline)
    # Ties are taken like any stratum, so that a criterion can hold either way, but none are asked for.
    quota = quota.mask(tied, np.minimum(quota, size))
    room = size
    if spec.balance:
        beside = [cells[name] for name in cells if name != "label"]
        room = size.mask(tied).groupby(beside).transform("min").mask(tied, size).astype(int)
    taken = np.minimum(quota, room)
    spare = room - taken
    if spec.size and spec.size > taken.sum() and spare.any():
        exact = spare * min(1.0, (spec.size - taken.sum()) / spare.sum())
        extra = np.floor(exact + 1e-9).astype(int)
        if not spec.balance:  # Largest remainders would tip a balance.
            extra += (exact - extra).rank(method="first", ascending=False) <= round(exact.sum()) - extra.sum()
        taken += extra
    table = pd.DataFrame({"stratum": stratum, "pool": size, "quota": quota, "taken": taken})
    return table[~tied | (size > 0)]
