"""Curves of a binary model, with pointwise 95% bands from the same draws as its metrics."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .arrays import numbers
from .bootstrap import imagined, limits
from .estimate import HANDFUL
from .predictions import Binary
from .ranking import imagined_by_class
from .sample import Sample, complete

POINTS = 200


class Scores:
    """The scored rows of a sample, and their weight at or above thresholds."""

    def __init__(self, binary: Binary, sample: Sample | None, probabilities: bool = False) -> None:
        if binary.score is None or (probabilities and not binary.probabilities):
            raise ValueError(f"This needs scores{' that are probabilities' * probabilities}.")
        self.sample = complete(sample, binary.present)[0]
        self.score = binary.score[self.sample.rows]
        self.positive = binary.truth[self.sample.rows] == 1
        self.has_both = bool(self.positive.any() and not self.positive.all())

    def thresholds(self) -> np.ndarray:
        """Falling: every distinct score, or where they are many, even steps through each class."""
        distinct = np.unique(self.score)
        if len(distinct) >= POINTS:
            steps = np.linspace(0, 1, POINTS // 2 - 1)
            classes = self.score[self.positive], self.score[~self.positive]
            distinct = np.unique([np.quantile(scores, steps, method="nearest") for scores in classes])
        return distinct[::-1]

    def _bins(self, thresholds: np.ndarray) -> np.ndarray:
        return np.searchsorted(-thresholds, -self.score) + (len(thresholds) + 1) * self.positive

    def above(self, thresholds: np.ndarray) -> np.ndarray:
        """[negative and positive, thresholds + 1] for falling thresholds; the last entry is the total."""
        sums = np.bincount(self._bins(thresholds), self.sample.weights, 2 * len(thresholds) + 2)
        return sums.reshape(2, -1).cumsum(axis=1)

    def drawn_above(self, thresholds: np.ndarray) -> np.ndarray:
        """The same in every draw: [negative and positive, thresholds + 1, 1, draws]."""
        sums = self.sample.binned_sums(self._bins(thresholds), 2 * len(thresholds) + 2)
        return sums.reshape(2, len(thresholds) + 1, 1, -1).cumsum(axis=1)

    def drawn_curve(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """False and true positives [thresholds + 1, versions, draws], with imagined patients ranked in."""
        false, true = self.drawn_above(thresholds)
        wrong, right = imagined_by_class(self.positive, self.sample, 0)
        false, true = false + wrong[0] * true / true[-1], true + right[1]
        false[-1] += right[0]
        true[-1] += wrong[1]
        return false, true

    def drawn_calls(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """False positives, true positives and all cases, with imagined patients in each threshold's table."""
        false, true = self.drawn_above(thresholds)
        size = np.array([self.sample.patient_weight(members) for members in (~self.positive, self.positive)])
        wrong, right = (size[:, None, None] * weights for weights in imagined(self.sample, 0, 2))
        return false[:-1] + wrong[0], true[:-1] + right[1], false[-1] + true[-1] + (wrong + right).sum(axis=0)

    def banded(self, columns: dict[str, np.ndarray], draws: np.ndarray) -> pd.DataFrame:
        """The table, with a band around its last column; a handful of patients in a class gets none."""
        value, (lower, upper) = list(columns.values())[-1], limits(draws)
        table = pd.DataFrame(columns | {"lower": np.minimum(lower, value), "upper": np.maximum(upper, value)})
        if self.sample.smaller_class(self.positive) <= HANDFUL:
            table[["lower", "upper"]] = np.nan
        return table


def _empty(*columns: str) -> pd.DataFrame:
    return pd.DataFrame(columns=[*columns, "lower", "upper"], dtype=float)


