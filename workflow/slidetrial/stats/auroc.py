"""The area under the ROC curve, with DeLong's variance clustered by patient (Obuchowski 1997)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan, nan, sqrt

import numpy as np
from scipy.special import expit, logit, ndtr, stdtrit

from .estimate import TAIL, Estimate
from .sample import Sample

IMAGINED = 0.25
"""Patients of each class, ranked by chance by one of two models, whose variance joins their difference."""


@dataclass(frozen=True, eq=False)
class Auroc:
    """`influence` is [2, patients]: each patient's pull through negative and through positive slides.

    `patients` counts those with slides of each class, and `effective` does so allowing for unequal weights.
    """

    value: float
    influence: np.ndarray
    patients: np.ndarray
    effective: np.ndarray
    sample: Sample
    reason: str = "only one class is present"

    @property
    def deviations(self) -> np.ndarray:
        return self.influence.sum(axis=0)

    def _spread(self, influence: np.ndarray) -> tuple[float, float]:
        """The standard error, and the t quantile on Welch's degrees of freedom."""
        if self.patients.min() < 2:
            return nan, nan
        by_class = (influence**2).sum(axis=1) * self.patients / (self.patients - 1)
        shared = influence[0] @ influence[1] * self.sample.n_patients / (self.sample.n_patients - 1)
        shares = by_class / by_class.sum() if by_class.any() else np.full(2, 0.5)
        df = 1 / (shares**2 / (self.effective - 1).clip(1)).sum()
        return sqrt(max(by_class.sum() + 2 * shared, 0)), float(stdtrit(df, 1 - TAIL))

    def _result(self, value: float, se: float, lower: float, upper: float, p: float, method: str) -> Estimate:
        n, patients = self.sample.n, self.sample.n_patients
        if isnan(value):
            return Estimate(n=n, n_patients=patients, note=self.reason)
        method += ", clustered by patient" * (n > patients)
        result = Estimate(value, se or nan, float(lower), float(upper), float(p), n, patients, method)
        return result.resting_on(int(self.patients.min()))

    def estimate(self) -> Estimate:
        """On the logit scale, and never surer than a perfect result would be.

        A perfect ranking leaves room for a share of the smaller class, up to the exact limit for no
        events, on which the model is no better than chance.
        """
        area = self.value
        se, t = self._spread(self.influence)
        unseen = (1 - TAIL ** (1 / max(self.effective.min(), 1))) / 2
        if area in (0, 1) or se == 0:
            limits = area - 2 * unseen * area / (1 + area), area + 2 * unseen * (1 - area) / (2 - area)
            return self._result(area, se, *limits, nan, "exact limit for no errors")
        arm = t * se / (area * (1 - area))
        lower, upper = expit(logit(area) - arm), expit(logit(area) + arm)
        return self._result(area, se, min(lower, 1 - unseen), max(upper, unseen), nan, "DeLong, logit")

    def minus(self, other: "Auroc") -> Estimate:
        """DeLong's test. The interval also allows for disagreements too rare to have been seen."""
        difference = self.value - other.value
        se, t = self._spread(self.influence - other.influence)
        arm = t * sqrt(se**2 + IMAGINED * ((0.5 / self.effective.clip(1)) ** 2).sum())
        p = 2 * ndtr(-abs(difference) / (se or arm / t))
        return self._result(difference, se, max(difference - arm, -1), min(difference + arm, 1), p, "DeLong")


def auroc(positive: np.ndarray, score: np.ndarray, sample: Sample) -> Auroc:
    """From a flag and a score for each of the sample's rows."""
    classes = np.array([~positive, positive])
    patients = np.array([sample.patients_among(members) for members in classes])
    if not patients.all():
        return Auroc(nan, np.zeros((2, 0)), patients, patients, sample)
    rank = np.unique(score, return_inverse=True)[1]
    tied = np.array([np.bincount(rank, sample.weights * members) for members in classes])
    running = tied.cumsum(axis=1)
    totals = running[:, -1]
    below = (running - tied / 2) / totals[:, None]
    placement = np.where(positive, below[0, rank], 1 - below[1, rank])
    area = float((sample.weights * placement)[positive].sum() / sample.weights[positive].sum())
    influence = [sample.influence((placement - area) * classes[c] / totals[c]) for c in (0, 1)]
    effective = totals / [sample.patient_weight(members) for members in classes]
    return Auroc(area, np.array(influence), patients, effective, sample)


def mean_auroc(parts: Sequence[Auroc]) -> Auroc:
    """The mean of each class against the rest, with the degrees of freedom of the rarest."""
    rarest = min(parts, key=lambda part: part.patients.min())
    if isnan(rarest.value):
        return replace(rarest, reason="a class of the scale has no case")
    influence = np.mean([part.influence for part in parts], axis=0)
    return replace(rarest, value=float(np.mean([part.value for part in parts])), influence=influence)
