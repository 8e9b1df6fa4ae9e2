"""One label from several raters' reads. A tie is reported, never broken."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from .scale import Scale

Method = Literal["majority", "median", "dawid_skene"]
_MOST_ITERATIONS = 2000


@dataclass(frozen=True, eq=False)
class DawidSkene:
    """`prevalence` [classes], `confusion` [raters, true, given] and `posterior` [classes, items]."""

    prevalence: np.ndarray
    confusion: np.ndarray
    posterior: np.ndarray
    log_likelihood: float
    converged: bool


@dataclass(frozen=True, eq=False)
class Consensus:
    """`value` is NaN where an item is tied or unread.

    `candidates` [items, classes] marks the winning class, or all that are tied; it has no columns on a
    continuous scale, where nothing ties. `model` is the fit behind a Dawid-Skene consensus.
    """

    value: np.ndarray
    candidates: np.ndarray
    model: DawidSkene | None = None

    @property
    def tied(self) -> np.ndarray:
        return self.candidates.sum(axis=1) > 1


def consensus(reads: ArrayLike, scale: Scale, method: Method | None = None) -> Consensus:
    """By default the median of grades or numbers, and the majority of other classes.

    `majority` is the class with most votes. The `median` of an even number of grades is tied when the two
    middle ones differ. `dawid_skene` weighs each rater by their estimated errors; two raters do not
    identify those, so it needs three.
    """
    reads = scale.reads(reads)
    allowed = {
        "binary": ("majority", "median", "dawid_skene"),
        "multiclass": ("majority", "dawid_skene"),
        "ordinal": ("median", "majority", "dawid_skene"),
        "continuous": ("median",),
    }[scale.kind]
    if (chosen := method or allowed[0]) not in allowed:
        raise ValueError(f"The consensus on a {scale.kind} scale is {' or '.join(allowed)}, not {method!r}.")
    count, model = (~np.isnan(reads)).sum(axis=1), None
    if chosen == "median":
        middle = np.take_along_axis(
            np.sort(reads, axis=1), np.array([(count - 1) // 2, count // 2]).T, axis=1
        )
        if scale.kind == "continuous":
            return Consensus(middle.mean(axis=1), np.zeros((len(reads), 0), bool))
        candidates = scale.votes(middle) > 0
    else:
        model = dawid_skene(reads, scale) if chosen == "dawid_skene" else None
        support = model.posterior if model else scale.votes(reads)
        candidates = (support >= support.max(axis=0) - 1e-6) & (count > 0)
    value = np.where(candidates.sum(axis=0) == 1, candidates.argmax(axis=0), np.nan)
    return Consensus(value, candidates.T, model)


def dawid_skene(reads: np.ndarray, scale: Scale, rater: np.ndarray | None = None) -> DawidSkene:
    """Dawid and Skene's (1979) maximum likelihood by EM, from the vote shares and without smoothing.

    `rater` names the rater of each column, where one has several. Items read alike are fitted once.
    """
    from scipy.sparse import csr_array

    classes = scale.classes
    rater = np.arange(reads.shape[1]) if rater is None else rater
    if len(np.unique(rater[~np.isnan(reads).all(axis=0)])) < 3:
        raise ValueError(
            "A Dawid-Skene consensus needs at least three raters. Use the majority or the median."
        )
    patterns, index, items = np.unique(
        np.nan_to_num(reads, nan=-1).astype(int), axis=0, return_inverse=True, return_counts=True
    )
    row, column = np.nonzero(patterns >= 0)
    shape = len(patterns), (rater.max() + 1) * classes
    given = csr_array((np.ones(len(row)), (row, rater[column] * classes + patterns[row, column])), shape)
    items = items * (patterns >= 0).any(axis=1)
    posterior = scale.votes(patterns).T
    posterior /= posterior.sum(axis=1, keepdims=True).clip(1)
    for _ in range(_MOST_ITERATIONS):
        expected = posterior * items[:, None]
        prevalence = expected.sum(axis=0) / items.sum()
        confusion = (given.T @ expected).reshape(-1, classes, classes)
        confusion /= confusion.sum(axis=1, keepdims=True).clip(1e-300)
        joint = given @ np.log(confusion.clip(1e-300)).reshape(-1, classes) + np.log(prevalence.clip(1e-300))
        previous, posterior = posterior, softmax(joint, axis=1)
        if converged := bool(np.abs(posterior - previous).max() < 1e-9):
            break
    likelihood = float(items @ np.logaddexp.reduce(joint, axis=1))
    return DawidSkene(prevalence, confusion.swapaxes(1, 2), posterior[index].T, likelihood, converged)
