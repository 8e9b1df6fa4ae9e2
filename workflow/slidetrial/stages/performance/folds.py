"""Out-of-fold predictions: each fold, their spread, and the pooled figure. All are internal validation."""

import numpy as np

from slidetrial.stages.cases import in_split
from slidetrial.stages.performance.trial import Trial
from slidetrial.stages.results import Results
from slidetrial.stats import Estimate, evaluate

INTERNAL = "internal validation"


def assess(trial: Trial, model: str, results: Results) -> None:
    """Folds of the test split stand under `all`; those of the train split under `out_of_fold`."""
    predictions, fold = trial.predictions(model), trial.decisions[model]["fold"]
    for split, test_set in (("test", "all"), ("train", "out_of_fold")):
        rows = in_split(trial.cases, split) & fold.notna().to_numpy() & ~np.isnan(trial.truth)
        if not rows.any():
            continue
        sample, about = trial.everyone.where(rows), trial.about(model, test_set)
        if test_set != "all":
            results.add(about, evaluate(predictions, sample), f"pooled over folds: {INTERNAL}")
        each = []
        for name in sorted(fold[rows].unique(), key=lambda text: (len(text), text)):
            each.append(evaluate(predictions, sample.where(fold == name)))
            results.add(about.within("fold", name), each[-1], INTERNAL)
        for metric in predictions.offered:
            values = np.array([estimates[metric].estimate for estimates in each])
            if len(values := values[~np.isnan(values)]) > 1:
                for name, value in (("mean", values.mean()), ("sd", values.std(ddof=1))):
                    spread = Estimate(
                        value,
                        n=sample.n,
                        n_patients=sample.n_patients,
                        method=f"{name} of {len(values)} folds",
                    )
                    results.add(
                        about.within("folds", name),
                        {metric: spread},
                        "folds share training data, so there is no interval",
                    )
