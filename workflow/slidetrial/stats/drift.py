"""Control charts: each period against a baseline, summed by a CUSUM whose limit comes from simulation.

A point and its limit depend on the baseline and on earlier periods only, so new cases never move old points.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil, nan, sqrt
from statistics import median_high

import numpy as np

from .estimate import FEW, Z

BASELINE = -1
"""The period of the baseline's rows. Later periods count from 0."""
ALLOWANCE = 1.75
"""Standard errors that a period may be off before the sum grows. The textbook's 0.5 would keep adding up
the baseline's own error, and need a limit several times as high."""
PATHS = 100_000
OVERLAP_STEPS = 50
OUTSIZED = 2
"""A period of over this many times the present size counts as one of the usual size."""


@dataclass(frozen=True, eq=False)
class Series:
    """A number for each case, with its position among all, its truth, its period and its patient's code.

    Where only some cases are labelled, `weights` restore each of the `strata` to its size.
    """

    values: np.ndarray
    unit: np.ndarray
    truth: np.ndarray
    period: np.ndarray
    patient: np.ndarray
    weights: np.ndarray
    strata: np.ndarray

    def take(self, rows: np.ndarray) -> "Series":
        return Series(*(array[rows] for array in vars(self).values()))

    def of(self, values: np.ndarray) -> "Series":
        """Other values for the same cases, without the cases that lack one."""
        return replace(self, values=np.asarray(values, float)).take(~np.isnan(values))

    @property
    def mean(self) -> float:
        return float(self.weights @ self.values / self.weights.sum()) if len(self.values) else nan

    def means(self) -> dict[int, float]:
        """By period."""
        periods, index = np.unique(self.period, return_inverse=True)
        means = np.bincount(index, self.weights * self.values) / np.bincount(index, self.weights)
        return dict(zip(periods.tolist(), means.tolist(), strict=True))

    def ranked(self) -> "Series":
        """Each value as its place among the baseline's, from 0 to 1, so that no outlier raises an alarm."""
        return self.of(_place(self.values, self.take(self.period == BASELINE)))


@dataclass(frozen=True)
class Contrast:
    """Later cases minus the baseline, with the variance and third cumulant it has if nothing changed.

    `shared` is the baseline's part of the variance, which all periods have in common, `sd` is the cases'
    standard deviation, and `patients` counts those of the baseline.
    """

    baseline: float = nan
    value: float = nan
    variance: float = nan
    shared: float = nan
    third: float = nan
    sd: float = nan
    patients: int = 0

    @property
    def z(self) -> float:
        """A standard normal deviate. The long tail of a rare event is shortened as Wilson and Hilferty's."""
        if not self.variance > 1e-24:
            return self.variance * 0
        z, skew = (self.value - self.baseline) / sqrt(self.variance), self.third / self.variance**1.5
        if z * skew < 1e-9:
            return z
        return float(np.sign(z) * min(abs(z), abs(6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + skew / 6)))

    def within(self, margin_sd: float) -> bool:
        """Whether the whole 95% interval of the change lies within so many standard deviations."""
        return abs(self.value - self.baseline) + Z * sqrt(self.variance) <= margin_sd * self.sd + 1e-12


Comparison = Callable[[Series], Contrast]


def _place(values: np.ndarray, among: Series) -> np.ndarray:
    order = np.argsort(among.values)
    below = np.concatenate([[0], among.weights[order].cumsum()]) / max(among.weights.sum(), 1e-300)
    ends = (np.searchsorted(among.values[order], values, side) for side in ("left", "right"))
    return np.asarray(sum(below[end] for end in ends)) / 2


def change_in_mean(series: Series) -> Contrast:
    """Moments are pooled over both sides, as in a permutation test, and a patient's cases are correlated."""
    later = series.period != BASELINE
    totals = np.bincount(later, series.weights, 2)
    if not totals.all():
        return Contrast()
    share = series.weights / totals[later.astype(np.intp)]
    residual = series.values - series.mean
    strata = series.strata * (series.weights != 1).any()
    sizes = np.bincount(strata).clip(1)
    squares = residual * residual
    second, third = ((np.bincount(strata, power) / sizes)[strata] for power in (squares, squares * residual))
    patient, sd = np.unique(2 * series.patient + later, return_inverse=True), np.sqrt(second)

    def pairs(terms: np.ndarray) -> np.ndarray:
        """For each patient, the sum of the products of two of their cases."""
        return np.bincount(patient[1], terms) ** 2 - np.bincount(patient[1], terms * terms)

    possible = pairs(sd).sum()
    correlation = np.clip(pairs(residual).sum() / possible, 0, 1) if possible > 1e-12 else 0
    alone = np.bincount(later, share * share * second, 2)
    variances = alone + correlation * np.bincount(patient[0] % 2, pairs(share * sd), 2)
    inflation = variances.sum() / alone.sum() if alone.any() else 1
    before, after = np.bincount(later, share * series.values, 2)
    return Contrast(
        float(before),
        float(after),
        float(variances.sum()),
        float(variances[0]),
        float(np.where(later, 1, -1) * share * share * share @ third * inflation**2),
        sqrt(series.weights @ squares / totals.sum()),
        int(np.sum(patient[0] % 2 == 0)),
    )


