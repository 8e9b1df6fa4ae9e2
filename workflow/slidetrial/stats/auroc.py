"""The area under the ROC curve, with DeLong's variance clustered by patient (Obuchowski 1997)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan, nan, sqrt

import numpy as np
from scipy.special import expit, logit, ndtr, stdtrit

from .bootstrap import cautious_t
from .estimate import TAIL, Estimate
from .sample import Sample

IMAGINED = 0.25
"""Patients of each class, ranked by chance by one model only. They set a difference's least variance."""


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
        """On the logit scale, with room for patients on whom the model fails and who were not seen.

        A perfect ranking leaves room for a share of the smaller class, up to the exact limit for no events,
        on which the model is no better than chance. No result is surer than that. When a few patients
        carry the variance, the limit towards 0.5 takes a more cautious quantile, but no more than that room.
        """
        area = max(self.value, 1 - self.value)
        se, t = self._spread(self.influence)
        unseen = (1 - TAIL ** (1 / max(self.effective.min(), 1))) / 2
        if se > 1e-12 and area < 1:
            cautious = cautious_t(self.deviations, self.sample.n_patients) if self.deviations.any() else t
            wide, inner, outer = expit(logit(area) + np.array([-cautious, -t, t]) * se / (area * (1 - area)))
            inner, method = min(inner, 1 - unseen, max(wide, area - t * se - unseen)), "DeLong, logit"
        else:
            se, inner, outer, method = nan, area - unseen, min(area + unseen, 1), "exact limit for no errors"
        limits = (inner, outer) if self.value >= 0.5 else (1 - outer, 1 - inner)
        return self._result(self.value, se, *limits, nan, method)

    def minus(self, other: "Auroc") -> Estimate:
        """DeLong's test. The interval also allows for disagreements too rare to have been seen."""
        difference = self.value - other.value
        se, t = self._spread(self.influence - other.influence)
        arm = t * sqrt(max(se**2, IMAGINED * ((0.5 / self.effective.clip(1)) ** 2).sum()))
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
