"""A model's metrics, the differences between two models, and the differences between subgroups."""

from collections.abc import Iterable
from math import isfinite

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from .arrays import same_length
from .catalogue import METRICS, chosen
from .estimate import Estimate, Fit, Z
from .predictions import Predictions
from .sample import Sample, complete

MOST_GROUPS = 200


def evaluate(
    predictions: Predictions, sample: Sample | None = None, metrics: Iterable[str] | None = None
) -> dict[str, Estimate]:
    """Each metric with its 95% interval; by default all that the predictions allow.

    Rows that lack the truth or an output are left out, and the notes count them.
    """
    names = chosen(metrics, predictions.offered)
    sample, left_out = complete(sample, predictions.present)
    if not sample.n:
        return dict.fromkeys(names, Estimate(note=left_out or "no cases"))
    fits = predictions.fits(names, sample, 0, paired=False)
    return {name: fits[name].estimate().noting(left_out) for name in names}


def compare(
    a: Predictions, b: Predictions, sample: Sample | None = None, metrics: Iterable[str] | None = None
) -> dict[str, Estimate]:
    """A minus B on the rows that both have and on the same draws, with the p-value of no difference."""
    same_length(a=a.truth, b=b.truth)
    both = a.present & b.present
    if type(a) is not type(b) or (a.truth != b.truth)[both].any():
        raise ValueError("A comparison needs two predictions of one kind, with the same truth in each row.")
    if any(getattr(a, setting, None) != getattr(b, setting, None) for setting in ("classes", "recall")):
        raise ValueError("A comparison needs two predictions with the same classes and the same recall.")
    names = chosen(metrics, [name for name in a.offered if name in b.offered])
    sample, left_out = complete(sample, both)
    if not sample.n:
        return dict.fromkeys(names, Estimate(note=left_out or "no cases"))
    first, second = a.fits(names, sample, 0, paired=True), b.fits(names, sample, 1, paired=True)
    return {name: first[name].minus(second[name]).noting(left_out) for name in names}


def heterogeneity(
    predictions: Predictions,
    groups: ArrayLike,
    sample: Sample | None = None,
    metrics: Iterable[str] | None = None,
) -> dict[str, Estimate]:
    """For each metric, the p-value that it is the same in all groups; the estimate is the chi-square.

    `groups` has a label for each row; rows without one are left out. Each group's distance from a common
    value is measured in the arm of its own interval, so a group without errors stays uncertain, and
    patients with slides in several groups enter through the correlation of the estimates.
    """
    names = chosen(metrics, predictions.offered)
    codes = pd.factorize(pd.Series(groups), sort=True)[0]
    same_length(predictions=predictions.truth, groups=codes)
    sample = complete(sample, predictions.present)[0].where(codes >= 0)
    found = np.unique(codes[sample.rows])
    if len(found) > MOST_GROUPS:
        raise ValueError(
            f"{len(found)} groups are too many to compare. Merge them into {MOST_GROUPS} or fewer."
        )
    parts: dict[str, list[tuple[Estimate, np.ndarray]]] = {name: [] for name in names}
    for stream, code in enumerate(found):
        fits: dict[str, Fit] = predictions.fits(names, sample.where(codes == code), stream, paired=False)
        for name in names:
            if (estimate := fits[name].estimate()).lower < estimate.upper:
                parts[name].append((estimate, fits[name].deviations.astype(np.float32)))
    results = {}
    for name, usable in parts.items():
        if len(usable) < 2:
            results[name] = Estimate(note="fewer than two groups have an interval")
            continue
        statistic, df = _least_chi_square(usable, METRICS[name].bounds), len(usable) - 1
        left_out = len(found) - len(usable)
        results[name] = Estimate(
            statistic,
            p_value=float(chdtrc(df, statistic)),
            n=sum(estimate.n for estimate, _ in usable),
            n_patients=min(sample.n_patients, sum(estimate.n_patients for estimate, _ in usable)),
            method=f"chi-square on {df} df, from the groups' intervals",
            note=f"{left_out} of {len(found)} groups have no interval and are left out" if left_out else "",
        )
    return results


def _least_chi_square(groups: list[tuple[Estimate, np.ndarray]], bounds: tuple[float, float]) -> float:
    """The smallest chi-square that any common value leaves. Bounded metrics go on the arcsine scale."""
    points = np.array([(estimate.lower, estimate.estimate, estimate.upper) for estimate, _ in groups]).T
    if isfinite(bounds[1] - bounds[0]):
        points = np.arcsin(np.sqrt(((points - bounds[0]) / (bounds[1] - bounds[0])).clip(0, 1)))
    elif bounds[0] == 0:
        points = np.sqrt(points)
    lower, value, upper = points
    correlation = np.zeros((len(groups), len(groups)))
    if len({len(deviations) for _, deviations in groups}) == 1:
        unit = np.array([deviations / (np.linalg.norm(deviations) or 1) for _, deviations in groups])
        correlation += 0.95 * unit @ unit.T  # short of 1, so that groups which always agree can be inverted
    np.fill_diagonal(correlation, 1)
    precision = np.linalg.inv(correlation)
    low, high = value.min(), value.max()
    for _ in range(3):
        common = np.linspace(low, high, 201)[:, None]
        z = Z * (common - value) / np.where(common > value, upper - value, value - lower).clip(1e-100)
        chi_square = (z @ precision * z).sum(axis=1)
        best = int(chi_square.argmin())
        low, high = common[max(best - 1, 0), 0], common[min(best + 1, 200), 0]
    return float(chi_square[best])
