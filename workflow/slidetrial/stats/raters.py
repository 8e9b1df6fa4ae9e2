"""Each rater, and a model, against the rest of the panel."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import isfinite

import numpy as np
from numpy.typing import ArrayLike

from . import confusion, moments
from .arrays import same_length
from .bootstrap import Drawn, combined, from_sums, mean, smoothing
from .catalogue import Kind, chosen, model_metrics
from .confusion import confusion_fits, distances, one_hot
from .estimate import HANDFUL, Estimate
from .sample import Sample, complete
from .scale import Scale
from .votes import Method, consensus

HEADLINE: dict[Kind, str] = {
    "binary": "kappa",
    "multiclass": "kappa",
    "ordinal": "kappa_quadratic",
    "continuous": "ccc",
}
"""The measure of agreement that suits each scale."""


@dataclass(frozen=True)
class Standing:
    """Means over raters of the model's score, of the left-out rater's, and of model minus rater.

    `by_rater` holds the same for each column of the reads that took part.
    """

    model: Estimate
    raters: Estimate
    difference: Estimate
    by_rater: dict[int, "Standing"]


def _scored(
    reference: np.ndarray, values: np.ndarray, scale: Scale, names: Sequence[str], sample: Sample, stream: int
) -> dict[str, Drawn]:
    """Against a number, or the shares [classes, rows] of a class, for each of the sample's rows."""
    if scale.kind == "continuous":
        return moments.moment_fits(reference, values[sample.rows], names, sample)
    return confusion_fits(reference, values[sample.rows], names, sample, stream)


def _with_company(reads: np.ndarray, sample: Sample) -> list[Sample]:
    """For each rater, the items that they and someone else read."""
    seen = ~np.isnan(reads)
    return [sample.where(mask) for mask in seen.T & (seen.sum(axis=1) > 1)]


def against_raters(
    model: ArrayLike,
    reads: ArrayLike,
    scale: Scale,
    sample: Sample | None = None,
    metrics: Iterable[str] | None = None,
    method: Method | None = None,
) -> dict[str, Standing]:
    """Leave each rater out, and score that rater and the model against the same consensus of the rest.

    Both are scored on the items that the rater and someone else read. Where the rest are tied, each tied
    label counts with equal weight. Raters count equally, except those with a handful of patients or an
    undefined score, who only serve in the consensus. By default the one metric is the scale's `HEADLINE`.
    A Dawid-Skene consensus of fewer than three others is their majority.
    """
    model, reads = scale.checked(model, "model"), scale.reads(reads)
    same_length(model=model, reads=reads)
    formulas = moments.FORMULAS if scale.kind == "continuous" else confusion.FORMULAS
    offered = [name for name in model_metrics(scale.kind) if name in formulas]
    names = chosen([HEADLINE[scale.kind]] if metrics is None else metrics, offered)
    sample, left_out = complete(sample, ~np.isnan(model))
    sample = sample.having((~np.isnan(reads)).sum(axis=1) > 1)
    scores = {}
    for rater, own in enumerate(_with_company(reads, sample)):
        if own.n_patients > HANDFUL:
            others = np.delete(reads[own.rows], rater, axis=1)
            unidentified = method == "dawid_skene" and (~np.isnan(others)).any(axis=0).sum() < 3
            rest = consensus(others, scale, "majority" if unidentified else method)
            shares = rest.candidates.T / rest.candidates.sum(axis=1).clip(1)
            reference = rest.value if scale.kind == "continuous" else shares
            scores[rater] = (
                _scored(reference, model, scale, names, own, 0),
                _scored(reference, reads[:, rater], scale, names, own, 1 + rater),
            )
    pairs = {name: {r: (ours[name], theirs[name]) for r, (ours, theirs) in scores.items()} for name in names}
    return {name: _standing(pairs[name], reads.shape[1], sample, left_out) for name in names}


