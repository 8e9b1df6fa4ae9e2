"""Intervals from the draws, for any statistic that is a function of weighted sums.

No resampling can show an error that never occurred, so the draws of a statistic of classes also hold
fractions of imagined patients, some called wrong and some right: Jeffreys' prior. They come in two
versions, leaning each way as a continuity correction, and the interval spans both.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import isfinite, nan, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincinv, ndtr, ndtri, stdtr, stdtrit

from .arrays import numbers
from .estimate import HANDFUL, TAIL, Estimate
from .sample import Sample, complete

Formula = Callable[[np.ndarray], np.ndarray]
"""From sums, features first, to a statistic. Smooth, and unchanged when all sums are scaled alike."""

LIGHT, JEFFREYS, HEAVY = 0.2, 0.5, 0.7
"""Imagined patients in a cell of a two-by-two table, either side of Jeffreys' half."""
PANEL_MASS = 1.5
"""How many cells' worth of imagined patients a whole panel of raters gets."""
TOO_FEW_TO_RESAMPLE = 9
"""Without imagined patients the draws stay within the data, which so few patients do not span."""
_STEP = 1e-30


@lru_cache(64)
def _gamma_quantiles(shape: float, count: int) -> np.ndarray:
    """Evenly spread, so that a limit which rests on imagined patients hardly moves with the seed."""
    return gammaincinv(shape, (np.arange(count) + 0.5) / count)


def imagined(
    sample: Sample, stream: int, cells: int, mass: float = 1.0, lean: tuple[float, float] = (LIGHT, HEAVY)
) -> tuple[np.ndarray, np.ndarray]:
    """Weights [cells, 2 versions, draws] of imagined wrong and right patients; version 0 leans to wrong.

    Two things that are compared take different streams, since either could err where the other does not.
    """
    draws = sample.rescaling.shape[1]
    order = sample.generator(0, stream).permuted(np.tile(np.arange(draws), (2, cells, 1)), axis=-1)
    light, heavy = (_gamma_quantiles(share * mass, draws) for share in lean)
    return np.stack([heavy[order[0]], light[order[0]]], 1), np.stack([light[order[1]], heavy[order[1]]], 1)


def smoothing(sample: Sample, stream: int, wrong: np.ndarray, right: np.ndarray, mass: float) -> np.ndarray:
    """What imagined patients, with the features [features, cells], add to the sums of each draw."""
    as_wrong, as_right = imagined(sample, stream, wrong.shape[1], mass)
    return np.tensordot(np.hstack([wrong, right]), np.vstack([as_wrong, as_right]), 1)


def cautious_t(influence: np.ndarray, patients: int) -> float:
    """The t quantile for a variance that a few patients may carry.

    It has half of Satterthwaite's degrees of freedom, because a sample that lacks its share of extreme
    patients understates both the variance and how unsure that is.
    """
    shares = influence**2 / (influence @ influence)
    return float(stdtrit(1 / max(shares @ shares - 1 / patients, 1 / max(patients - 1, 1)), 1 - TAIL))


def limits(draws: np.ndarray, below: float = TAIL, above: float = TAIL) -> tuple[np.ndarray, np.ndarray]:
    """Percentile limits along the last axis, spanning the versions on the axis before it."""
    ordered = np.sort(draws, axis=-1)
    first, last = (max(0, round(tail * (draws.shape[-1] + 1)) - 1) for tail in (below, above))
    return ordered[..., first].min(axis=-1), ordered[..., -1 - last].max(axis=-1)


