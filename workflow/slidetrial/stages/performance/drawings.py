"""The tables behind the figures: curves, confusion matrices and points."""

import numpy as np
import pandas as pd

from slidetrial.stages.cases import questions
from slidetrial.stages.performance.trial import Trial
from slidetrial.stages.results import Results
from slidetrial.stats import Binary, decision_curve, precision_recall_curve, reliability, roc_curve

MOST_POINTS = 2000
CURVES = {
    "roc": (roc_curve, "false_positive_rate", "sensitivity", False),
    "precision_recall": (precision_recall_curve, "recall", "precision", False),
    "reliability": (reliability, "predicted", "observed", True),
    "decision": (decision_curve, "threshold", "net_benefit", True),
}


def assess(trial: Trial, model: str, results: Results) -> None:
    for question in questions(trial.task):
        predictions = trial.predictions(model, question)
        if not isinstance(predictions, Binary) or predictions.score is None:
            continue
        for test_set in trial.inclusion:
            sample, about = trial.sample(test_set), question.about(trial.about(model, test_set))
            for name, (curve, x, y, needs_probabilities) in CURVES.items():
                if predictions.probabilities or not needs_probabilities:
                    table = curve(predictions, sample)
                    results.detail("curves", table.assign(curve=name, x=table[x], y=table[y]), about)
    pairs = pd.DataFrame({"truth": trial.truth, "call": trial.decisions[model]["call"].to_numpy(float)})
    pairs = pairs.iloc[trial.sample().rows].dropna()
    if not trial.task.classes:
        points = pairs.sample(min(len(pairs), MOST_POINTS), random_state=trial.study.seed)
        results.detail("points", points, trial.about(model))
    elif len(pairs):
        cells = pd.MultiIndex.from_product(
            [np.arange(len(trial.task.classes), dtype=float)] * 2, names=list(pairs)
        )
        counts = pairs.value_counts().reindex(cells, fill_value=0).rename("n").reset_index()
        counts[list(pairs)] = counts[list(pairs)].map(trial.task.name_of)
        results.detail("confusion", counts, trial.about(model))
