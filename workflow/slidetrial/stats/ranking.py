"""Metrics of the precision-recall curve. The rows are sorted once; a draw is a set of weights on them."""

import numpy as np

from .bootstrap import HEAVY, JEFFREYS, Drawn, imagined
from .sample import Sample

NAMES = ("average_precision", "precision_at_recall", "ruled_out_at_recall")
_WHOLE_CURVE = (0.15, 0.6)
"""A patient ranked wrong costs more than most real errors, so the whole curve gets a little less of one."""


def imagined_by_class(
    positive: np.ndarray, sample: Sample, stream: int, lean: tuple[float, float] = _WHOLE_CURVE
) -> np.ndarray:
    """Weights [ranked wrong and right, negative and positive, versions, draws] of imagined patients.

    Ranked right is beyond every real score. A positive ranked wrong comes last; a negative ranked wrong
    is spread among the positives.
    """
    size = np.array([sample.patient_weight(~positive), sample.patient_weight(positive)])
    return size[:, None, None] * np.array(imagined(sample, stream, 2, lean=lean))


def _own_shares(run: np.ndarray, patient: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, the share of its run's weight that a typical patient in the run holds.

    A draw that makes a positive heavy also raises the precision at that positive's score, which would lift
    the draws above the estimate. Leaving out half of this share undoes that.
    """
    _, first, cell = np.unique(run * (patient.max() + 1) + patient, return_index=True, return_inverse=True)
    squares = np.bincount(run[first], np.bincount(cell, weights) ** 2)
    return (squares / (np.bincount(run, weights) ** 2).clip(1e-300))[run]


def ranking_fits(
    positive: np.ndarray, score: np.ndarray, recall: float, sample: Sample, stream: int
) -> dict[str, Drawn]:
    """From a flag and a score for each of the sample's rows."""
    from .kernels import sweep

    fewest = sample.smaller_class(positive)
    if not fewest:
        return dict.fromkeys(NAMES, Drawn.undefined(sample, "only one class is present"))
    order = np.lexsort((positive, -score))
    ends = np.append(np.diff(score[order]) != 0, True)
    patient, weights, flags = sample.patient[order], sample.weights[order], positive[order]
    rows = patient, sample.stratum[order], weights, flags.astype(np.intp), flags & ends

    def metrics(
        draws: tuple[np.ndarray, np.ndarray],
        totals: np.ndarray,
        own: np.ndarray,
        curve: np.ndarray,
        point: np.ndarray,
    ) -> list[np.ndarray]:
        """`curve` and `point` are the imagined patients for average precision and for one recall."""
        (wrong, right), classes = point, totals[:, None] + point.sum(axis=0)
        wanted = recall * classes[1] * (1 - 1e-12) - right[1]  # 19 of 20 reaches 95%, whatever the rounding
        area, reached, work = (
            np.zeros(shape) for shape in (curve.shape[2:], wrong.shape, (3, totals.shape[1]))
        )
        sweep(*draws, *rows, own, curve[1, 1], curve[0, 0] / totals[1], area, wanted, reached, work)
        found = np.array([reached[0] + wrong[0] * reached[1] / totals[1], reached[1] + right[1]])
        false, true = np.where(reached[1] >= wanted, found, classes)
        (wrong, right), (negatives, positives) = curve, totals[:, None] + curve.sum(axis=0)
        average = (area + right[1]) / positives + wrong[1] / (negatives + positives)
        values = average, true / (true + false), 1 - (true + false) / classes.sum(axis=0)
        return [value.clip(0, 1) for value in values]

    totals, nobody = np.bincount(positive, sample.weights), np.zeros((2, 2, 1, 1))
    once = np.ones((len(sample.levels), 1), np.uint8), np.ones((len(sample.rescaling), 1))
    values = metrics(once, totals[:, None], np.zeros(sample.n), nobody, nobody)
    # The draws lean only while the lowest real positive may well lie above the true threshold.
    beyond = (1 - recall) * totals[1] / sample.patient_weight(positive)
    draws = metrics(
        (sample.levels, sample.rescaling),
        sample.binned_sums(positive, 2),
        _own_shares(ends.cumsum() - ends, patient, weights * flags) / 2,
        imagined_by_class(positive, sample, stream),
        imagined_by_class(positive, sample, stream, (JEFFREYS, HEAVY if beyond < 3.5 else JEFFREYS)),
    )
    return {name: Drawn(values[i].item(), draws[i], None, sample, fewest) for i, name in enumerate(NAMES)}
