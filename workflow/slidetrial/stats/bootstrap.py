"""Intervals from the draws, for any statistic that is a function of weighted sums.

No resampling can show an error that never occurred, so the draws of a statistic of classes also hold
fractions of imagined patients, some called wrong and some right: Jeffreys' prior. They come in two
versions, leaning each way as a continuity correction, and the interval spans both.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite, nan, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtr, stdtrit

from .arrays import numbers
from .estimate import TAIL, Estimate, Z
from .sample import Sample, complete

Formula = Callable[[np.ndarray], np.ndarray]
"""From sums, features first, to a statistic. Smooth, and unchanged when all sums are scaled alike."""

LIGHT, HEAVY = 0.2, 0.8
"""Imagined patients in a cell of a two-by-two table, either side of Jeffreys' half."""
_STEP = 1e-30


def imagined(sample: Sample, stream: int, cells: int, mass: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """Weights [cells, 2 versions, draws] of imagined wrong and right patients; version 0 leans to wrong.

    Two things that are compared take different streams, since either could err where the other does not.
    """
    rng, shape = sample.generator(0, stream), (2, cells, sample.rescaling.shape[1])
    light = rng.standard_gamma(LIGHT * mass, shape)
    heavy = light + rng.standard_gamma((HEAVY - LIGHT) * mass, shape)
    return np.stack([heavy[0], light[0]], axis=1), np.stack([light[1], heavy[1]], axis=1)


def smoothing(sample: Sample, stream: int, wrong: np.ndarray, right: np.ndarray, mass: float) -> np.ndarray:
    """What imagined patients, with the features [features, cells], add to the sums of each draw."""
    as_wrong, as_right = imagined(sample, stream, wrong.shape[1], mass)
    return np.tensordot(np.hstack([wrong, right]), np.vstack([as_wrong, as_right]), 1)


def limits(draws: np.ndarray, tail: float = TAIL) -> tuple[np.ndarray, np.ndarray]:
    """Percentile limits along the last axis, spanning the versions on the axis before it."""
    ordered = np.sort(draws, axis=-1)
    index = max(0, round(tail * (draws.shape[-1] + 1)) - 1)
    return ordered[..., index].min(axis=-1), ordered[..., -1 - index].max(axis=-1)


@dataclass(frozen=True, eq=False)
class Drawn:
    """A statistic and its draws [versions, draws]. `fewest` is the number of patients that limits it."""

    value: float
    draws: np.ndarray
    influence: np.ndarray | None
    sample: Sample
    fewest: int
    reason: str = ""

    @classmethod
    def undefined(cls, sample: Sample, reason: str) -> "Drawn":
        return cls(nan, np.full((1, 1), nan), None, sample, sample.n_patients, reason)

    @property
    def smoothed(self) -> bool:
        return len(self.draws) > 1

    @property
    def deviations(self) -> np.ndarray:
        return np.nan_to_num(self.draws[0] - self.draws[0].mean())

    def _quantile(self) -> tuple[float, float]:
        """The normal quantile at which to read the draws, and the degrees of freedom behind it.

        Without imagined patients, the draws are only as sure of their spread as the data are: a few
        patients with large errors leave few degrees of freedom (Satterthwaite).
        """
        if self.smoothed or self.influence is None:
            return Z, np.inf
        patients = max(self.sample.n_patients, 2)
        squares = self.influence**2
        unevenness = ((squares / squares.sum()) ** 2).sum() - 1 / patients if squares.any() else 0
        df = 1 / max(unevenness / 2, 1 / (patients - 1))
        return float(stdtrit(df, 1 - TAIL)) * sqrt((patients + 1) / (patients - 1)), df

    def estimate(self) -> Estimate:
        bare = Estimate(n=self.sample.n, n_patients=self.sample.n_patients)
        if not isfinite(self.value):
            return bare.noting(self.reason)
        method = "patient bootstrap" + ", Jeffreys smoothing" * self.smoothed
        bare = replace(bare, estimate=self.value, method=method)
        defined = np.isfinite(self.draws).all(axis=0)
        if not defined.all():
            bare = bare.noting(f"undefined in {np.sum(~defined)} of {defined.size} draws")
        if defined.mean() < 1 - TAIL:
            return bare
        draws = self.draws[:, defined]
        lower, upper = map(float, limits(draws, ndtr(-self._quantile()[0])))
        if upper - lower <= 1e-12 * abs(self.value):
            return bare.noting("every draw gives the same value, so there is no interval")
        se = float(draws.std() if self.influence is None else np.linalg.norm(self.influence))
        return replace(
            bare,
            se=se if se > 1e-9 * (upper - lower) else nan,
            lower=min(lower, self.value),
            upper=max(upper, self.value),
        ).resting_on(self.fewest)

    def tested(self) -> Estimate:
        """With the p-value against zero, scaled by the interval's arm on that side so that the two agree."""
        result, df = self.estimate(), self._quantile()[1]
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
            fits[name] = Drawn(value, formula(drawn), influence, sample, sample.n_patients, reason)
    return fits


def mean(values: ArrayLike, sample: Sample | None = None) -> Estimate:
    """The weighted mean over rows. Its p-value is against zero, for paired differences."""
    values = numbers(values, "values")
    sample, left_out = complete(sample, ~np.isnan(values))
    features = np.array([np.ones(sample.n), values[sample.rows]])
    fit = from_sums(features, {"mean": lambda sums: sums[1] / sums[0]}, sample, "no cases")["mean"]
    return fit.tested().noting(left_out)
