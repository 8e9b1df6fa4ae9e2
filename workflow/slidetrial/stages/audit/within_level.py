"""Whether a model keeps its AUROC among cases that share a site, a scanner or any other level."""

import numpy as np
import pandas as pd

from slidetrial.report import wording
from slidetrial.stages.audit.confounders import EACH_VALUE, NO_METADATA
from slidetrial.stages.audit.scope import Scope
from slidetrial.stages.results import About, Results
from slidetrial.stats import Binary, Continuous, Predictions, Sample, verdict
from slidetrial.stats.screens.levels import MOST_CLASSES, common_levels, label_classes
from slidetrial.stats.screens.within import Within, one_against_rest, pooled_auroc, within_levels

CHECK = "within_level"


def assess(test: Scope, model: str, predictions: Predictions, results: Results) -> None:
    about = About(test.name, model)
    rows, positive, scores = _questions(test, predictions)
    if not test.varying or not len(rows):
        why = "The model has results on too few patients of two classes." if test.varying else NO_METADATA
        results.find(CHECK, about, "not_assessed", why)
        return
    pooled = pooled_auroc(positive, scores, Sample(test.sample.patient[rows]))
    columns = [(column, False) for column in test.varying] + [(column, True) for column in test.batches]
    found, levels = [], []
    for column, each_value in columns:
        within = within_levels(column.codes[rows], positive, scores, pooled, len(columns))
        own = about.within("within", column.name)
        own = own.within("levels", EACH_VALUE) if each_value else own
        results.add(own, {"auroc_within": within.auroc, "auroc_gap": within.gap})
        found.append((column.name, within))
        if not each_value:
            levels += [
                {"column": column.name, "level": column.levels[code]} | vars(fit.estimate())
                for code, fit in within.by_level.items()
            ]
    if levels:
        results.detail("within_levels", pd.DataFrame(levels).drop(columns="p_value"), about)
    results.find(CHECK, about, *_judge(found, pooled.value, test.study.audit.within_level_margin))


def _questions(test: Scope, predictions: Predictions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows to use, and [rows, questions] of truths and scores. A call stands in for a missing score."""
    rows = np.flatnonzero(predictions.present)
    truth, patient = test.truth[rows], test.sample.patient[rows]
    if test.task.graded:
        classes = label_classes(truth, True, patient)
    else:
        classes = truth.astype(np.intp)
        classes[~np.isin(classes, common_levels(classes, patient, MOST_CLASSES))] = -1
    rows, classes = rows[classes >= 0], classes[classes >= 0]
    asked, positive = one_against_rest(classes)
    if positive.all():
        return rows[:0], positive, positive
    if isinstance(predictions, Continuous):
        return rows, positive, predictions.value[rows, None]
    if isinstance(predictions, Binary):
        score = predictions.call if predictions.score is None else predictions.score
        return rows, positive, np.asarray(score)[rows, None]
    if test.task.graded:
        return rows, positive, predictions.call[rows, None]
    if predictions.probabilities is None:
        return rows, positive, (predictions.call[rows, None] == asked).astype(float)
    return rows, positive, predictions.probabilities[np.ix_(rows, asked)]


def _judge(found: list[tuple[str, Within]], pooled: float, margin: float) -> tuple[str, str]:
    verdicts = [verdict(within.gap, at_most=margin) for _, within in found]
    overall = f"Its AUROC is {wording.number(pooled)} over all test cases"
    ranked = sorted(
        zip(found, verdicts, strict=True), key=lambda item: np.nan_to_num(item[0][1].gap.estimate)
    )
    if failed := {name: within for (name, within), status in ranked if status == "fail"}:
        told = [
            f"{wording.interval(w.auroc)} within levels of {name}" for name, w in reversed(failed.items())
        ]
        return "fail", f"{overall}, but {wording.listing(told, 3)}. It gains from telling those levels apart."
    if blind := list(dict.fromkeys(name for name, within in found if np.isnan(within.gap.upper))):
        return "inconclusive", (
            f"{overall}. Too few cases of different classes share a level of {wording.listing(blind)} "
            "to tell whether it reads that or the tissue."
        )
    name, within = max(found, key=lambda item: item[1].gap.upper)
    largest = f"{wording.number(within.gap.upper)}, within levels of {name}"
    if set(verdicts) == {"pass"}:
        return "pass", f"{overall}. No column takes {margin:g} from it: the loss is at most {largest}."
    return (
        "inconclusive",
        f"{overall}. No column clearly takes {margin:g} from it, but the loss may be {largest}.",
    )
