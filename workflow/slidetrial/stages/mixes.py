"""A clinic's mix of cases, as strata with shares."""

import numpy as np
import pandas as pd

from slidetrial.errors import InputError, Problem
from slidetrial.stages.cases import Question, reference_for
from slidetrial.stages.units import MIXED
from slidetrial.study.protocol import Study
from slidetrial.study.spelling import label_key
from slidetrial.study.tables.cells import per_value
from slidetrial.study.task import Task
from slidetrial.study.test_sets import TestSet

REST = "(the rest)"
PURE = 0.95
"""The share of one class from which a level counts as a diagnosis; a reference has a few errors."""


def mix_of(
    spec: TestSet, task: Task, cases: pd.DataFrame, truth: np.ndarray
) -> tuple[pd.Series, dict[str, float]]:
    """Each unit's stratum (none without a reference) and each stratum's share of the clinic."""
    assert spec.prevalence is not None
    shares, first = dict(spec.prevalence), next(iter(spec.prevalence))
    rest = REST
    if spec.by:
        listed = {label_key(level): level for level in shares}
        strata = per_value(cases[spec.by].fillna(""), lambda level: listed.get(label_key(level), REST))
    elif first in task.cuts and first not in task.classes:
        cut = Question(task, cut=first)
        truth = np.where(np.isnan(truth), reference_for(cut, cases), truth)
        strata = pd.Series(np.where(cut.answers(truth) == 1, first, REST), cases.index)
    else:
        unlisted = [name for name in task.classes if name not in shares]
        rest = unlisted[0] if len(unlisted) == 1 else REST
        names = {float(n): name if name in shares else rest for n, name in enumerate(task.classes)}
        strata = pd.Series(truth, cases.index).map(names)
    left = 1 - sum(shares.values())
    return strata.where(~np.isnan(truth)), shares | {rest: left if left > 1e-6 else 0.0}


def refuse_unclear_mix(
    study: Study, name: str, task: Task, pool: pd.DataFrame, strata: pd.Series, shares: dict[str, float]
) -> None:
    """A mix by diagnosis must not leave the clinic's prevalence to whatever happens to be unlisted."""
    column, file = study.test_sets[name].by, str(study.path)
    if (mixed := pool[column] == MIXED).any():
        message = f"In test set '{name}', the slides of {task.unit} '{mixed.idxmax()}' differ in {column}."
        raise InputError(
            Problem(file, message, f"Mix `by` a column that has one value for each {task.unit}.")
        )
    if task.type != "binary" or not shares[REST]:
        return
    positive = pool["_value"].groupby(strata).mean()
    one_class = (positive - 0.5).abs() >= PURE - 0.5
    if not one_class.get(REST, True) and one_class.drop(REST).all():
        message = f"Test set '{name}' lists diagnoses, but the unlisted rest holds both classes."
        raise InputError(Problem(file, message, f"Give a share to every {column} of {task.classes[1]}."))