@dataclass(frozen=True, eq=False)
class Drawn:
    """A statistic and its draws [versions, draws]. `fewest` is the number of patients that limits it."""

    value: float
    draws: np.ndarray
    influence: np.ndarray | None
    sample: Sample
    fewest: int
    reason: str = ""
    smoothed: bool = True

    @classmethod
    def undefined(cls, sample: Sample, reason: str) -> "Drawn":
        return cls(nan, np.full((1, 1), nan), None, sample, sample.n_patients, reason)

    @property
    def deviations(self) -> np.ndarray:
        return np.nan_to_num(self.draws[0] - self.draws[0].mean())

    def tails(self) -> tuple[float, float]:
        """The share of draws to leave below and above the interval.

        Draws without imagined patients are only as sure of their spread as the data are. So they are read
        at a t quantile, and shifted for bias and skewness as in the BCa interval. Exponential weights
        already have twice the skewness of resampling, which leaves a shift that is the same at both limits.
        """
        if self.smoothed or self.influence is None or not self.influence.any():
            return TAIL, TAIL
        patients = max(self.sample.n_patients, 2)
        unit = self.influence / np.linalg.norm(self.influence)
        arm = cautious_t(self.influence, patients) * sqrt((patients + 1) / (patients - 1))
        shift = 2 * ndtri(np.mean(self.draws[0] < self.value).clip(0.3, 0.7)) - unit * unit @ unit / 6
        return float(ndtr(shift - arm)), float(ndtr(-shift - arm))

    def estimate(self) -> Estimate:
        bare = Estimate(n=self.sample.n, n_patients=self.sample.n_patients)
        if not isfinite(self.value):
            return bare.noting(self.reason)
        method = "patient bootstrap" + ", Jeffreys smoothing" * self.smoothed
        bare = replace(bare, estimate=self.value, method=method)
        draws, defined = self.draws, np.isfinite(self.draws).all(axis=0)
        if not defined.all():
            bare = bare.noting(f"undefined in {np.sum(~defined)} of {defined.size} draws")
            draws = draws[:, defined]
            if defined.mean() < 1 - TAIL:
                return bare
        lower, upper = map(float, limits(draws, *self.tails()))
        if upper - lower <= 1e-12 * abs(self.value):
            return bare.noting("every draw gives the same value, so there is no interval")
        se = float(draws.std() if self.influence is None else np.linalg.norm(self.influence))
        return replace(
            bare,
            se=se if se > 1e-9 * (upper - lower) else nan,
            lower=min(lower, self.value),
            upper=max(upper, self.value),
        ).resting_on(self.fewest, HANDFUL if self.smoothed else TOO_FEW_TO_RESAMPLE)

    def tested(self) -> Estimate:
        """With the p-value against zero, scaled by the interval's arm on that side so that the two agree."""
        result, df = self.estimate(), max(self.fewest - 1, 1)
        arm = np.float64(self.value - result.lower if self.value > 0 else result.upper - self.value)
        with np.errstate(all="ignore"):
            return replace(result, p_value=float(2 * stdtr(df, abs(self.value) / arm * stdtrit(df, TAIL))))

    def minus(self, other: "Drawn") -> Estimate:
        return combined([self, other], [1, -1], self.sample).tested()


def combined(parts: Sequence[Drawn], factors: Sequence[float], sample: Sample) -> Drawn:
    """A weighted sum of statistics, draw by draw."""
    for part in parts:
        if not isfinite(part.value):
            return Drawn.undefined(sample, part.reason)
    influences = [part.influence for part in parts if part.influence is not None]
    return Drawn(
        float(np.dot(factors, [part.value for part in parts])),
        np.tensordot(factors, [part.draws for part in parts], 1),
        np.dot(factors, influences) if influences else None,
        sample,
        min(part.fewest for part in parts),
        smoothed=parts[0].smoothed,
    )


def from_sums(
    features: np.ndarray,
    formulas: Mapping[str, Formula],
    sample: Sample,
    reason: str,
    added: np.ndarray | None = None,
) -> dict[str, Drawn]:
    """Each formula on the sums of `features` [features, rows], as observed and in every draw.

    `added` comes from `smoothing`. `reason` explains a value that is not finite. Standard errors are the
    delta method's, with derivatives from a complex step, which has no rounding error.
    """
    sums = features @ sample.weights
    nudged = sums[:, None] + 1j * _STEP * np.eye(len(sums))
    drawn = sample.drawn_sums(features)[:, None] + (0 if added is None else added)
    fits = {}
    with np.errstate(all="ignore"):
        for name, formula in formulas.items():
            influence = sample.influence(np.nan_to_num(formula(nudged).imag / _STEP) @ features)
            value = float(formula(sums))
            fits[name] = Drawn(
                value, formula(drawn), influence, sample, sample.n_patients, reason, added is not None
            )
    return fits


def mean(values: ArrayLike, sample: Sample | None = None) -> Estimate:
    """The weighted mean over rows. Its p-value is against zero, for paired differences."""
    values = numbers(values, "values")
    sample, left_out = complete(sample, ~np.isnan(values))
    features = np.array([np.ones(sample.n), values[sample.rows]])
    fit = from_sums(features, {"mean": lambda sums: sums[1] / sums[0]}, sample, "no cases")["mean"]
    return fit.tested().noting(left_out)
