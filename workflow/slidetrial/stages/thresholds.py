"""A model's threshold: given, or chosen on the tune split and then locked."""

import math

import pandas as pd

from slidetrial.errors import InputError, Problem
from slidetrial.stages.cases import BASELINE, in_split, sample_of
from slidetrial.stages.mixes import mix_of
from slidetrial.stages.results import About, Results
from slidetrial.stats import choose_threshold
from slidetrial.study.protocol import Study


def lock_threshold(
    study: Study, model: str, name: str, cases: pd.DataFrame, decisions: pd.DataFrame, results: Results
) -> dict[str, object]:
    """A row of the thresholds table. What the tune split achieved goes into `results`."""
    task, setting = study.tasks[name], study.models[model].threshold
    row = {"model": model, "task": name, "rule": "", "target": math.nan, "threshold": math.nan}
    row |= {"assurance": math.nan, "note": ""}
    if setting is None or task.type != "binary":
        return row
    if decisions["score"].isna().all() and decisions["call"].notna().any():
        message = f"Model '{model}' has a threshold, but its predictions are labels without scores."
        raise InputError(Problem(str(study.path), message, "Remove the threshold, or add a `score` column."))
    if setting.rule == "value":
        return row | {"rule": "value", "threshold": setting.value}
    # Only tune units are handed over, so nothing about the test split can reach the choice.
    tune = cases[in_split(cases, "tune")]
    score = decisions[decisions["condition"] == BASELINE].set_index("id")["score"].reindex(tune.index)
    truth = tune["_value"].to_numpy()
    row |= {"rule": setting.rule, "target": setting.target or math.nan}
    if score.isna().all():
        return row | {"note": "no unit of the tune split has both a score and a reference"}
    sample = sample_of(study, tune)
    if setting.test_set:
        sample = sample.at_mix(*mix_of(study.test_sets[setting.test_set], task, tune, truth))
    chosen = choose_threshold(truth, score, sample, setting.rule, setting.target, setting.confident)  # type: ignore[arg-type]
    results.add(About(name, model, "tune"), chosen.achieved, "on the data that chose the threshold")
    return row | {"threshold": chosen.value, "assurance": chosen.assurance, "note": chosen.note}
