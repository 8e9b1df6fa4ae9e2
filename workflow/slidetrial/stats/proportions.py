"""Proportions and their paired differences: score intervals on the effective sample size."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import nan, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtr

from .arrays import class_indices, same_length
from .estimate import HANDFUL, TAIL, Estimate, Z
from .sample import Sample, complete

IMAGINED = 0.5
"""Patients, wrong on every slide, who join the estimate of how errors cluster."""


def effective_size(values: np.ndarray, sample: Sample) -> float:
    """How many independent rows would give the mean of `values` (-1, 0 or 1) the same variance.

    A few errors say little about how errors cluster, so the ratio is drawn towards the case in which a
    patient's slides all err together. It is the number of rows when each patient has one, and the
    number of patients when nothing varies or they are a handful.
    """
    weights, slides = sample.weights, np.bincount(sample.patient)
    if values.min() == values.max() or sample.n_patients <= HANDFUL:
        return _kish(np.bincount(sample.patient, weights) / slides.clip(1))
    centred = values - weights @ values / sample.n
    influence = sample.influence(centred / sample.n)
    patient = sample.patient_weight() / sample.n
    size = (weights @ centred**2 / sample.n + IMAGINED * patient) / (
        influence @ influence + IMAGINED * patient**2
    )
    # Never more than the rows, of which wholesale copies count once.
    copies = np.gcd.reduce(np.bincount(3 * sample.patient + values.astype(int) + 1))
    return float(min(size, _kish(weights) / copies))


def _kish(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def _wilson(p: float, size: float) -> tuple[float, float]:
    arm = Z * sqrt(p * (1 - p) / size + (Z / size / 2) ** 2)
    centre, scale = p + Z**2 / size / 2, 1 + Z**2 / size
    return (centre - arm) / scale, (centre + arm) / scale


def _clopper_pearson(p: float, size: float) -> tuple[float, float]:
    hits, misses = p * size, (1 - p) * size
    lower = betaincinv(hits, misses + 1, TAIL) if hits else 0
    upper = betaincinv(hits + 1, misses, 1 - TAIL) if misses else 1
    return float(lower), float(upper)


def share_limits(p: float, size: float) -> tuple[float, float, str]:
    """The limits of a share of `size` independent rows, and their method. Wilson's fail at few events."""
    if round(min(p, 1 - p) * size, 6) < 5:
        return *_clopper_pearson(p, size), "Clopper-Pearson"
    return *_wilson(p, size), "Wilson"


def _tango_lower(gained: float, lost: float, size: float) -> float:
    """The lower score limit of `gained - lost`, the shares of each kind of discordant pair (Tango 1998)."""
    low, high = -1.0, gained - lost
    for _ in range(50):
        delta = (low + high) / 2
        b = (2 - gained + lost) * delta - gained - lost
        lost_at_delta = (sqrt(max(b * b + 8 * lost * delta * (1 - delta), 0)) - b) / 4
        if (gained - lost - delta) ** 2 * size > Z**2 * (2 * lost_at_delta + delta * (1 - delta)):
            low = delta
        else:
            high = delta
    return low


@dataclass(frozen=True, eq=False)
class Share:
    """The share of a sample's rows that are hits. `hit` has the full length; `reason` explains no rows."""

    hit: np.ndarray
    sample: Sample
    reason: str = "no cases"

    @cached_property
    def _values(self) -> np.ndarray:
        return self.hit[self.sample.rows].astype(float)

    def _share(self, mask: np.ndarray) -> float:
        return float(self.sample.weights[mask].sum() / self.sample.weights.sum())

    @property
    def value(self) -> float:
        return self._share(self._values == 1) if self.sample.n else nan

    @cached_property
    def size(self) -> float:
        return effective_size(self._values, self.sample)

    @property
    def deviations(self) -> np.ndarray:
        return self.sample.influence(self._values - self.value)

    def _result(self, value: float, variance: float, limits: tuple[float, float], method: str) -> Estimate:
        sample = self.sample
        if sample.is_weighted or sample.n > sample.n_patients:
            method += ", effective size"
        se = sqrt(variance) if variance > 0 else nan
        result = Estimate(value, se, *limits, nan, sample.n, sample.n_patients, method)
        return result.noting(result.only(sample.n_patients) if sample.n_patients <= HANDFUL else "")

    def estimate(self) -> Estimate:
        if not self.sample.n:
            return Estimate(note=self.reason)
        p = self.value
        lower, upper, method = share_limits(p, self.size)
        return self._result(p, p * (1 - p) / self.size, (lower, upper), method)

    def minus(self, other: "Share") -> Estimate:
        """Tango's interval, and the test that goes with it: McNemar's without a continuity correction."""
        if not self.sample.n:
            return Estimate(note=self.reason)
        change = self._values - other._values
        gained, lost = self._share(change > 0), self._share(change < 0)
        size, difference = effective_size(change, self.sample), gained - lost
        limits = _tango_lower(gained, lost, size), -_tango_lower(lost, gained, size)
        result = self._result(difference, (gained + lost - difference**2) / size, limits, "Tango score")
        z = abs(difference) * sqrt(size / (gained + lost)) if difference else 0
        return replace(result, p_value=float(2 * ndtr(-z)))


def proportion(hit: ArrayLike, sample: Sample | None = None) -> Estimate:
    """The share of rows where `hit` is true: Wilson, or Clopper-Pearson under five hits or misses."""
    hit = class_indices(hit, "hit", 2)
    sample, left_out = complete(sample, ~np.isnan(hit))
    return Share(hit, sample).estimate().noting(left_out)


def paired_proportions(a: ArrayLike, b: ArrayLike, sample: Sample | None = None) -> Estimate:
    """The share of hits in `a` minus that in `b`, on the rows that have both."""
    a, b = class_indices(a, "a", 2), class_indices(b, "b", 2)
    same_length(a=a, b=b)
    sample, left_out = complete(sample, ~np.isnan(a + b))
    return Share(a, sample).minus(Share(b, sample)).noting(left_out)
