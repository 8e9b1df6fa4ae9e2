"""Reader studies in which both readers and cases are random: Obuchowski and Rockette, with Hillis' df.

A mean over readers varies for two reasons. Readers differ, which their spread shows. They also share the
cases, which adds the mean covariance between two readers' figures. That covariance comes from each patient's
pull on each figure, so readers need not have read the same cases.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, isfinite, nan, sqrt

import numpy as np
from scipy.special import stdtr, stdtrit

from .auroc import Auroc
from .catalogue import METRICS
from .estimate import HANDFUL, TAIL, Estimate, Fit
from .predictions import Binary, Continuous, Predictions
from .proportions import Share
from .sample import Sample

Arm = Mapping[str, Predictions]
"""Each reader's answers beside the truth, with NaN where they did not read."""
RARE_EVENTS = 5


@dataclass(frozen=True, eq=False)
class Figure:
    """One reader's figure. The covariance of two figures is `left` of one times `right` of the other.

    `used` marks the rows behind it, and `errors` holds each row's answer minus the truth.
    """

    value: float
    left: np.ndarray
    right: np.ndarray
    used: np.ndarray
    errors: np.ndarray

    def minus(self, other: "Figure") -> "Figure":
        return Figure(
            self.value - other.value,
            self.left - other.left,
            self.right - other.right,
            self.used | other.used,
            self.errors - other.errors,
        )

    def negated(self) -> "Figure":
        return replace(self, value=-self.value, left=-self.left, right=-self.right)


def reader_means(
    arm: Arm, sample: Sample, metrics: Sequence[str], jackknife: bool = True
) -> dict[str, Estimate]:
    """The mean over readers of each metric, with an interval for other readers on other patients."""
    figures, results = _figures(arm, sample, metrics, jackknife), {}
    for name in metrics:
        group = list(figures[name].values())
        estimate = _pooled([group], name, _classes(arm, name), sample, METRICS[name].bounds)
        results[name] = replace(estimate, p_value=nan).noting(_left_out(len(group), len(arm)))
    return results


def reader_differences(
    a: Arm, b: Arm, sample: Sample, metrics: Sequence[str], jackknife: bool = True
) -> dict[str, Estimate]:
    """A minus B, with the p-value of no difference.

    Readers are compared with themselves if at least two read in both arms, and the others are left out.
    Otherwise each arm has readers of its own.
    """
    first, second = (_figures(arm, sample, metrics, jackknife) for arm in (a, b))
    crossed, results = len(a.keys() & b.keys()) > 1 or a.keys() <= b.keys() or b.keys() <= a.keys(), {}
    for name in metrics:
        ours, theirs = first[name], second[name]
        if crossed:
            groups = [[ours[reader].minus(theirs[reader]) for reader in ours if reader in theirs]]
        else:
            groups = [
                [figure for reader, figure in ours.items() if reader not in b],
                [figure.negated() for reader, figure in theirs.items() if reader not in a],
            ]
        low, high = METRICS[name].bounds
        estimate = _pooled(groups, name, _classes(a, name), sample, (low - high, high - low))
        results[name] = estimate.noting(_left_out(sum(map(len, groups)), len(a.keys() | b.keys())))
    return results


def _left_out(used: int, readers: int) -> str:
    return f"{readers - used} of {readers} readers lack this figure and are left out" * (0 < used < readers)


def _classes(arm: Arm, metric: str) -> list[np.ndarray | bool]:
    """The kinds of row of which a metric needs many patients."""
    truths = [reader.truth for reader in arm.values()]
    return [np.any(np.equal(truths, c), axis=0) for c in (0, 1)] if metric == "auroc" and arm else [True]


def _figures(
    arm: Arm, sample: Sample, metrics: Sequence[str], jackknife: bool
) -> dict[str, dict[str, Figure]]:
    """By metric and reader; a figure that is undefined is absent."""
    figures: dict[str, dict[str, Figure]] = {name: {} for name in metrics}
    mixed = "auroc" in metrics and bool(arm) and _has_mixed_patients(_classes(arm, "auroc"), sample)
    for reader, answers in arm.items():
        own = sample.having(answers.present)
        fits = answers.fits(metrics, own, 0, paired=True) if own.n else {}
        for name in metrics:
            if name in fits and isfinite((fit := fits[name]).value):
                rows = fit.sample.rows  # type: ignore[attr-defined]
                pulls, shares = _pulls(fit, answers.truth)
                if jackknife and not (mixed and name == "auroc"):
                    left = right = _jackknife(pulls, shares)
                else:
                    left, right = _delong(pulls, shares)
                used = np.bincount(rows, minlength=len(answers.truth)) > 0
                errors = np.where(used, _answer(answers, name) - answers.truth, 0)
                figures[name][reader] = Figure(fit.value, left, right, used, errors)
    return figures


def _has_mixed_patients(classes: Sequence[np.ndarray | bool], sample: Sample) -> bool:
    negatives, positives = (sample.where(np.asarray(rows)).patient for rows in classes)
    return bool(np.isin(negatives, positives).any())


