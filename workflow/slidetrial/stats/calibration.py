"""Whether probabilities mean what they say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import nan, sqrt

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from .bootstrap import Drawn, from_sums, smoothing
from .estimate import TAIL, Estimate, Fit
from .sample import Sample

CLIP = 1e-6
"""Probabilities of 0 and 1 are kept in the fits, this far from the ends."""


@dataclass(frozen=True, eq=False)
class Coefficient:
    """A regression coefficient with each patient's influence on it."""

    value: float
    deviations: np.ndarray
    sample: Sample
    fewest: int
    reason: str = ""

    @property
    def _df(self) -> int:
        return max(self.sample.n_patients - 2, 1)

    def estimate(self) -> Estimate:
        bare = Estimate(n=self.sample.n, n_patients=self.sample.n_patients, note=self.reason)
        if self.reason:
            return bare
        if not (se := float(np.linalg.norm(self.deviations))) > 1e-9:
            return replace(
                bare, estimate=self.value, note="it does not vary by patient, so there is no interval"
            )
        arm = se * float(stdtrit(self._df, 1 - TAIL))
        lower, upper, method = self.value - arm, self.value + arm, "logistic regression, by patient"
        result = replace(bare, estimate=self.value, se=se, lower=lower, upper=upper, method=method)
        return result.resting_on(self.fewest)

    def minus(self, other: "Coefficient") -> Estimate:
        if self.reason or other.reason:
            return (self if self.reason else other).estimate()
        change = replace(self, value=self.value - other.value, deviations=self.deviations - other.deviations)
        result = change.estimate()
        z = nan if np.isnan(result.lower) else abs(result.estimate) / result.se
        return replace(result, p_value=float(2 * stdtr(self._df, -z)))


def _logistic(positive: np.ndarray, design: np.ndarray, offset: np.ndarray, sample: Sample) -> Coefficient:
    """The last coefficient of an unpenalised fit, by Newton steps that are halved until they help.

    Unweighted, its variance is the model's own times the design effect of patients; weighted, the sandwich.
    """
    weights, sign = sample.weights, np.where(positive, -1.0, 1.0)

    def loss(beta: np.ndarray) -> float:
        return float(weights @ np.logaddexp(0, sign * (beta @ design + offset)))

    beta = np.zeros(len(design))
    best = loss(beta)
    for _ in range(100):
        fitted = expit(beta @ design + offset)
        inverse = np.linalg.pinv((design * weights * fitted * (1 - fitted)) @ design.T)
        step = inverse @ design @ (weights * (positive - fitted))
        if np.abs(step).max() < 1e-9 * (1 + np.abs(beta).max()):
            break
        while (trial := loss(beta + step)) > best * (1 + 1e-12):
            step /= 2
        beta, best = beta + step, trial
    else:
        return Coefficient(nan, np.zeros(0), sample, 0, "the logistic fit did not converge")
    slopes = inverse[-1] @ design * (positive - fitted)
    scale = 1 if sample.is_weighted else sqrt(inverse[-1, -1] / (slopes @ slopes))
    fewest = sample.smaller_class(positive)
    return Coefficient(float(beta[-1]), scale * sample.influence(slopes), sample, fewest)


def logistic_fits(
    positive: np.ndarray, probability: np.ndarray, names: Sequence[str], sample: Sample
) -> dict[str, Fit]:
    """The calibration slope and intercept, from a flag and a probability for each of the sample's rows."""
    if positive.all() or not positive.any():
        return dict.fromkeys(names, Coefficient(nan, np.zeros(0), sample, 0, "only one class is present"))
    x, ones = logit(probability.clip(CLIP, 1 - CLIP)), np.ones(sample.n)
    fits: dict[str, Fit] = {}
    if "calibration_intercept" in names:
        fits["calibration_intercept"] = _logistic(positive, ones[None], x, sample)
    if "calibration_slope" in names:
        if x[positive].min() < x[~positive].max() and x[~positive].min() < x[positive].max():
            fits["calibration_slope"] = _logistic(positive, np.array([ones, x - x.mean()]), 0 * x, sample)
        else:
            reason = "the classes' scores do not overlap, or do not vary, so the slope has no finite estimate"
            fits["calibration_slope"] = Coefficient(nan, np.zeros(0), sample, 0, reason)
    return fits


def probability_fits(
    truth: np.ndarray, probabilities: np.ndarray, sample: Sample, stream: int
) -> dict[str, Drawn]:
    """The Brier score, and observed over expected for the last class. Both arrays are [classes, rows]."""
    if not sample.n:
        return dict.fromkeys(("brier", "observed_over_expected"), Drawn.undefined(sample, "no cases"))

    def features(true: np.ndarray, given: np.ndarray) -> np.ndarray:
        return np.array([true.sum(axis=0), ((true - given) ** 2).sum(axis=0) / 2, true[-1], given[-1]])

    each = np.eye(len(truth))
    size = np.array([sample.patient_weight(share) for share in truth])
    wrong, right = features(each, np.roll(each, 1, axis=0)), features(each, each)
    added = smoothing(sample, stream, size * wrong, size * right, 1 / len(truth))
    formulas = {"brier": lambda s: s[1] / s[0], "observed_over_expected": lambda s: s[2] / s[3]}
    return from_sums(features(truth, probabilities), formulas, sample, "every probability is 0", added)
