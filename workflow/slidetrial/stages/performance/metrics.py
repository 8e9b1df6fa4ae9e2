"""Every metric on every test set, and the differences between models."""

import itertools

import numpy as np
import pandas as pd

from slidetrial.stages.cases import has_result, predictions_for, questions
from slidetrial.stages.performance.scenarios import UNBOUNDED, filled_wrongly
from slidetrial.stages.performance.trial import Trial
from slidetrial.stages.results import Results
from slidetrial.stats import compare, evaluate

# A signed metric can look better when errors are added.
NO_WORST_CASE = (*UNBOUNDED, "bias", "observed_over_expected")
PER_CLASS = ("sensitivity", "specificity", "ppv", "npv", "f1", "auroc")


def assess(trial: Trial, model: str, results: Results) -> None:
    decisions = trial.decisions[model]
    lacking = ~has_result(decisions).to_numpy()
    for test_set in trial.inclusion:
        sample, about = trial.sample(test_set), trial.about(model, test_set)
        for question in questions(trial.task, classes=True):
            predictions = trial.predictions(model, question)
            names = [n for n in predictions.offered if n in PER_CLASS or not question.of_class]
            results.add(
                question.about(about), evaluate(predictions, sample, names), _internal(decisions, sample.rows)
            )
        if lacking[sample.rows].any() and trial.task.classes and not lacking.all():
            worst = predictions_for(
                trial.task, trial.truth, filled_wrongly(trial.task, trial.truth, decisions)
            )
            note = "a unit without a result counts as wrong"
            names = [n for n in worst.offered if not n.endswith("_at_recall") and n not in NO_WORST_CASE]
            results.add(about.within("scenario", "worst_case"), evaluate(worst, sample, names), note)
        if test_set != "all" and trial.study.test_sets[test_set].enrich:
            _undo_selection(trial, model, test_set, results)
    settled = np.flatnonzero(trial.tested & ~np.isnan(trial.truth))
    row = {"evaluated": np.sum(~lacking[settled]), "no_result": np.sum(lacking[settled])}
    results.detail("evaluated", pd.DataFrame([row]), trial.about(model))


def _internal(decisions: pd.DataFrame, rows: np.ndarray) -> str:
    return "pooled over folds: internal validation" if decisions["fold"].iloc[rows].notna().any() else ""


def _undo_selection(trial: Trial, model: str, test_set: str, results: Results) -> None:
    """Each unit stands for those of its stratum that were not taken, so this estimates the whole split."""
    chance = trial.inclusion[test_set]
    unreached = round(trial.tested.sum() - np.nansum(1 / chance))
    note = f"{unreached} units lie in strata from which none was taken" if unreached else ""
    sample = trial.sample(test_set).weighted(1 / chance)
    about = trial.about(model, test_set).within("weighting", "inverse_probability")
    for question in questions(trial.task):
        results.add(question.about(about), evaluate(trial.predictions(model, question), sample), note)


def compare_models(trial: Trial, results: Results) -> None:
    for test_set, question in itertools.product(trial.inclusion, questions(trial.task)):
        sample = trial.sample(test_set)
        for a, b in itertools.combinations(trial.decisions, 2):
            differences = compare(trial.predictions(a, question), trial.predictions(b, question), sample)
            results.add(question.about(trial.about(f"{a} vs {b}", test_set)), differences)
