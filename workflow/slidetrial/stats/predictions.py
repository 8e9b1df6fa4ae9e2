"""A model's output beside the truth, for each kind of task, and which method each metric takes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from . import confusion, moments, ranking
from .arrays import class_indices, numbers, same_length
from .auroc import auroc, mean_auroc
from .bootstrap import Drawn
from .calibration import logistic_fits, probability_fits
from .catalogue import model_metrics
from .confusion import confusion_fits, one_hot
from .estimate import Fit
from .proportions import Share
from .sample import Sample


def _check_probabilities(values: np.ndarray) -> None:
    if (outside := (values < 0) | (values > 1)).any():
        raise ValueError(f"Probabilities lie between 0 and 1, unlike {values[outside][0]:g}.")


class Binary:
    """Truth and calls are 0 or 1; a higher score means more likely 1. Give a score, a call or both.

    `probabilities` says that the scores are probabilities, which adds calibration. `recall` is the one
    at which `precision_at_recall` and `ruled_out_at_recall` are read.
    """

    classes = 2

    def __init__(
        self,
        truth: ArrayLike,
        score: ArrayLike | None = None,
        call: ArrayLike | None = None,
        probabilities: bool = False,
        recall: float = 0.95,
    ) -> None:
        if score is None and (call is None or probabilities):
            raise ValueError("Give a score." if probabilities else "Give a score, a call or both.")
        if not 0 < recall <= 1:
            raise ValueError(f"recall must be above 0 and at most 1, not {recall}.")
        self.truth = class_indices(truth, "truth", 2)
        self.score = None if score is None else numbers(score, "score")
        self.call = None if call is None else class_indices(call, "call", 2)
        self.probabilities, self.recall = probabilities, recall
        same_length(truth=self.truth, score=self.score, call=self.call)
        if probabilities and self.score is not None:
            _check_probabilities(self.score)
        given = [array for array in (self.truth, self.score, self.call) if array is not None]
        self.present: np.ndarray = ~np.isnan(np.sum(given, axis=0))
        self.offered = model_metrics(
            "binary", call=call is not None, score=score is not None, probabilities=probabilities
        )

    def fits(self, names: Sequence[str], sample: Sample, stream: int, paired: bool) -> dict[str, Fit]:
        """`stream` picks the imagined patients; `paired` asks for fits that can be subtracted."""
        fits: dict[str, Fit] = {}
        positive = self.truth[sample.rows] == 1
        if self.call is not None:
            wanted = [name for name in names if name in confusion.FORMULAS]
            fits |= self._call_fits(self.call, wanted, sample, stream, paired)
        if self.score is None:
            return fits
        score = self.score[sample.rows]
        if "auroc" in names:
            fits["auroc"] = auroc(positive, score, sample)
        if set(names) & set(ranking.NAMES):
            fits |= ranking.ranking_fits(positive, score, self.recall, sample, stream)
        if {"brier", "observed_over_expected"} & set(names):
            fits |= probability_fits(one_hot(positive, 2), np.array([1 - score, score]), sample, stream)
        if wanted := [name for name in names if name.startswith("calibration_")]:
            fits |= logistic_fits(positive, score, wanted, sample)
        return fits

    def _call_fits(
        self, call: np.ndarray, names: Sequence[str], sample: Sample, stream: int, paired: bool
    ) -> dict[str, Fit]:
        positive = self.truth[sample.rows] == 1
        fewest = sample.smaller_class(positive)
        right, everyone = call == self.truth, self.present
        shares = {"sensitivity": (right, self.truth == 1), "specificity": (right, self.truth == 0)}
        # Where classes weigh differently, an effective size cannot know what an unseen error would weigh.
        if not sample.is_weighted or not fewest:
            shares |= {"accuracy": (right, everyone), "ruled_out": (call == 0, everyone)}
            shares["workload"] = (call == 1, everyone)
        if not sample.is_weighted and fewest and not paired:
            shares |= {"ppv": (right, call == 1), "npv": (right, call == 0)}
        fits: dict[str, Fit] = {
            name: Share(hit, sample.where(among), confusion.REASONS.get(name, "no cases"))
            for name, (hit, among) in shares.items()
            if name in names
        }
        rest = [name for name in names if name not in fits]
        if not fewest:
            return fits | dict.fromkeys(rest, Drawn.undefined(sample, "only one class is present"))
        if rest:
            drawn = confusion_fits(one_hot(positive, 2), call[sample.rows], rest, sample, stream)
            fits |= {name: replace(fit, fewest=fewest) for name, fit in drawn.items()}
        return fits


class Graded:
    """Truth and calls are class indices on a scale of `classes`, whether or not all of them occur.

    `probabilities` [rows, classes] adds AUROC and the Brier score.
    """

    def __init__(
        self,
        truth: ArrayLike,
        call: ArrayLike,
        classes: int,
        ordered: bool,
        probabilities: ArrayLike | None = None,
    ) -> None:
        self.truth, self.call = class_indices(truth, "truth", classes), class_indices(call, "call", classes)
        self.classes = classes
        self.probabilities = None if probabilities is None else numbers(probabilities, "probabilities", 2)
        same_length(truth=self.truth, call=self.call, probabilities=self.probabilities)
        self.present = ~np.isnan(self.truth + self.call)
        if self.probabilities is not None:
            _check_probabilities(self.probabilities)
            total = self.probabilities.sum(axis=1)
            if self.probabilities.shape[1] != classes or (np.abs(total - 1) > 0.01 * classes).any():
                raise ValueError(f"probabilities needs {classes} columns that add up to 1 in each row.")
            self.present &= ~np.isnan(total)
        scored = probabilities is not None
        self.offered = model_metrics(
            "ordinal" if ordered else "multiclass", score=scored, probabilities=scored
        )

    def fits(self, names: Sequence[str], sample: Sample, stream: int, paired: bool) -> dict[str, Fit]:
        truth = one_hot(self.truth[sample.rows], self.classes)
        fits: dict[str, Fit] = {"within_one": Share(np.abs(self.call - self.truth) <= 1, sample)}
        if not sample.is_weighted:
            fits["accuracy"] = Share(self.call == self.truth, sample)
        if rest := [name for name in names if name in confusion.FORMULAS and name not in fits]:
            fits |= confusion_fits(truth, self.call[sample.rows], rest, sample, stream)
        if self.probabilities is not None:
            given = self.probabilities[sample.rows].T
            if "auroc" in names:
                fits["auroc"] = mean_auroc(
                    [auroc(t == 1, p, sample) for t, p in zip(truth, given, strict=True)]
                )
            if "brier" in names:
                fits |= probability_fits(truth, given, sample, stream)
        return fits


class Continuous:
    """A measured value beside the true one. Errors are value minus truth."""

    def __init__(self, truth: ArrayLike, value: ArrayLike) -> None:
        self.truth, self.value = numbers(truth, "truth"), numbers(value, "value")
        same_length(truth=self.truth, value=self.value)
        self.present = ~np.isnan(self.truth + self.value)
        self.offered = model_metrics("continuous")

    def fits(self, names: Sequence[str], sample: Sample, stream: int, paired: bool) -> dict[str, Fit]:
        return {**moments.moment_fits(self.truth[sample.rows], self.value[sample.rows], names, sample)}


Predictions = Binary | Graded | Continuous
