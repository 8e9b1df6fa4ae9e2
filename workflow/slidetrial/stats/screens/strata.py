"""Search for groups in which a model errs more, and confirm them on patients that the search did not use.

The patients are split at random into halves. Each half nominates groups and decides how to share out half of
the error rate among them; the other half tests them. As the shares come from other patients, this is a
weighted Bonferroni correction, and the chance of confirming any false group stays under ALPHA however
many were searched.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np
from scipy.special import gammaln, rel_entr

from ..estimate import HANDFUL, Estimate, Z
from ..proportions import Share
from ..sample import Sample
from .levels import rank_shares

ALPHA = 0.05
NOMINEES = 10
CONSIDERED = 200
MOST_PAIRED = 300
ENOUGH_EVIDENCE = 3.0
"""Nominees with more log odds than this get equal shares, so that one glaring group hides no other."""
NEAR_MISSES = 0.6
LARGE_SHARE = 0.1


@dataclass(frozen=True)
class Outcome:
    """One kind of error. `wrong` is 1 or 0, and NaN where it does not apply.

    `badness`, such as a positive's negated score, lets the search count near misses too. Only errors confirm.
    """

    name: str
    wrong: np.ndarray
    badness: np.ndarray | None = None


@dataclass(frozen=True)
class Stratum:
    """A nominee: one or two of the groups searched, with its error rate in the half that did not pick it."""

    outcome: str
    groups: tuple[int, ...]
    inside: Estimate
    outside: Estimate
    p_value: float
    """One-sided, and adjusted for the whole search."""

    @property
    def gap(self) -> float:
        return self.inside.estimate - self.outside.estimate


@dataclass(frozen=True)
class _Nominee:
    evidence: float
    outcome: Outcome
    groups: tuple[int, ...]


def hidden_strata(
    groups: np.ndarray, column: np.ndarray, outcomes: Sequence[Outcome], sample: Sample
) -> list[Stratum]:
    """`groups` is [groups, rows] of flags, and `column` numbers the column that each group comes from.

    Groups are searched alone, and in pairs from different columns. The surest nominee comes first.
    """
    half = sample.generator(3).permutation(sample.patient.max() + 1)[sample.patient] % 2 == 1
    strata = []
    for searched in (half, ~half):
        found = [n for outcome in outcomes for n in _nominate(groups, column, outcome, searched, sample)]
        nominees = sorted(found, key=lambda nominee: -nominee.evidence)[:NOMINEES]
        odds = np.exp([min(nominee.evidence, ENOUGH_EVIDENCE) for nominee in nominees])
        for nominee, own in zip(nominees, odds, strict=True):
            strata += _confirm(nominee, groups, sample.where(~searched), own / odds.sum() / 2)
    return sorted(strata, key=lambda stratum: stratum.p_value)


def largest_gap(groups: np.ndarray, outcome: Outcome, sample: Sample) -> float:
    """The highest upper limit of a group's excess of errors, among groups that hold a tenth of the patients.

    Limits are Agresti and Caffo's, with each patient counted once. NaN if no group is that large.
    """
    rows, weights = _weighed(outcome, np.ones(sample.n, bool), sample)
    features = np.array([weights, weights * outcome.wrong[rows]], float)
    inside = _sums(groups[:, rows], features)
    sizes, errors = np.stack([inside, features.sum(axis=1)[:, None] - inside], axis=1)
    large = (sizes[0] >= LARGE_SHARE * weights.sum()) & (sizes[1] >= 1)
    if not large.any():
        return np.nan
    rates = (errors + 1) / (sizes + 2)
    upper = rates[0] - rates[1] + Z * np.sqrt((rates * (1 - rates) / (sizes + 2)).sum(axis=0))
    return float(upper[large].max())


def members_of(picked: tuple[int, ...], groups: np.ndarray) -> np.ndarray:
    """The rows in one group, or in both of a pair."""
    return groups[picked[0]] & groups[picked[-1]]


def repeats(later: np.ndarray, earlier: np.ndarray) -> bool:
    """Whether a group lies inside an earlier one, or is mostly the same."""
    shared = np.count_nonzero(later & earlier)
    return bool(shared > 0.9 * np.count_nonzero(later) or shared > 0.6 * np.count_nonzero(later | earlier))


def _weighed(outcome: Outcome, among: np.ndarray, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The rows at risk of this error, with weights that add up to 1 for each patient."""
    rows = np.flatnonzero(among & ~np.isnan(outcome.wrong))
    patient = sample.patient[rows]
    return rows, (1 / np.bincount(patient)[patient]).astype(np.float32)


