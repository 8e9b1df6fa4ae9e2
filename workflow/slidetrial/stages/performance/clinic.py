"""What a clinic would see: its next cases, each simulated clinic, and predictive values at any prevalence."""

import numpy as np
import pandas as pd

from slidetrial import layout
from slidetrial.stages.cases import questions
from slidetrial.stages.performance.trial import Trial
from slidetrial.stages.results import About, Results
from slidetrial.stats import Binary, Sample, next_cases, prevalence_curve, replicate_values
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
        stated = {}
        for name, spec in clinics.items():
            sample, about = trial.sample(name), question.about(trial.about(model, name))
            results.detail("clinic", _next_cases(binary, sample, spec.cases, about, results), about)
            sample = sample.having(binary.present)
            if (
                sample.n
                and not spec.by
                and (trial.task.type == "binary" or question.cut in (spec.prevalence or ()))
            ):
                stated[round(float(np.average(binary.truth[sample.rows], weights=sample.weights)), 9)] = about
        if len(np.unique(binary.truth[trial.sample().having(binary.present).rows])) == 2:
            curve = _by_prevalence(binary, trial.sample(), stated, results)
            results.detail("prevalences", curve, question.about(trial.about(model)))
    for name in clinics:
        _replicates(trial, model, name, results)


def _next_cases(binary: Binary, sample: Sample, cases: int, about: About, results: Results) -> pd.DataFrame:
    """The range holds the confidence interval, which simulation error alone could leave it short of."""
    rows = []
    for metric, seen in next_cases(binary, sample, cases).items():
        sure = results.get(about, metric) if metric in METRICS else seen
        lower, upper = np.minimum(seen.lower, sure.lower), np.maximum(seen.upper, sure.upper)
        rows.append((metric, seen.estimate, lower, upper, cases, seen.note))
    return pd.DataFrame(rows, columns=["metric", "estimate", "lower", "upper", "cases", "note"])


def _by_prevalence(
    binary: Binary, sample: Sample, stated: dict[float, About], results: Results
) -> pd.DataFrame:
    """At a test set's own prevalence the limits are that set's, so that the report has one answer."""
    stated = {share: about for share, about in stated.items() if 0 < share < 1}
    curve = prevalence_curve(binary, sample, sorted({*PREVALENCES, *stated})).set_index("prevalence")
    for share, about in stated.items():
        for metric in curve.columns.intersection(list(METRICS)):
            estimate = results.get(about, metric)
            curve.loc[share, [f"{metric}_lower", f"{metric}_upper"]] = estimate.lower, estimate.upper
    return curve.assign(stated=curve.index.isin(stated)).reset_index()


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
