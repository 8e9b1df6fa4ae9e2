"""Time the bootstrap against rapidstats, and against scipy.stats.bootstrap with scikit-learn.

rapidstats is no dependency of the project. Put it in a folder of its own:

    pip install --target build/peers --no-deps rapidstats==0.4.2
    pip install --target build/peers polars
    PYTHONPATH=build/peers python tests/benchmarks/bootstrap_speed.py

Everything runs on one thread and is timed in CPU seconds, after a small warm-up that loads and compiles.
Our times include making the draws. Exits 1 if a target is missed.
"""

import os
import sys
import time

for variable in ("OMP", "OPENBLAS", "RAYON"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"
os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np  # noqa: E402
import rapidstats  # noqa: E402
from scipy.special import expit  # noqa: E402
from scipy.stats import bootstrap  # noqa: E402
from sklearn import metrics as sk  # noqa: E402

from slidetrial import stats  # noqa: E402

SLIDES, DRAWS = 20_000, 2000


def ours(metrics):
    def run(truth, score):
        binary = stats.Binary(truth, score, score >= 0.5, probabilities=True)
        return stats.evaluate(binary, stats.Sample(np.arange(len(truth)), DRAWS), metrics)

    return run


def rapid(truth, score):
    """Its AUROC, with its default sampling. The Poisson sampling of 0.4.2 crashes on these data."""
    return rapidstats.Bootstrap(DRAWS, seed=0).roc_auc(truth, score)


def sklearn_panel(truth, score):
    """Our panel without the two calibration fits, sharing one confusion matrix and one curve."""
    tn, fp, fn, tp = sk.confusion_matrix(truth, score >= 0.5).ravel() / len(truth)
    precision, recall, cuts = sk.precision_recall_curve(truth, score)
    at = np.flatnonzero(recall >= 0.95)[-1]
    sensitivity, specificity, gain = tp / (tp + fn), tn / (tn + fp), tp * tn - fp * fn
    return [
        *(sensitivity, specificity, tp / (tp + fp), tn / (tn + fn), tp + tn, (sensitivity + specificity) / 2),
        *(2 * tp / (2 * tp + fp + fn), gain / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        *(sensitivity / (1 - specificity), (1 - sensitivity) / specificity, tn + fn, tp + fp, 1e4 * fn),
        2 * gain / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
        *(sk.roc_auc_score(truth, score), -np.diff(recall) @ precision[:-1]),
        *(
            precision[at],
            np.mean(score < cuts[at]),
            sk.brier_score_loss(truth, score),
            truth.sum() / score.sum(),
        ),
    ]


def scipy_panel(truth, score):
    draws = DRAWS if len(truth) == SLIDES else 10
    options = {"paired": True, "vectorized": False, "method": "percentile", "batch": 50, "rng": 0}
    return bootstrap((truth, score), sklearn_panel, n_resamples=draws, **options)


def seconds(function, repeats):
    rng = np.random.default_rng(0)
    truth = rng.random(SLIDES) < 0.3
    score = expit(2 * truth + rng.normal(size=SLIDES) - 1)
    function(truth[:200], score[:200])
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(truth, score)
        times.append(time.process_time() - start)
    return np.median(times)


def main():
    races = [
        (
            "average precision",
            seconds(ours(["average_precision"]), 5),
            "rapidstats AUROC",
            seconds(rapid, 3),
            5,
        ),
        (
            "whole binary panel",
            seconds(ours(None), 5),
            "SciPy with scikit-learn",
            seconds(scipy_panel, 1),
            50,
        ),
    ]
    for name, mine, peer, theirs, target in races:
        print(f"{name}: {mine:.3f} s; {peer}: {theirs:.2f} s; {theirs / mine:.1f} times (target {target})")
    return int(any(theirs < target * mine for _, mine, _, theirs, target in races))


if __name__ == "__main__":
    sys.exit(main())
