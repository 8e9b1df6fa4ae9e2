"""Metrics of a confusion matrix, for any number of classes.

The truth of a row is a share for each class, so that tied labels can count with equal weight. The sums are,
for each class, the cases called right, the cases missed and the wrong calls of it; then the signed, the
absolute and the squared distance from truth to call.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from .bootstrap import Drawn, from_sums, smoothing
from .sample import Sample


class Table:
    """Names for the sums."""

    def __init__(self, sums: np.ndarray) -> None:
        self.right, self.missed, self.wrong = sums[:-3].reshape(3, -1, *sums.shape[1:])
        self.signed, self.absolute, self.squared = sums[-3:]
        self.true, self.called = self.right + self.missed, self.right + self.wrong
        self.n = self.true.sum(axis=0)

    def chance(self, first: np.ndarray, second: np.ndarray, power: int = 0) -> np.ndarray:
        """The disagreement expected of two independent readings with these margins."""
        return (np.tensordot(distances(len(first), power), first, 1) * second).sum(axis=0) / self.n

    def kappa(self, observed: np.ndarray, power: int) -> np.ndarray:
        return 1 - observed / self.chance(self.true, self.called, power)

    def mcc(self) -> np.ndarray:
        gain = self.chance(self.true, self.called) - self.missed.sum(axis=0)
        return gain / np.sqrt(self.chance(self.true, self.true) * self.chance(self.called, self.called))

    def f1(self) -> np.ndarray:
        each = 2 * self.right / (self.true + self.called)
        return each[1] if len(each) == 2 else each.mean(axis=0)


@cache
def distances(classes: int, power: int) -> np.ndarray:
    """[classes, classes]: the distance between classes to a power; power 0 counts every disagreement as 1."""
    apart = np.abs(np.subtract.outer(np.arange(classes), np.arange(classes)))
    return np.where(apart > 0, apart**power, 0.0)


FORMULAS: dict[str, Callable[[Table], np.ndarray]] = {
    "sensitivity": lambda t: t.right[1] / t.true[1],
    "specificity": lambda t: t.right[0] / t.true[0],
    "ppv": lambda t: t.right[1] / t.called[1],
    "npv": lambda t: t.right[0] / t.called[0],
    "accuracy": lambda t: t.right.sum(axis=0) / t.n,
    "balanced_accuracy": lambda t: (t.right / t.true).mean(axis=0),
    "f1": Table.f1,
    "mcc": Table.mcc,
    "lr_positive": lambda t: t.right[1] / t.true[1] / (t.missed[0] / t.true[0]),
    "lr_negative": lambda t: t.missed[1] / t.true[1] / (t.right[0] / t.true[0]),
    "ruled_out": lambda t: t.called[0] / t.n,
    "workload": lambda t: t.called[1] / t.n,
    "misses_per_10000": lambda t: 10_000 * t.missed[1] / t.n,
    "kappa": lambda t: t.kappa(t.missed.sum(axis=0), 0),
    "kappa_linear": lambda t: t.kappa(t.absolute, 1),
    "kappa_quadratic": lambda t: t.kappa(t.squared, 2),
    "mae": lambda t: t.absolute / t.n,
    "bias": lambda t: t.signed / t.n,
}

REASONS = {
    "sensitivity": "no positive cases",
    "specificity": "no negative cases",
    "ppv": "no positive calls",
    "npv": "no negative calls",
    "balanced_accuracy": "a class of the scale has no case",
    "f1": "a class of the scale has no case and no call",
    "mcc": "the truth or the call is always the same class",
    "lr_positive": "no false positives, so the ratio has no finite estimate",
    "lr_negative": "no true negatives, so the ratio has no finite estimate",
}


def one_hot(index: np.ndarray, classes: int) -> np.ndarray:
    """[classes, rows]"""
    return (index == np.arange(classes)[:, None]).astype(float)


def features_of(truth: np.ndarray, call: np.ndarray) -> np.ndarray:
    """[features, rows] from the shares [classes, rows] of truth and of call."""
    grades = np.arange(len(truth))
    distance = [((distances(len(truth), power) @ truth) * call).sum(axis=0) for power in (1, 2)]
    signed = grades @ (call - truth)
    return np.vstack([truth * call, truth * (1 - call), (1 - truth) * call, signed, *distance])


def imagined_cells(truth: np.ndarray, sample: Sample, stream: int) -> np.ndarray:
    """What imagined patients add to the sums of each draw.

    Each class gets patients as heavy as its own, so an unseen false positive counts for as much as it
    would in a clinic where negatives are common.
    """
    classes = len(truth)
    each = np.eye(classes)
    size = np.array([sample.patient_weight(share) for share in truth])
    wrong, right = features_of(each, (1 - each) / (classes - 1)), features_of(each, each)
    return smoothing(sample, stream, size * wrong, size * right, 2 / classes)


def confusion_fits(
    truth: np.ndarray, call: np.ndarray, names: Sequence[str], sample: Sample, stream: int
) -> dict[str, Drawn]:
    """`truth` is [classes, rows] of shares and `call` a class index for each of the sample's rows."""
    if not sample.n:
        return dict.fromkeys(names, Drawn.undefined(sample, "no cases"))

    def on_sums(name: str) -> Callable[[np.ndarray], np.ndarray]:
        return lambda sums: FORMULAS[name](Table(sums))

    features = features_of(truth, one_hot(call, len(truth)))
    added = imagined_cells(truth, sample, stream)
    fits = from_sums(features, {name: on_sums(name) for name in names}, sample, "", added)
    same = "both readings are always the same one class, so chance explains all agreement"
    return {name: replace(fit, reason=REASONS.get(name, same)) for name, fit in fits.items()}