def _standing(pairs: dict[int, tuple[Drawn, Drawn]], raters: int, sample: Sample, note: str) -> Standing:
    reasons = [fit.reason for pair in pairs.values() for fit in pair if not isfinite(fit.value)]
    pairs = {rater: pair for rater, pair in pairs.items() if isfinite(pair[0].value + pair[1].value)}
    if not pairs:
        reason = reasons[0] if reasons else "no rater shares more than a handful of patients with the rest"
        nothing = Estimate(n=sample.n, n_patients=sample.n_patients, note=sample.unmet or reason)
        return Standing(nothing, nothing, nothing, {})
    equally, fewest = [1 / len(pairs)] * len(pairs), max(ours.fewest for ours, _ in pairs.values())
    model, panel = (
        replace(combined(side, equally, sample), fewest=fewest) for side in zip(*pairs.values(), strict=True)
    )
    scored = f"{len(pairs)} of {raters} raters could be scored" if len(pairs) < raters else ""
    model_mean, panel_mean, difference = (
        estimate.noting(scored).noting(note)
        for estimate in (model.estimate(), panel.estimate(), model.minus(panel))
    )
    by_rater = {r: Standing(a.estimate(), b.estimate(), a.minus(b), {}) for r, (a, b) in pairs.items()}
    return Standing(model_mean, panel_mean, difference, by_rater)


def rater_profile(reads: ArrayLike, scale: Scale, sample: Sample | None = None) -> list[dict[str, Estimate]]:
    """For each column of `reads`, how that rater stands to the others who read the same items.

    - `agreement_with_rest`: the scale's `HEADLINE` against the others' reads, each item counting once.
    - `tendency`: own read minus the others' mean; absent for unordered classes.
    - `agreement_gap`: the others' disagreement with each other minus this rater's with them, over the
      disagreement of chance. Below 0 is out of line. It needs items with three reads, and being paired by
      item it does not blame a rater for a hard batch.

    The p-values are against zero and not adjusted: pass them through `holm`.
    """
    reads = scale.reads(reads)
    count = (~np.isnan(reads)).sum(axis=1)
    sample, profiles = complete(sample, count > 0)[0], []
    for rater, own in enumerate(_with_company(reads, sample)):
        rest, name = np.delete(reads[own.rows], rater, axis=1), HEADLINE[scale.kind]
        rest_mean = np.nansum(rest, axis=1) / (count[own.rows] - 1)
        reference = rest_mean if scale.kind == "continuous" else scale.votes(rest) / (count[own.rows] - 1)
        profile = {
            "agreement_with_rest": _scored(reference, reads[:, rater], scale, [name], own, 0)[name].estimate()
        }
        if scale.kind == "continuous":
            higher = np.zeros(len(reads))
            higher[own.rows] = reads[own.rows, rater] - rest_mean
            profile["tendency"] = mean(higher, own)
        elif scale.kind != "multiclass":
            profile["tendency"] = _scored(reference, reads[:, rater], scale, ["bias"], own, 0)[
                "bias"
            ].tested()
        profile["agreement_gap"] = _gap(reads, rater, scale, own.where(count > 2)).tested()
        profiles.append(profile)
    return profiles


def _gap(reads: np.ndarray, rater: int, scale: Scale, sample: Sample) -> Drawn:
    if not sample.n:
        return Drawn.undefined(sample, "no item was read by this rater and two others")
    own, rest = reads[sample.rows, rater], np.delete(reads[sample.rows], rater, axis=1)
    others, added = (~np.isnan(rest)).sum(axis=1), None
    if scale.kind == "continuous":
        with_own = np.nanmean((rest - own[:, None]) ** 2, axis=1)
        among_rest = 2 * np.nanvar(rest, axis=1, ddof=1)
        centre = np.average(np.nanmean(reads[sample.rows], axis=1), weights=sample.weights)
        chance = 2 * np.nanmean((reads[sample.rows] - centre) ** 2, axis=1) @ sample.weights / sample.n
    else:
        apart = distances(scale.classes, 2 if scale.kind == "ordinal" else 0)
        votes, mine = scale.votes(rest), one_hot(own, scale.classes)
        with_own = ((apart @ votes) * mine).sum(axis=0) / others
        among_rest = ((apart @ votes) * votes).sum(axis=0) / (others * (others - 1))
        shares = (votes + mine) @ sample.weights / ((others + 1) @ sample.weights)
        chance = shares @ apart @ shares
        # In an imagined patient this rater dissents alone, or one of the others does.
        dissent = apart.mean() / (1 - 1 / scale.classes)
        wrong, right = (
            sample.patient_weight() * np.array([[1], [d]]) for d in (-dissent, dissent / others.mean())
        )
        added = smoothing(sample, 0, wrong, right, 1)
    features = np.array([np.ones(sample.n), among_rest - with_own])
    return from_sums(features, {"": lambda s: s[1] / s[0] / chance}, sample, "every read is the same", added)[
        ""
    ]