def _read_off(at: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """[at, versions, draws]: each draw's curve [points, versions, draws], interpolated."""
    curves = zip(x.reshape(len(x), -1).T, y.reshape(len(y), -1).T, strict=True)
    return np.array([np.interp(at, *curve) for curve in curves]).T.reshape(len(at), *x.shape[1:])


def roc_curve(binary: Binary, sample: Sample | None = None) -> pd.DataFrame:
    """threshold, false_positive_rate, sensitivity, and the band of sensitivity at that rate.

    It starts at (0, 0) with an infinite threshold. With one class the table is empty.
    """
    scores = Scores(binary, sample)
    if not scores.has_both:
        return _empty("threshold", "false_positive_rate", "sensitivity")
    thresholds = np.append(np.inf, scores.thresholds())
    false, true = (counts[:-1] / counts[-1] for counts in scores.above(thresholds))
    draws = _read_off(false, *(counts / counts[-1] for counts in scores.drawn_curve(thresholds)))
    table = scores.banded({"threshold": thresholds, "false_positive_rate": false, "sensitivity": true}, draws)
    return table.assign(upper=table.groupby("false_positive_rate")["upper"].transform("max"))


def precision_recall_curve(binary: Binary, sample: Sample | None = None) -> pd.DataFrame:
    """threshold, recall, precision, and the band of precision at that recall. Draw it as steps."""
    scores = Scores(binary, sample)
    if not scores.has_both:
        return _empty("threshold", "recall", "precision")
    thresholds = scores.thresholds()
    false, true = scores.above(thresholds)
    recall, precision = true[:-1] / true[-1], (true / (true + false))[:-1]
    false, true = scores.drawn_curve(thresholds)
    draws = _read_off(recall, true / true[-1], true / (true + false))
    return scores.banded({"threshold": thresholds, "recall": recall, "precision": precision}, draws)


def decision_curve(
    binary: Binary, sample: Sample | None = None, thresholds: ArrayLike | None = None
) -> pd.DataFrame:
    """threshold, treat_all, net_benefit and its band, by default from 1% to 99%.

    Net benefit is true positives minus false positives times the odds of the threshold, per case.
    """
    scores = Scores(binary, sample, probabilities=True)
    rising = np.arange(1, 100) / 100 if thresholds is None else np.unique(numbers(thresholds, "thresholds"))
    if not ((rising >= 0) & (rising < 1)).all():
        raise ValueError("The thresholds of a decision curve are probabilities from 0 to under 1.")
    if not scores.has_both:
        return _empty("threshold", "treat_all", "net_benefit")
    falling = rising[::-1]
    odds = falling / (1 - falling)
    false, true = scores.above(falling) / scores.sample.n
    treat_all, benefit = true[-1] - false[-1] * odds, true[:-1] - false[:-1] * odds
    false, true, everyone = scores.drawn_calls(falling)
    draws = (true - false * odds[:, None, None]) / everyone
    columns = {"threshold": rising, "treat_all": treat_all[::-1], "net_benefit": benefit[::-1]}
    return scores.banded(columns, draws[::-1])


def reliability(binary: Binary, sample: Sample | None = None, bins: int = 10) -> pd.DataFrame:
    """n, predicted, observed and its band, in up to `bins` groups with equal numbers of rows."""
    scores = Scores(binary, sample, probabilities=True)
    if not 1 <= bins <= POINTS:
        raise ValueError(f"bins must be from 1 to {POINTS}.")
    if not scores.has_both:
        return _empty("n", "predicted", "observed")
    sample = scores.sample
    edges = np.unique(np.quantile(scores.score, np.arange(bins) / bins, method="higher"))
    group = np.searchsorted(edges, scores.score, side="right") - 1
    weight = np.bincount(group, sample.weights)
    columns = {
        "n": np.bincount(group),
        "predicted": np.bincount(group, sample.weights * scores.score) / weight,
        "observed": np.bincount(group, sample.weights * scores.positive) / weight,
    }
    false, true = np.diff(scores.drawn_above(edges[::-1])[:, :-1], axis=1, prepend=0)[:, ::-1]
    as_false, as_true = imagined(sample, 0, 1)
    false = false + as_false * sample.patient_weight(~scores.positive)
    true = true + as_true * sample.patient_weight(scores.positive)
    return scores.banded(columns, true / (true + false))
