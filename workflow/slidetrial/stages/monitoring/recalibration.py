"""Probabilities refitted on the tune split, and shown before and after on the test split."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from slidetrial.report import wording
from slidetrial.stages.cases import in_split
from slidetrial.stages.mixes import mix_of
from slidetrial.stages.performance.trial import Trial
from slidetrial.stages.results import Results
from slidetrial.stats import Binary, Sample, compare, evaluate, reliability, verdict
from slidetrial.stats.calibration import CLIP
from slidetrial.study.protocol import Study

CHECK = "recalibration"
SHOWN = ("brier", "calibration_slope", "calibration_intercept", "observed_over_expected")
FEWEST_PATIENTS = 10
"""In each class of the tune split. Fewer would mostly fit noise."""


def recalibrate(study: Study, results: Results) -> None:
    for trial in (Trial.load(study, name) for name, task in study.tasks.items() if task.type == "binary"):
        clinics = [name for name in trial.inclusion if name == "all" or trial.has_true_prevalence(name)]
        for model, decisions in trial.decisions.items():
            score = decisions["score"].to_numpy(float)
            tune = in_split(trial.cases, "tune") & ~np.isnan(score + trial.truth)
            for test_set in clinics if decisions["is_probability"].any() and tune.any() else ():
                sample, spec = trial.everyone.where(tune), study.test_sets.get(test_set)
                if spec and spec.prevalence:
                    truth = np.where(tune, trial.truth, np.nan)
                    sample = sample.at_mix(*mix_of(spec, trial.task, trial.cases, truth))
                _assess(trial, model, test_set, score, sample, results)


def fitted(truth: np.ndarray, score: np.ndarray, tune: Sample, method: str) -> tuple[float, float, str]:
    """The intercept and slope on the logit of the score, or NaN and the reason."""
    positive = truth[tune.rows] == 1
    if min(tune.patients_among(positive), tune.patients_among(~positive)) < FEWEST_PATIENTS:
        return np.nan, np.nan, tune.unmet or f"the tune split needs {FEWEST_PATIENTS} patients of each class"
    slope = 1.0
    if method == "logistic":
        found = evaluate(Binary(truth, score, probabilities=True), tune, [SHOWN[1]])[SHOWN[1]]
        if not (slope := found.estimate) > 0:
            return (
                np.nan,
                np.nan,
                found.note if np.isnan(slope) else "the tune split gives a negative slope",
            )
    # With the slope held at its best value, the best intercept is that of the joint fit.
    found = evaluate(Binary(truth, recalibrated(score, 0, slope), probabilities=True), tune, [SHOWN[2]])[
        SHOWN[2]
    ]
    return found.estimate, slope, found.note


def recalibrated(score: np.ndarray, intercept: float, slope: float) -> np.ndarray:
    return np.asarray(expit(intercept + slope * logit(score.clip(CLIP, 1 - CLIP))))


def _assess(
    trial: Trial, model: str, test_set: str, score: np.ndarray, tune: Sample, results: Results
) -> None:
    about, sample = trial.about(model, test_set), trial.sample(test_set)
    intercept, slope, why = fitted(trial.truth, score, tune, trial.study.recalibration)
    if np.isnan(intercept):
        results.find(CHECK, about, "not_assessed", f"On '{test_set}', nothing was fitted: {why}.")
        return
    row = {"intercept": intercept, "slope": slope, "n": tune.n, "n_patients": tune.n_patients}
    results.detail("recalibration", pd.DataFrame([row]), about)
    before, after = (
        Binary(trial.truth, p, probabilities=True) for p in (score, recalibrated(score, intercept, slope))
    )
    for state, predictions in (("before", before), ("after", after)):
        results.add(about.within(CHECK, state), evaluate(predictions, sample, SHOWN))
        results.detail("reliability", reliability(predictions, sample).assign(state=state), about)
    change = compare(after, before, sample, ["brier"])["brier"]
    results.add(replace(about, group=f"{CHECK}=after vs before"), {"brier": change})
    summary = f"On '{test_set}', it changes the Brier score by {wording.interval(change)}; lower is better."
    if trial.has_true_prevalence(test_set):
        results.find(CHECK, about, verdict(change, at_most=0), summary)
    elif not any(map(trial.has_true_prevalence, trial.inclusion)):
        remedy = "A verdict needs a `prevalence` test set, or `sampling: consecutive`."
        results.find(CHECK, about, "not_assessed", f"{summary} {remedy}")
