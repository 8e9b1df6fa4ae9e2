"""How many patients a claim needs for its criterion to pass, with one case for each patient.

The limits come from the code that judges a study, so a plan and a verdict cannot drift apart. The power of a
proportion is an exact binomial sum. That of an AUROC is simulated.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from math import ceil, sqrt

import numpy as np
from scipy.special import bdtr, betainc, logit, ndtri

from .auroc import auroc
from .proportions import share_limits
from .sample import Sample

PLANNED = ("sensitivity", "specificity", "auroc")
MOST_PATIENTS = 1_000_000
"""Of the class that limits a claim. One that needs more is out of reach."""
MOST_COUNTS = 200
TRIALS = 1000
MOST_SIMULATED = 150
"""Patients of the smaller class. A larger study is scaled from this size by the square-root law."""
MOST_RATIO = 30
"""More of the larger class than this, for each of the smaller, adds nothing worth simulating."""


class OutOfReachError(ValueError):
    """The expected value is too near the bound for any real study."""

    def __init__(self) -> None:
        super().__init__(f"It would take more than {MOST_PATIENTS:,} patients of a class.")


@dataclass(frozen=True)
class Claim:
    """That `metric` is at least `at_least`, for a model whose true value is `expected`."""

    metric: str
    at_least: float
    expected: float

    def __post_init__(self) -> None:
        if self.metric not in PLANNED:
            raise ValueError(f"A plan is for {', '.join(PLANNED)}, not for {self.metric}.")
        if not 0 < self.at_least < self.expected <= 1:
            raise ValueError(
                f"The expected value, {self.expected:g}, must be above the bound, {self.at_least:g}, "
                "and both must lie between 0 and 1."
            )


@dataclass(frozen=True)
class Shortfall:
    """The patients that a criterion needs if the true value is `expected`; 0 for a class that it ignores.

    `hopeless` says that the study as it is could not pass even without a single error.
    """

    hopeless: bool
    positives: int
    negatives: int
    expected: float


def enriched_size(claim: Claim, power: float, negatives_per_positive: float = 1.0) -> tuple[int, int]:
    """Positive and negative patients, where each class is collected to a quota.

    The power of a proportion rises in a sawtooth, so this is the size from which it stays high enough:
    collecting one patient more never takes the study below its stated power.
    """
    if claim.metric == "auroc":
        ratio = max(negatives_per_positive, 1 / negatives_per_positive)
        smaller = _auroc_size(claim, power, ratio, consecutive=False)
        sizes = smaller, ceil(round(smaller * ratio, 6))
        return sizes if negatives_per_positive >= 1 else sizes[::-1]
    size = ahead = _least(lambda n: share_power(claim, n) >= power)
    tooth = ceil(1 / min(claim.at_least, 1 - claim.at_least))
    while claim.expected < 1 and (ahead := ahead + 1) < size + min(size, 4 * tooth):
        if share_power(claim, ahead) < power:
            size = ahead + 1
    return (size, 0) if claim.metric == "sensitivity" else (0, size)


def sequential_size(claim: Claim, power: float, prevalence: float) -> int:
    """Consecutive patients, among whom the number of positives is left to chance."""
    if claim.metric == "auroc":
        share = min(prevalence, 1 - prevalence)
        return ceil(_auroc_size(claim, power, 1 / share - 1, consecutive=True) / share)
    share = prevalence if claim.metric == "sensitivity" else 1 - prevalence
    return _least(lambda n: _averaged_power(claim, n, share) >= power, ceil(MOST_PATIENTS / share))


def shortfall(
    metric: str,
    at_least: float,
    positives: int,
    negatives: int,
    expected: float | None = None,
    power: float = 0.8,
) -> Shortfall | None:
    """What a study with these patients lacks to show a criterion; None if it is large enough.

    Without an `expected` value far enough above the bound, the question is whether a faultless model passes.
    """
    if not 0 < at_least < 1:
        return None
    ratio = negatives / positives if positives and negatives else 1.0
    faultless = Claim(metric, at_least, 1.0)
    if metric == "auroc":
        hopeless = not _lower_limit(np.inf, positives, negatives, np.random.default_rng(0)) >= at_least
    else:
        hopeless = errors_allowed(at_least, positives if metric == "sensitivity" else negatives) < 0
    claims = [Claim(metric, at_least, expected)] if expected is not None and expected > at_least else []
    for claim in claims + [faultless] * hopeless:
        try:
            needed = enriched_size(claim, power, ratio)
        except OutOfReachError:
            continue
        lacking = hopeless or needed[0] > positives or needed[1] > negatives
        return Shortfall(hopeless, *needed, claim.expected) if lacking else None
    return Shortfall(True, MOST_PATIENTS, MOST_PATIENTS, 1.0) if hopeless else None


def share_power(claim: Claim, patients: int) -> float:
    """The chance that the lower 95% limit of a proportion reaches the bound."""
    errors = errors_allowed(claim.at_least, patients)
    return float(bdtr(errors, patients, 1 - claim.expected)) if errors >= 0 else 0.0


@cache
def errors_allowed(at_least: float, patients: int) -> int:
    """The most errors with which a proportion still passes; -1 if it cannot."""

    def fails(errors: int) -> bool:
        return share_limits(1 - errors / patients, patients)[0] < at_least

    return bisect_left(range(patients), True, key=fails) - 1


def _averaged_power(claim: Claim, patients: int, share: float) -> float:
    """Over the binomial size of the class. Of many sizes, the lowest of each run stands for it."""
    middle, reach = patients * share, 6 * sqrt(patients * share * (1 - share)) + 6
    counts = np.unique(
        np.linspace(max(0, middle - reach), min(patients, middle + reach), MOST_COUNTS).astype(int)
    )
    below = [betainc(patients - count + 1, count, 1 - share) if count else 0 for count in counts]
    return float(np.diff([*below, 1]) @ [share_power(claim, int(count)) for count in counts])


def _least(enough: Callable[[int], bool], most: int = MOST_PATIENTS) -> int:
    high = 1
    while not enough(high):
        if high >= most:
            raise OutOfReachError
        high = min(2 * high, most)
    return bisect_left(range(high), True, lo=high // 2, key=enough)


def _auroc_size(claim: Claim, power: float, ratio: float, consecutive: bool) -> int:
    """The patients of the smaller class: the fewest found to be enough, to within a twentieth."""
    ratio = min(ratio, MOST_RATIO)
    if claim.expected == 1:
        rng = np.random.default_rng(0)
        least = _least(lambda n: _lower_limit(np.inf, n, n, rng) >= claim.at_least)
        # The smaller class of a consecutive series must reach that size with the stated chance.
        return ceil((ndtri(power) / 2 + sqrt(least + 1)) ** 2) if consecutive else least
    too_few, enough, size = 0, MOST_PATIENTS + 1, MOST_SIMULATED
    while enough > max(1.05 * too_few, too_few + 1):
        growth = _growth_needed(claim, power, size, ratio, consecutive)
        if 0.95 < growth <= 1:
            return size
        too_few, enough = (size, enough) if growth > 1 else (too_few, size)
        size = ceil(size * min(growth, MOST_PATIENTS) * 1.01)
        if not too_few < size < enough:
            size = ceil(sqrt(max(too_few, 1) * (enough - 1)))
    if enough > MOST_PATIENTS:
        raise OutOfReachError
    return enough


def _growth_needed(claim: Claim, power: float, size: int, ratio: float, consecutive: bool) -> float:
    """By what factor this study must grow, if the reach of its interval shrinks as the root of its size."""
    # A few errors in all is another regime, in which that law fails, so near 1 more patients are simulated.
    simulated = min(size, max(MOST_SIMULATED, min(ceil(5 / (1 - claim.expected)), 20 * MOST_SIMULATED)))
    reach = logit(claim.expected) - logit(
        _assured_limit(claim.expected, power, simulated, ratio, consecutive)
    )
    return float(max(reach, 0) / (logit(claim.expected) - logit(claim.at_least))) ** 2 * simulated / size


@cache
def _assured_limit(expected: float, power: float, smaller: int, ratio: float, consecutive: bool) -> float:
    """The lower limit that this share of studies reach, less the simulation's own error."""
    rng, total = np.random.default_rng(0), round(smaller * (1 + ratio))
    counts = rng.binomial(total, smaller / total, TRIALS) if consecutive else np.full(TRIALS, smaller)
    limits = [_lower_limit(sqrt(2) * ndtri(expected), count, total - count, rng) for count in counts]
    error = 1.645 * sqrt(power * (1 - power) / TRIALS)
    return float(np.quantile(np.nan_to_num(limits), max(0.0, 1 - power - error)))


def _lower_limit(separation: float, positives: int, negatives: int, rng: np.random.Generator) -> float:
    """Of one study whose scores are normal in each class, with equal spread."""
    if not positives or not negatives:
        return np.nan
    positive = np.arange(positives + negatives) < positives
    scores = rng.standard_normal(len(positive)) + np.where(positive, separation, 0)
    return auroc(positive, scores, _independent(len(positive))).estimate().lower


@lru_cache(1)
def _independent(patients: int) -> Sample:
    return Sample(np.arange(patients))
