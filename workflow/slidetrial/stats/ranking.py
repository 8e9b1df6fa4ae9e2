"""Metrics of the precision-recall curve. The rows are sorted once; a draw is a set of weights on them."""

import numpy as np

from .bootstrap import Drawn, imagined
from .sample import Sample

NAMES = ("average_precision", "precision_at_recall", "ruled_out_at_recall")


def imagined_by_class(positive: np.ndarray, sample: Sample, stream: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights [negative and positive, versions, draws] of imagined patients ranked wrong, and ranked right.

    Ranked right is beyond every real score. A positive ranked wrong comes last; a negative ranked wrong
    is spread among the positives.
    """
    size = np.array([sample.patient_weight(~positive), sample.patient_weight(positive)])[:, None, None]
    wrong, right = imagined(sample, stream, 2)
    return size * wrong, size * right


def ranking_fits(
    positive: np.ndarray, score: np.ndarray, recall: float, sample: Sample, stream: int
) -> dict[str, Drawn]:
    """From a flag and a score for each of the sample's rows."""
    from .kernels import sweep

    fewest = min(sample.patients_among(positive), sample.patients_among(~positive))
    if not fewest:
        return dict.fromkeys(NAMES, Drawn.undefined(sample, "only one class is present"))
    order = np.lexsort((positive, -score))
    step = positive[order] & np.append(np.diff(score[order]) != 0, True)
    rows = (
        sample.patient[order],
        sample.stratum[order],
        sample.weights[order],
        positive[order].astype(np.intp),
    )

    def metrics(
        levels: np.ndarray, rescaling: np.ndarray, totals: np.ndarray, wrong: np.ndarray, right: np.ndarray
    ) -> np.ndarray:
        negatives, positives = totals[:, None] + wrong + right
        everyone = negatives + positives
        wanted = recall * positives * (1 - 1e-12)  # 19 of 20 reaches 95%, whatever the rounding
        work, out = np.zeros((3, totals.shape[1])), np.zeros((3, *wanted.shape))
        sweep(levels, rescaling, *rows, step, right[1], wrong[0] / totals[1], wanted, work, out)
        reached = out[1] >= wanted
        true, called = np.where(reached, out[1], positives), np.where(reached, out[1] + out[2], everyone)
        area = (out[0] + right[1]) / positives + wrong[1] / everyone
        return np.clip([area, true / called, 1 - called / everyone], 0, 1)

    classes, nobody = np.array([~positive, positive], float), np.zeros((2, 1, 1))
    once = np.ones((len(sample.levels), 1), np.uint8), np.ones((len(sample.rescaling), 1))
    values = metrics(*once, classes @ sample.weights[:, None], nobody, nobody)
    wrong, right = imagined_by_class(positive, sample, stream)
    draws = metrics(sample.levels, sample.rescaling, sample.drawn_sums(classes), wrong, right)
    return {name: Drawn(values[i].item(), draws[i], None, sample, fewest) for i, name in enumerate(NAMES)}
