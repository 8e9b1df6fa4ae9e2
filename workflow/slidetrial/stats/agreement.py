"""Agreement within a panel and between two readings. Missing reads and unequal panels are normal."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import sqrt

import numpy as np
from numpy.typing import ArrayLike

from . import icc
from .arrays import same_length
from .bootstrap import PANEL_MASS, Drawn, from_sums, smoothing
from .catalogue import METRICS, chosen
from .confusion import distances
from .estimate import Estimate
from .evaluation import evaluate
from .predictions import Continuous, Graded
from .sample import Sample, complete
from .scale import Scale

_POWERS = {
    "raw_agreement": 0,
    "fleiss_kappa": 0,
    "gwet_ac1": 0,
    "gwet_ac2_linear": 1,
    "gwet_ac2_quadratic": 2,
}
_PANEL = (*_POWERS, "krippendorff_alpha", *icc.NAMES)
_PAIR = (
    *("raw_agreement", "within_one", "kappa", "kappa_linear", "kappa_quadratic"),
    *("ccc", "bias", "loa_lower", "loa_upper", "mae", "rmse"),
)
_ONE_LABEL = "every read is the same, so chance explains all agreement"


def panel_agreement(
    reads: ArrayLike,
    scale: Scale,
    sample: Sample | None = None,
    metrics: Iterable[str] | None = None,
    random_raters: bool = True,
) -> dict[str, Estimate]:
    """Agreement among the columns of `reads` [items, raters], where NaN is a missing read.

    With three or more `random_raters`, the intervals of absolute-agreement ICCs hold for raters like these,
    not these alone. Turn it off where the columns are one rater's repeats, or a fixed set of scanners.
    """
    reads = scale.reads(reads)
    names = chosen(metrics, [name for name in _PANEL if scale.kind in METRICS[name].kinds])
    count = (~np.isnan(reads)).sum(axis=1)
    sample = complete(sample, count > 0)[0]
    paired = sample.where(count > 1)
    if not paired.n:
        return dict.fromkeys(names, Estimate(note=sample.unmet or "no item was read twice"))
    results: dict[str, Estimate] = {}
    if wanted := [name for name in names if name in _POWERS]:
        results |= _coefficients(scale.votes(reads[sample.rows]), wanted, sample)
    if "krippendorff_alpha" in names:
        results["krippendorff_alpha"] = _alpha(reads[paired.rows], scale, paired).estimate()
    if wanted := [name for name in names if name in icc.NAMES]:
        results |= icc.icc_estimates(reads[sample.rows], scale, wanted, sample, random_raters)
    return {name: results[name] for name in names}


def _coefficients(votes: np.ndarray, names: Sequence[str], sample: Sample) -> dict[str, Estimate]:
    """Fleiss' kappa and Gwet's coefficients, as Gwet (2014) has them for any number of reads an item.

    The sums are the items read twice or more, the share of their pairs that disagree (under three kinds
    of weight), and the share of each class over all items.
    """
    classes, count = len(votes), votes.sum(axis=0)
    apart = np.array([distances(classes, power) for power in range(3)])
    pairs = (count * (count - 1)).clip(1)
    features = np.vstack([count > 1, ((apart @ votes) * votes).sum(axis=1) / pairs, votes / count])
    # An imagined patient is read at random, or else unanimously.
    shares = np.full(classes, 1 / classes)
    at_random = apart.mean(axis=(1, 2)) / apart[0].mean() * 2 / count[count > 1].mean()
    wrong, right = (sample.patient_weight() * np.r_[1, d, shares][:, None] for d in (at_random, np.zeros(3)))

    def coefficient(name: str, sums: np.ndarray, pairable: np.ndarray) -> np.ndarray:
        power, shares = _POWERS[name], sums[4:] / sums[4:].sum(axis=0)
        spread = (np.tensordot(apart[0], shares, 1) * shares).sum(axis=0)
        farthest = (classes - 1) ** power
        if name == "raw_agreement":
            return (sums[0] - sums[1]) / sums[0]
        chance = spread
        if name != "fleiss_kappa":
            chance = 1 - (1 - apart[power] / farthest).sum() / (classes * (classes - 1)) * spread
        return (sums[0] - sums[1 + power] / farthest / chance) / pairable

    formulas = {name: lambda s, name=name: coefficient(name, s, s[0]) for name in names}
    # Gwet's standard error holds the share of pairable items fixed. The intervals need no such step.
    pairable = features[0] @ sample.weights / sample.n
    formulas |= {
        f"se {n}": lambda s, name=n: coefficient(name, s, pairable * s[4:].sum(axis=0)) for n in names
    }
    fits = from_sums(features, formulas, sample, _ONE_LABEL, smoothing(sample, 0, wrong, right, PANEL_MASS))
    results, patients = {}, sample.n_patients
    for name in names:
        influence = np.asarray(fits[f"se {name}"].influence) * sqrt(patients / max(patients - 1, 1))
        fit = replace(fits[name], influence=influence, fewest=sample.patients_among(count > 1))
        results[name] = fit.estimate()
    return results


def _alpha(reads: np.ndarray, scale: Scale, sample: Sample) -> Drawn:
    """Krippendorff's alpha of items read twice or more.

    Each read is a point: a corner of its own for a nominal class, its number on an interval scale, and its
    mid-rank among all reads on an ordinal one. Disagreement is the squared distance between points.
    """
    count = (~np.isnan(reads)).sum(axis=1)
    if scale.kind == "continuous":
        centred = reads - np.nanmedian(reads)
        total, squares = np.nansum(centred, axis=1)[None], np.nansum(centred**2, axis=1)
        within = np.nansum((centred - total.T / count[:, None]) ** 2, axis=1) * count / (count - 1)
        added = None
    else:
        votes = scale.votes(reads)
        frequency = votes @ sample.weights
        midranks = (frequency.cumsum() - frequency / 2) / frequency.sum()
        points = (
            midranks[None] - midranks[frequency.argmax()] if scale.kind == "ordinal" else np.eye(len(votes))
        )
        apart = ((points[:, :, None] - points[:, None]) ** 2).sum(axis=0) / 2
        total, squares = points @ votes, (points**2).sum(axis=0) @ votes
        within = ((apart @ votes) * votes).sum(axis=0) / (count - 1)
        typical = count.mean() * np.r_[1, 0, (points**2).sum(axis=0).mean(), points.mean(axis=1)][:, None]
        dissent = np.eye(len(typical))[:, [1]] * 2 * apart.mean() / (1 - 1 / len(votes))
        size = sample.patient_weight()
        added = smoothing(sample, 0, size * (typical + dissent), size * typical, PANEL_MASS)
    if np.nanmin(reads) == np.nanmax(reads):
        return Drawn.undefined(sample, _ONE_LABEL)
    values = count.sum()

    def alpha(s: np.ndarray) -> np.ndarray:
        return 1 - s[1] / (s[2] - (s[3:] ** 2).sum(axis=0) / s[0]) * (values - 1) / values

    return from_sums(np.vstack([count, within, squares, total]), {"": alpha}, sample, _ONE_LABEL, added)[""]


def pair_agreement(
    a: ArrayLike,
    b: ArrayLike,
    scale: Scale,
    sample: Sample | None = None,
    metrics: Iterable[str] | None = None,
) -> dict[str, Estimate]:
    """Agreement of two raters, or of one rater's two reads, on the items that both read.

    Differences (`bias`, the limits of agreement) are `a` minus `b`.
    """
    a, b = scale.checked(a, "a"), scale.checked(b, "b")
    same_length(a=a, b=b)
    offered = [name for name in _PAIR if scale.kind in METRICS[name].kinds]
    names = chosen(metrics, offered + ["icc"] * (scale.kind == "continuous"))
    pair = Continuous(b, a) if scale.kind == "continuous" else Graded(b, a, scale.classes, ordered=True)
    sample = complete(sample, pair.present)[0]
    if not sample.n:
        return dict.fromkeys(names, Estimate(note=sample.unmet or "no item has both reads"))
    results = evaluate(pair, sample, ["accuracy" if name == "raw_agreement" else name for name in names])
    return {name: results["accuracy" if name == "raw_agreement" else name] for name in names}
