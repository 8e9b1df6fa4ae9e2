"""Variance components of replicates, by the nested analysis of variance of CLSI EP05."""

from collections.abc import Mapping
from dataclasses import replace
from math import sqrt

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtri

from .arrays import numbers, same_length
from .bootstrap import from_sums
from .estimate import HANDFUL, TAIL, Estimate
from .sample import Sample

TOTAL = "total"


def precision(
    values: ArrayLike,
    factors: Mapping[str, ArrayLike],
    items: ArrayLike,
    patients: ArrayLike,
    draws: int = 2000,
    seed: int = 0,
) -> dict[str, Estimate]:
    """The standard deviation that each factor adds to repeated measurements of an item, and their `total`.

    Factors are nested in the order given, outermost first; the last names the single measurements. One that
    never varies within the one before it is left out, and is then part of that one. Designs may be
    unbalanced. Sums of squares are pooled over items, and a negative variance is reported as 0.

    Intervals resample patients, since scores scatter far more on some slides than on others. With a
    handful they are EP05's own: chi-square on Satterthwaite's degrees of freedom, for normal errors.
    """
    values = numbers(values, "values")
    item, patient = (pd.factorize(pd.Series(ids), sort=True)[0] for ids in (items, patients))
    same_length(values=values, items=item, patients=patient)
    if np.isnan(values).any():
        raise ValueError("Leave out the measurements that have no value.")
    replicated = np.bincount(item)[item] > 1
    if not replicated.any():
        return {}
    levels = {"": np.unique(item[replicated], return_inverse=True)[1]}
    for name, labels in factors.items():
        outer, codes = list(levels.values())[-1], pd.factorize(np.asarray(labels)[replicated])[0]
        groups = np.unique(outer * (codes.max() + 1) + codes, return_inverse=True)[1]
        if groups.max() > outer.max():
            levels[name] = groups
    names = list(levels)[1:]
    squares, expected = _sums_of_squares(values[replicated], list(levels.values()))
    sample = Sample(patient[replicated][np.unique(levels[""], return_index=True)[1]], draws, seed)
    found = _chi_square(squares.sum(axis=-1), expected.sum(axis=-1))
    if sample.n_patients > HANDFUL:
        found = [_resampled(squares, expected, sample, n, point) for n, point in enumerate(found)]
    sized = (replace(e, n=int(replicated.sum()), n_patients=sample.n_patients) for e in found)
    return dict(zip([*names, TOTAL], sized, strict=True))


def _sums_of_squares(values: np.ndarray, levels: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Per item: each factor's sum of squares, and [factor, variance] what each variance adds to its mean."""
    item, k = levels[0], len(levels) - 1
    # About each item's first value, so that identical replicates give exactly zero.
    values = values - values[np.unique(item, return_index=True)[1]][item]
    size = [np.bincount(groups)[groups] for groups in levels]
    means = [np.bincount(groups, values)[groups] / n for groups, n in zip(levels, size, strict=True)]
    squares = np.array([np.bincount(item, (means[i + 1] - means[i]) ** 2) for i in range(k)])
    expected = np.zeros((k, k, item.max() + 1))
    for i, j in zip(*np.triu_indices(k), strict=True):
        expected[i, j] = np.bincount(item, size[j + 1] / size[i + 1] - size[j + 1] / size[i])
    return squares, expected


def _variances(squares: np.ndarray, expected: np.ndarray) -> list[np.ndarray]:
    """Solve from the innermost factor outwards. The last entry is the total."""
    solved: dict[int, np.ndarray] = {}
    for i in reversed(range(len(squares))):
        solved[i] = (squares[i] - sum(expected[i, j] * v for j, v in solved.items())) / expected[i, i]
    parts = [solved[i] * (solved[i].real > 0) for i in range(len(squares))]
    return [*parts, np.sum(parts, axis=0)]


def _chi_square(squares: np.ndarray, expected: np.ndarray) -> list[Estimate]:
    variances = np.array(_variances(squares, expected))
    # Each variance is a sum of multiples of the sums of squares, whose own degrees of freedom are `df`.
    terms, df = np.linalg.inv(expected) * (expected @ variances[:-1]), expected[:, -1]
    found = []
    for variance, own in zip(variances, [*terms, terms.sum(axis=0)], strict=True):
        if not variance:
            found.append(Estimate(0.0, method="analysis of variance", note="no variance is left for it"))
            continue
        freedom = variance**2 / (own**2 / df).sum()
        method = f"analysis of variance; chi-square on {freedom:.4g} df"
        if freedom < 1:
            found.append(Estimate(sqrt(variance), method=method, note="too few replicates for an interval"))
            continue
        lower, upper = (sqrt(variance * freedom / chdtri(freedom, tail)) for tail in (TAIL, 1 - TAIL))
        note = "the interval assumes normal errors of one size, and independent slides"
        found.append(Estimate(sqrt(variance), lower=lower, upper=upper, method=method, note=note))
    return found


def _resampled(
    squares: np.ndarray, expected: np.ndarray, sample: Sample, index: int, point: Estimate
) -> Estimate:
    k = len(squares)

    def variance(sums: np.ndarray) -> np.ndarray:
        return _variances(sums[:k], sums[k:].reshape(k, k, *sums.shape[1:]))[index]

    features = np.vstack([squares, expected.reshape(k * k, -1)])
    drawn = from_sums(features, {"": variance}, sample, "")[""]
    # A factor may vary in only a few patients' slides, whatever the number of patients in all.
    fewest = sample.patients_among(expected[index, index] > 1e-9) if index < k else sample.n_patients
    if fewest <= HANDFUL or not point.estimate:
        return point
    fit = replace(drawn, fewest=fewest).estimate()
    method = f"analysis of variance; {fit.method}"
    return replace(
        fit,
        estimate=point.estimate,
        se=fit.se / 2 / point.estimate,
        lower=sqrt(fit.lower),
        upper=sqrt(fit.upper),
        method=method,
    )