def change_in_auroc(series: Series) -> Contrast:
    """AUROC is the mean place of either class among the other (DeLong), so both add their variance."""
    positive, later = series.truth == 1, series.period != BASELINE
    places = np.empty(len(positive))
    for side in (later, ~later):
        ill, well = side & positive, side & ~positive
        places[ill] = _place(series.values[ill], series.take(well))
        places[well] = 1 - _place(series.values[well], series.take(ill))
    a, b = (change_in_mean(replace(series, values=places).take(rows)) for rows in (positive, ~positive))
    if not (a.patients and b.patients):
        return Contrast()
    parts = a.variance + b.variance, a.shared + b.shared, a.third + b.third
    return Contrast(a.baseline, a.value, *parts, float(np.hypot(a.sd, b.sd)), min(a.patients, b.patients))


@lru_cache(256)
def _peaks(overlap: float, horizon: int) -> np.ndarray:
    """The highest that a one-sided sum gets in each simulated laboratory in which nothing changes."""
    rng = np.random.default_rng(0)
    offset = sqrt(overlap) * rng.standard_normal(PATHS, np.float32) - ALLOWANCE
    total, peak = np.zeros(PATHS, np.float32), np.zeros(PATHS, np.float32)
    for _ in range(horizon):
        total = np.maximum(total + offset + sqrt(1 - overlap) * rng.standard_normal(PATHS, np.float32), 0)
        np.maximum(peak, total, out=peak)
    return np.sort(peak)[::-1]


def limit(overlap: float, horizon: int, false_alarms: float) -> float:
    """The height that a one-sided sum passes within `horizon` periods with the chance `false_alarms`.

    `overlap` is the baseline's share of a period's variance. Beyond the 50 highest simulated peaks, the
    tail is continued as an exponential.
    """
    peaks, rank = _peaks(ceil(overlap * OVERLAP_STEPS - 1e-9) / OVERLAP_STEPS, horizon), false_alarms * PATHS
    if rank >= 50:
        return float(peaks[int(rank)])
    return float(peaks[50] + (peaks[:50].mean() - peaks[50]) * np.log(50 / rank))


@dataclass(frozen=True)
class Point:
    """One period. `cusum` is the larger of the sums, negative if it is the one that watches for a fall."""

    period: int
    n: int
    contrast: Contrast
    cusum: float
    limit: float

    @property
    def alarm(self) -> bool:
        return abs(self.cusum) > self.limit


def chart(
    series: Series,
    horizon: int,
    false_alarms: float,
    directions: Sequence[int] = (1, -1),
    compare: Comparison = change_in_mean,
) -> list[Point]:
    """A point for each period that can be compared. The sums start again after an alarm."""
    baseline, signs = np.flatnonzero(series.period == BASELINE), np.array(directions)
    z, overlaps, start, points = list[float](), list[float](), 0, []
    for period in np.unique(series.period[series.period != BASELINE]):
        rows = np.flatnonzero(series.period == period)
        contrast = compare(series.take(np.concatenate([baseline, rows])))
        if contrast.patients < FEW:
            continue
        z.append(contrast.z)
        overlaps.append(contrast.shared / contrast.variance if contrast.variance > 1e-24 else 0)
        overlap = _usual_overlap(np.array(overlaps))
        # Scaled so, an outsized period carries no more of the baseline's error than the limit allows for.
        scales = [sqrt(overlap / own) if own > overlap else 1 for own in overlaps[start:]]
        walks = np.cumsum(np.outer(signs, np.multiply(z[start:], scales)) - ALLOWANCE, axis=1)
        sums = walks[:, -1] - walks.min(axis=1, initial=0)
        height = limit(overlap, horizon, false_alarms / len(signs))
        points.append(Point(int(period), len(rows), contrast, float((signs * sums)[sums.argmax()]), height))
        if points[-1].alarm:
            start = len(points)
    return points


def _usual_overlap(overlaps: np.ndarray) -> float:
    """The largest overlap so far, leaving out periods that are outsized beside the present ones.

    A period's size, as a multiple of the baseline's, is the odds of its overlap. The present size is the
    median of the last three, or the latest if that is less. So the limit follows a laboratory that grows,
    and a backlog does not raise it for good. A period in which nothing varies tells nothing of its size.
    """
    known = overlaps[overlaps > 0]
    if not len(known):
        return 0.0
    present = min(known[-1], median_high(known[-3:]))
    return float(known[known * (1 - present) <= OUTSIZED * present * (1 - known)].max())
