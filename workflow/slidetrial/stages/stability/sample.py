"""The slides that a network is run on again, when the cohort is too large to take them all."""

import pandas as pd

from slidetrial.stages.stability.rule import band
from slidetrial.stages.units import seeded_rank, unit_of_slide
from slidetrial.study.task import Task


def sampled_slides(
    slides: pd.DataFrame, cases: pd.DataFrame, task: Task, per_class: int, seed: int
) -> pd.Index:
    """Every first scan of up to `per_class` test units of each class; those without a reference are a class.

    Units go by the rank of their seeded hash, so a new one displaces at most one other. Each patient gives
    one before any gives a second, since intervals narrow with patients and hardly with their slides.
    """
    cases = cases[(cases["split"] == "test") & ~cases["_leaked"]]
    cases = cases.assign(
        _class=band(task, cases["_value"].to_numpy(float)), _rank=seeded_rank(cases.index, seed)
    )
    cases["_turn"] = cases.groupby(["_class", "patient_id"], dropna=False)["_rank"].rank()
    taken = cases.sort_values(["_turn", "_rank"]).groupby("_class", dropna=False).head(per_class)
    unit = unit_of_slide(slides, task)
    return unit.index[unit.isin(taken.index)]
