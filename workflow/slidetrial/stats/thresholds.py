"""Choosing a threshold on tuning data, and what those data can promise about it."""

from bisect import bisect_left
from dataclasses import dataclass, field
from math import nan
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincc

from .bootstrap import limits
from .curves import Scores
from .estimate import Estimate
from .evaluation import evaluate
from .predictions import Binary
from .proportions import Share
from .sample import Sample

Rule = Literal["sensitivity", "specificity", "youden", "balance_errors", "ppv"]
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Threshold:
    """A score at or above `value` is positive. Where the aim is out of reach it is NaN, and `note` says why.

    `achieved` has sensitivity, specificity, PPV and NPV on the data that chose it, which flatter it.
    `assurance` is the chance that a threshold so chosen truly reaches an aim of sensitivity or specificity.
    """

    value: float = nan
    achieved: dict[str, Estimate] = field(default_factory=dict)
    assurance: float = nan
    note: str = ""


def choose_threshold(
    truth: ArrayLike,
    score: ArrayLike,
    sample: Sample | None = None,
    rule: Rule = "youden",
    value: float | None = None,
    confident: bool = False,
) -> Threshold:
    """The threshold that a rule picks, in the sample's weighting.

    - `sensitivity`: the highest that reaches `value`. `specificity` and `ppv`: the lowest that does.
      With `confident`, the lower limit of the 95% interval must reach it.
    - `youden`: the greatest sum of sensitivity and specificity.
    - `balance_errors`: false positives as near as can be to false negatives.

    For sensitivity it is an observed score. Otherwise it lies midway down to the next observed one.
    """
    if rule not in get_args(Rule):
        raise ValueError(f"There is no rule {rule!r}. Choose from {', '.join(get_args(Rule))}.")
    if rule in ("youden", "balance_errors"):
        if value is not None or confident:
            raise ValueError(f"The rule {rule} takes no value and has no confidence bound.")
    elif value is None or not 0 < value <= 1:
        raise ValueError(f"The rule {rule} needs a value above 0 and at most 1.")
    binary = Binary(truth, score)
    scores, truth, score = Scores(binary, sample), binary.truth, np.asarray(binary.score)
    if not scores.has_both:
        return Threshold(note=scores.sample.unmet or "a threshold needs both positive and negative cases")
    sample, distinct = scores.sample, np.unique(scores.score)[::-1]
    false, true = scores.above(distinct)
    negatives, positives, false, true = false[-1], true[-1], false[:-1], true[:-1]

    def share(threshold: float) -> Share:
        return Share((score >= threshold) == truth, sample.where(truth == (rule == "sensitivity")))

    if value is None:
        gain = true / positives - false / negatives if rule == "youden" else -np.abs(false + true - positives)
        picked = distinct[np.flatnonzero(gain >= gain.max() - _ROUNDING)[-1]]
    else:
        candidates = distinct
        if rule == "ppv":
            reached = true / (true + false)
            if confident:
                candidates = scores.thresholds()
                false, true, _ = scores.drawn_calls(candidates)
                reached = limits(true / (true + false))[0]
        elif rule == "sensitivity":
            candidates, reached = distinct[::-1], true[::-1] / positives
        else:
            reached = 1 - false / negatives
        # Candidates now run from the safest to the boldest.
        if confident and rule != "ppv":
            best = share(candidates[0]).estimate().lower
            last = bisect_left(candidates, True, key=lambda t: share(t).estimate().lower < value) - 1
        else:
            best, last = reached.max(), np.flatnonzero(reached >= value - _ROUNDING).max(initial=-1)
        if best < value - _ROUNDING or last < 0:
            what = f"a lower confidence limit of {rule}" if confident else f"a {rule}"
            return Threshold(note=f"no threshold gives {what} of {value:.1%}; the best is {best:.1%}")
        picked = candidates[last]
    if rule != "sensitivity" and (below := distinct[distinct < picked]).size:
        picked = max((picked + below[0]) / 2, np.nextafter(below[0], np.inf))
    calls = Binary(truth, call=score >= picked)
    achieved = evaluate(calls, sample, ["sensitivity", "specificity", "ppv", "npv"])
    if value is None or rule == "ppv":
        return Threshold(float(picked), achieved)
    # The true share beyond the k-th of n ordered scores has a beta distribution.
    size = share(picked).size
    hits = achieved[rule].estimate * size
    return Threshold(float(picked), achieved, float(betaincc(hits, size - hits + 1, value)))
