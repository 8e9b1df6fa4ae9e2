"""What a clinic would see: its next cases, each simulated clinic, and predictive values at any prevalence."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from slidetrial import layout
from slidetrial.stages.cases import questions
from slidetrial.stages.performance.trial import Trial
from slidetrial.stages.results import Results
from slidetrial.stats import Binary, next_cases, prevalence_curve, replicate_values
from slidetrial.stats.catalogue import METRICS

PREVALENCES = (
    *(0.0005, 0.001, 0.002, 0.003, 0.005, 0.0075, 0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.075),
    *(0.1, 0.125, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9),
)
REPLICATES_AT_ONCE = 50


def assess(trial: Trial, model: str, results: Results) -> None:
    clinics = {name: spec for name, spec in trial.study.test_sets_of(trial.name).items() if spec.prevalence}
    for question in questions(trial.task):
        binary = trial.predictions(model, question)
        if not isinstance(binary, Binary) or binary.call is None:
            continue
        stated = []
        for name, spec in clinics.items():
            sample, about = trial.sample(name), question.about(trial.about(model, name))
            ranges = pd.DataFrame(
                {key: asdict(value) for key, value in next_cases(binary, sample, spec.cases).items()}
            )
            table = ranges.T.infer_objects()[["estimate", "lower", "upper", "note"]].reset_index(
                names="metric"
            )
            results.detail("clinic", table.assign(cases=spec.cases), about)
            if sample.n:
                stated.append(round(float(np.average(binary.truth[sample.rows], weights=sample.weights)), 6))
        if len(np.unique(binary.truth[trial.sample().having(binary.present).rows])) == 2:
            stated = [share for share in stated if 0 < share < 1]
            curve = prevalence_curve(binary, trial.sample(), sorted({*PREVALENCES, *stated}))
            curve["stated"] = curve["prevalence"].isin(stated)
            results.detail("prevalences", curve, question.about(trial.about(model)))
    for name in clinics:
        _replicates(trial, model, name, results)


def _replicates(trial: Trial, model: str, test_set: str, results: Results) -> None:
    """The metrics of calls in each simulated clinic. They take the test split to be the whole truth."""
    if not trial.sample(test_set).n:
        return
    wanted = [("task", "=", trial.name), ("test_set", "=", test_set)]
    members = pd.read_parquet(layout.table("testsets", "replicates"), filters=wanted)
    members["row"] = trial.cases.index.get_indexer(members["id"])
    for _, block in members.groupby((members["replicate"] - 1) // REPLICATES_AT_ONCE):
        position, numbers = pd.factorize(block["replicate"])
        counts = np.zeros((len(numbers), len(trial.cases)))
        counts[position, block["row"]] = block["count"]
        for question in questions(trial.task):
            predictions = trial.predictions(model, question)
            names = [name for name in predictions.offered if METRICS[name].needs == "call"]
            if names and (trial.task.classes or question.cut):
                table = pd.DataFrame({"replicate": numbers} | replicate_values(predictions, counts, names))
                results.detail("clinic_replicates", table, question.about(trial.about(model, test_set)))