def _answer(answers: Predictions, metric: str) -> np.ndarray:
    if isinstance(answers, Continuous):
        return answers.value
    return np.asarray(answers.score if isinstance(answers, Binary) and metric == "auroc" else answers.call)


def _pulls(fit: Fit, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[classes, patients]: each patient's influence on a fit, and their share of the rows of that class."""
    sample: Sample = fit.sample  # type: ignore[attr-defined]
    if isinstance(fit, Auroc):
        pulls, members = fit.influence, np.array([truth[sample.rows] == c for c in (0, 1)], float)
    elif isinstance(fit, Share):
        pulls, members = (
            sample.influence((fit.hit[sample.rows] - fit.value) / sample.n)[None],
            np.ones((1, sample.n)),
        )
    else:
        pulls, members = fit.influence[None], np.ones((1, sample.n))  # type: ignore[attr-defined]
    counts = np.array([np.bincount(sample.patient, rows, pulls.shape[1]) for rows in members])
    return pulls, counts / counts.sum(axis=1, keepdims=True)


def _jackknife(pulls: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What leaving each patient out changes: exact for a mean and for AUROC, and to first order for kappa."""
    changes = np.divide(pulls, 1 - shares, out=np.zeros_like(pulls), where=shares < 1).sum(axis=0)
    members = np.flatnonzero(shares.any(axis=0))
    changes[members] -= changes[members].mean()
    return changes * sqrt(1 - 1 / len(members))


def _delong(pulls: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """DeLong's covariance, with Obuchowski's (1997) term for patients who have cases of both classes."""
    patients, everyone = (shares > 0).sum(axis=1, keepdims=True), shares.any(axis=0).sum()
    own = pulls * np.sqrt(patients / (patients - 1).clip(1))
    shared = pulls * sqrt(everyone / max(everyone - 1, 1)) * (len(pulls) == 2)
    return np.concatenate([own, shared], axis=None), np.concatenate([own, shared[::-1]], axis=None)


def _variance(groups: Sequence[Sequence[Figure]]) -> tuple[float, float]:
    """The variance of the sum of the groups' means, and its degrees of freedom."""
    spreads = np.array([np.var([f.value for f in group], ddof=1) / len(group) for group in groups])
    lefts, rights = (
        [np.mean([getattr(f, side) for f in g], axis=0) for g in groups] for side in ("left", "right")
    )
    shared = float(np.sum(lefts, axis=0) @ np.sum(rights, axis=0))
    for group, left, right in zip(groups, lefts, rights, strict=True):
        # The spread already holds the part of the cases' noise that readers do not share.
        shared -= (np.mean([f.left @ f.right for f in group]) - left @ right) / (len(group) - 1)
    variance = float(spreads.sum()) + max(shared, 0)
    unsure = sum(spread**2 / (len(group) - 1) for spread, group in zip(spreads, groups, strict=True))
    return variance, float(variance**2 / unsure) if unsure > 1e-12 * variance**2 else inf


def _pooled(
    groups: Sequence[Sequence[Figure]],
    metric: str,
    classes: Sequence[np.ndarray | bool],
    sample: Sample,
    bounds: tuple[float, float],
) -> Estimate:
    if not all(groups):
        return Estimate(note="undefined for every reader, as when only one class was read")
    figures = [figure for group in groups for figure in group]
    used = sample.where(np.any([figure.used for figure in figures], axis=0))
    value = float(sum(np.mean([figure.value for figure in group]) for group in groups))
    result = Estimate(value, n=used.n, n_patients=used.n_patients)
    if min(map(len, groups)) < 2:
        return result.noting("one reader says nothing about other readers")
    variance, df = _variance(groups)
    se = sqrt(variance) if variance > 1e-24 else 0.0
    arm = se * float(stdtrit(df, 1 - TAIL))
    p = float(2 * stdtr(df, -abs(value) / se)) if se else nan
    fewest = min(used.where(np.broadcast_to(rows, figures[0].used.shape)).n_patients for rows in classes)
    events = used.where(np.any([figure.errors != 0 for figure in figures], axis=0)).n_patients
    method = f"Obuchowski-Rockette, {len(figures)} random readers, Hillis' df {df:.1f}"
    if isfinite(bounds[1] - bounds[0]) and fewest > HANDFUL and (events < RARE_EVENTS or not se):
        # So few events cannot show a kind of patient on whom all readers would err, or all would change.
        unseen = (1 - TAIL ** (1 / fewest)) / (2 if metric == "auroc" else 1)
        if unseen > arm:
            arm, p, method = unseen, nan, "exact limit for no events"
    if not arm:
        return result.noting("nothing varies, so there is no interval")
    lower, upper = max(value - arm, bounds[0]), min(value + arm, bounds[1])
    result = replace(result, se=se or nan, lower=lower, upper=upper, p_value=p, method=method)
    # A handful of patients gets no interval, and so no verdict, but keeps its p-value.
    return replace(result.resting_on(fewest), p_value=p)