def _sums(flags: np.ndarray, features: np.ndarray) -> np.ndarray:
    """[features, groups], one group at a time, so that the flags stay a byte each."""
    return np.array([features @ members for members in flags]).T


def _nominate(
    groups: np.ndarray, column: np.ndarray, outcome: Outcome, searched: np.ndarray, sample: Sample
) -> list[_Nominee]:
    """Evidence is a log likelihood ratio plus a log prior: the same for each column, and for each pair."""
    rows, weights = _weighed(outcome, searched, sample)
    wrong = outcome.wrong[rows]
    if not 0 < wrong.sum() < len(wrong):
        return []
    losses = [wrong]
    if outcome.badness is not None:
        nearness = 1 + (rank_shares(outcome.badness[rows]) - 1 + wrong.mean()) / NEAR_MISSES
        losses.append(np.maximum(wrong, nearness.clip(0, 1)))
    flags = groups[:, rows]
    prior = -np.log(np.bincount(column)[column] * (column.max() + 1.0))
    features = (weights * np.array([np.ones(len(rows)), *losses])).astype(np.float32)
    alone = _evidence(_sums(flags, features), losses, weights)
    paired = np.argsort(-alone, kind="stable")[:MOST_PAIRED]
    matrix = flags[paired].astype(np.float32)
    first, second = np.nonzero(column[paired, None] < column[paired])
    sums = np.array([((matrix * feature) @ matrix.T)[first, second] for feature in features])
    first, second = paired[first], paired[second]
    together = _evidence(sums, losses, weights) + prior[first] + prior[second] + log(2)
    evidence = np.concatenate([alone + prior, together])
    nominees: list[_Nominee] = []
    taken: list[np.ndarray] = []
    for index in np.argsort(-evidence, kind="stable")[:CONSIDERED].tolist():
        if len(nominees) == NOMINEES or np.isinf(evidence[index]):
            break
        pair = index - len(alone)
        picked = (index,) if pair < 0 else (int(first[pair]), int(second[pair]))
        members = members_of(picked, flags)
        if not any(repeats(members, earlier) for earlier in taken):
            nominees.append(_Nominee(float(evidence[index]), outcome, picked))
            taken.append(members)
    return nominees


def _evidence(sums: np.ndarray, losses: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """From [size and each loss, groups]: the best of the losses' likelihood ratios for "worse inside"."""
    total, size = float(weights.sum(dtype=float)), sums[0].astype(float)
    usable = (size >= HANDFUL) & (total - size >= HANDFUL)
    size, best = size[usable], np.full(usable.sum(), -np.inf)
    for loss, lost in zip(losses, sums[1:, usable], strict=True):
        mean = float(weights @ loss) / total
        inside, outside = (lost / size).clip(0, 1), ((mean * total - lost) / (total - size)).clip(0, 1)
        ratio = sum(
            count * (rel_entr(rate, mean) + rel_entr(1 - rate, 1 - mean))
            for count, rate in ((size, inside), (total - size, outside))
        )
        # A graded loss varies less than a binary one with the same mean, so its ratio is scaled up.
        dispersion = float(weights @ (loss - mean) ** 2) / total / (mean * (1 - mean))
        best = np.maximum(best, np.where(inside > outside, ratio / dispersion, -np.inf))
    evidence = np.full(len(usable), -np.inf)
    evidence[usable] = best
    return evidence


def _confirm(nominee: _Nominee, groups: np.ndarray, unused: Sample, share: float) -> list[Stratum]:
    members, wrong = members_of(nominee.groups, groups), nominee.outcome.wrong
    inside, outside = (Share(wrong, unused.where(side & ~np.isnan(wrong))) for side in (members, ~members))
    if min(inside.sample.n_patients, outside.sample.n_patients) < HANDFUL:
        return []
    p_value = min(1.0, _mid_p(inside, outside) / share)
    return [Stratum(nominee.outcome.name, nominee.groups, inside.estimate(), outside.estimate(), p_value)]


def _mid_p(inside: Share, outside: Share) -> float:
    """Fisher's one-sided mid-p, on the effective sample sizes."""
    size, rest = round(inside.size), round(outside.size)
    observed = round(inside.value * size)
    errors = observed + round(outside.value * rest)
    counts = np.arange(max(0, errors - rest), min(size, errors) + 1)
    logs = -gammaln(np.array([counts, size - counts, errors - counts, rest - errors + counts]) + 1).sum(
        axis=0
    )
    chances = np.exp(logs - logs.max())
    return float(chances @ (np.sign(counts - observed) + 1) / 2 / chances.sum())
