"""Intraclass correlations from the variance of items, of raters and of what is left."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import nan

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .arrays import numbers
from .bootstrap import PANEL_MASS, from_sums, limits, smoothing
from .confusion import distances
from .estimate import TAIL, Estimate
from .sample import Sample
from .scale import Scale

_PINGOUIN = {
    "icc": "ICC(A,1)",
    "icc_average": "ICC(A,k)",
    "icc_consistency": "ICC(C,1)",
    "icc_consistency_average": "ICC(C,k)",
    "icc_oneway": "ICC(1,1)",
    "icc_oneway_average": "ICC(1,k)",
}
NAMES = tuple(_PINGOUIN)
MOST_CLASSICAL_ITEMS = 5000
"""Beyond this, `panel_agreement` does not add the classical F test, which then costs more than it says."""


@dataclass(frozen=True, eq=False)
class Components:
    """The three variances, and how far each rater reads above the others."""

    item: float
    rater: float
    error: float
    offsets: np.ndarray


def anova(reads: np.ndarray, weights: np.ndarray) -> Components:
    """Of a complete table, from the mean squares. As in Shrout and Fleiss, a component may be negative."""
    n, k = reads.shape
    means = reads.mean(axis=1)
    deviations = reads - means[:, None]
    offsets = weights @ deviations / n
    error = weights @ ((deviations - offsets) ** 2).sum(axis=1) / ((n - 1) * (k - 1))
    between = weights @ (means - weights @ means / n) ** 2 / (n - 1)
    return Components(between - error / k, offsets @ offsets / (k - 1) - error / n, error, offsets)


def reml(reads: np.ndarray, weights: np.ndarray) -> Components:
    """Of all reads, with crossed random items and raters.

    The items are absorbed in closed form, those with equally many reads together, so that one value of the
    likelihood costs a Cholesky factor of the size of the panel, whatever the number of items.
    """
    from scipy.optimize import minimize

    seen, y = ~np.isnan(reads), np.nan_to_num(reads)
    count, k = seen.sum(axis=1), reads.shape[1]
    # Cross-products of the columns [raters, intercept, read], over reads and over items' totals.
    plain = np.zeros((k + 2, k + 2))
    plain[:k, k], plain[:k, k + 1] = weights @ seen, weights @ y
    plain[k, k + 1] = plain[:k, k + 1].sum()
    total = weights @ count
    plain += plain.T + np.diag([*plain[:k, k], total, weights @ (y**2).sum(axis=1)])
    totals, sizes = np.column_stack([seen, count, y.sum(axis=1)]), np.unique(count)
    grouped = np.array([(totals[count == s].T * weights[count == s]) @ totals[count == s] for s in sizes])
    items, ridge = np.bincount(count, weights)[sizes], np.diag(np.r_[np.ones(k), 0, 0])

    def factor(logs: np.ndarray) -> np.ndarray:
        item, rater = np.exp(logs)
        scaling = np.r_[np.full(k, np.sqrt(rater)), 1, 1]
        absorbed = plain - np.tensordot(item / (1 + sizes * item), grouped, 1)
        return np.linalg.cholesky(absorbed * scaling * scaling[:, None] + ridge)

    def deviance(logs: np.ndarray) -> float:
        diagonal = np.log(factor(logs).diagonal())
        return items @ np.log1p(sizes * np.exp(logs[0])) + 2 * (
            diagonal[:-1].sum() + (total - 1) * diagonal[-1]
        )

    # Start from the best of a coarse grid: the likelihood is flat where a variance is near zero.
    start = min((np.array([a, b]) for a in (-3.0, 0.0, 3.0, 9.0) for b in (-6.0, -2.0, 2.0)), key=deviance)
    options = {"xatol": 1e-5, "fatol": 1e-7, "initial_simplex": start + np.eye(3, 2)}
    logs = minimize(deviance, start, method="Nelder-Mead", bounds=[(-20, 20)] * 2, options=options).x
    lower, (item, rater) = factor(logs), np.exp(logs)
    error = lower[-1, -1] ** 2 / (total - 1)
    offsets = np.linalg.solve(lower[:-1, :-1].T, lower[-1, :-1])[:k] * np.sqrt(rater)
    return Components(item * error, rater * error, error, offsets)


def _ratio(
    name: str, item: np.ndarray, rater: np.ndarray, error: np.ndarray, raters: int, panel: float
) -> np.ndarray:
    if "oneway" in name:
        item = item - rater / raters
    noise = error if "consistency" in name else error + rater
    whole = item + noise / (panel if name.endswith("average") else 1)
    return item / np.where(whole.real > 0, whole, np.nan)


def icc_estimates(
    reads: np.ndarray, scale: Scale, names: Sequence[str], sample: Sample, random_raters: bool
) -> dict[str, Estimate]:
    """The ICC forms of `reads` [the sample's rows, raters].

    The draws move the three variances as the moments of the reads move, raters' offsets removed. Where
    raters are random, their variance is drawn from its chi-square distribution (Tian and Cappelleri 2004),
    and the interval spans that and the one for these raters alone.
    """
    reads = reads[:, ~np.isnan(reads).all(axis=0)] - np.nanmedian(reads)
    (n, k), count = reads.shape, (~np.isnan(reads)).sum(axis=1)
    whole, bare = bool((count == k).all()), Estimate(n=n, n_patients=sample.n_patients)
    if not np.nanmax(np.abs(reads)):
        return dict.fromkeys(names, bare.noting("every read is the same"))
    if (count > 1).sum() < 2 or count.sum() < n + k:
        return dict.fromkeys(names, bare.noting("too few items were read twice to tell raters from error"))
    if whole:
        fit = anova(reads, sample.weights)
    elif (np.nanmax(reads, axis=1) == np.nanmin(reads, axis=1)).all():
        fit = Components(float(np.cov(np.nanmax(reads, axis=1), aweights=sample.weights)), 0, 0, np.zeros(k))
    else:
        fit = reml(reads, sample.weights)

    means = np.nanmean(reads - fit.offsets, axis=1)
    residuals = np.nan_to_num(reads - fit.offsets - means[:, None])
    within, drift = (residuals**2).sum(axis=1), 2 * residuals @ fit.offsets
    features = np.array([np.ones(n), means, means**2, count - 1, within, drift])
    panel, per_rater = n / (sample.weights @ (1 / count)), count.sum() / k

    def moments(s: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return s[2] / s[0] - (s[1] / s[0]) ** 2, s[4] / s[3], s[5] / s[3]

    between0, within0, drift0 = moments(features @ sample.weights)
    spread = fit.rater + fit.error / per_rater
    random = [name for name in names if name in ("icc", "icc_average") and random_raters and k > 2]
    luck = (k - 1) / sample.generator(2).chisquare(k - 1, sample.rescaling.shape[1])

    def formula(name: str, s: np.ndarray, others: bool = False) -> np.ndarray:
        between, within, drift = moments(s)
        error = within * (fit.error / within0 if within0 > 0 else 1)
        item = between * ((fit.item + fit.error / panel) / between0 if between0 > 0 else 1) - error / panel
        rater = spread * luck if others and s.ndim == 3 else spread + drift - drift0
        return _ratio(name, item, rater - error / per_rater, error, k, panel)

    added = None
    if scale.kind != "continuous":
        right = sample.patient_weight() * (features @ sample.weights / n * [1, 1, 1, 1, 0, 0])[:, None]
        one_dissent = distances(scale.classes, 2).mean() / (1 - 1 / scale.classes) * (1 - 1 / max(panel, 2))
        wrong = right + np.eye(6)[:, [4]] * sample.patient_weight() * one_dissent
        added = smoothing(sample, 0, wrong, right, PANEL_MASS)
    formulas = {name: partial(formula, name) for name in names}
    formulas |= {f"{name} of others": partial(formula, name, others=True) for name in random}
    fits = from_sums(features, formulas, sample, "the items do not differ", added)
    textbook = whole and not sample.is_weighted and 5 <= n == sample.n_patients <= MOST_CLASSICAL_ITEMS
    classical = classical_icc(reads) if textbook and scale.kind != "binary" and fit.error > 0 else {}
    results = {}
    for name in names:
        result = replace(fits[name], fewest=sample.patients_among(count > 1)).estimate()
        if result.method:
            method = "analysis of variance" if whole else f"REML on {count.sum()} reads"
            result = replace(
                result, method=f"{method}; {result.method}{', random raters' * (name in random)}"
            )
        if name in random and result.lower < result.upper:
            # Downwards the chi-square tail rules, and that needs no small-sample caution.
            lower, upper = limits(fits[f"{name} of others"].draws, TAIL, fits[name].tails()[1])
            result = replace(
                result, lower=min(result.lower, float(lower)), upper=max(result.upper, float(upper))
            )
        if name.endswith("average") and not whole:
            result = result.noting(f"for the mean of {panel:.1f} reads")
        if f := classical.get(name):
            result = replace(result, p_value=f.p_value)
            result = result.noting(f"the F interval, for normal reads, is {f.lower:.3f} to {f.upper:.3f}")
        results[name] = result
    return results


def classical_icc(reads: ArrayLike) -> dict[str, Estimate]:
    """Shrout and Fleiss' six forms with their F tests and intervals, by pingouin.

    They assume normal reads of independent items, and use only the items that every rater read.
    """
    import pingouin

    reads = numbers(reads, "reads", 2)
    kept = reads[~np.isnan(reads).any(axis=1)]
    n, k = kept.shape
    if n < 2 or k < 2 or n * k < 5 or not np.ptp(kept):
        return dict.fromkeys(NAMES, Estimate(n=n, n_patients=n, note="too few complete items that differ"))
    item, rater = np.indices(kept.shape).reshape(2, -1)
    long = pd.DataFrame({"item": item, "rater": rater, "read": kept.ravel()})
    rounding = dict(pingouin.options)
    try:
        pingouin.options.clear()
        pingouin.options["round"] = None
        with warnings.catch_warnings(action="ignore"):  # its use of pandas, and F ratios of perfect agreement
            table = pingouin.intraclass_corr(long, "item", "rater", "read").set_index("Type")
    finally:
        pingouin.options.update(rounding)
    note = f"{len(reads) - n} of {len(reads)} items lack a read and are left out" if n < len(reads) else ""
    results = {}
    for name, label in _PINGOUIN.items():
        value, (lower, upper), p = table.loc[label, ["ICC", "CI95", "pval"]]
        results[name] = Estimate(float(value), nan, float(lower), float(upper), float(p), n, n, "F", note)
    return results
