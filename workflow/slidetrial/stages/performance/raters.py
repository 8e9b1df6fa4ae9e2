"""The model against the raters, each left out in turn."""

from dataclasses import replace

import numpy as np
import pandas as pd

from slidetrial.report import wording
from slidetrial.stages.cases import Question, has_result, questions
from slidetrial.stages.performance.criteria import disputed_reference
from slidetrial.stages.performance.scenarios import filled_wrongly
from slidetrial.stages.performance.trial import Trial
from slidetrial.stages.reads import scale_of
from slidetrial.stages.results import Results
from slidetrial.stats import Scale, Standing, against_raters, verdict
from slidetrial.stats.raters import HEADLINE

CHECK = "model_vs_raters"
RATERS = "raters"


def assess(trial: Trial, model: str, results: Results) -> None:
    about, decisions, reads = trial.about(model), trial.decisions[model], trial.reads
    shared = trial.tested & (reads.count(axis=1) > 1).to_numpy()
    if not shared.any():
        summary = f"No test {trial.task.unit} has reads by two raters. Add them in a `ratings` table."
        results.find(CHECK, about, "not_assessed", summary)
        return
    if decisions["call"].isna().all():
        results.find(CHECK, about, "not_assessed", "The model makes no calls. Give it a `threshold`.")
        return
    asked = questions(trial.task)
    standings = [_standings(trial, question, decisions, reads) for question in asked]
    for question, by_metric in zip(asked, standings, strict=True):
        own = question.about(about).within("reference", "other_raters")
        for metric, standing in by_metric.items():
            results.add(own, {metric: standing.model})
            results.add(replace(own, subject=RATERS).within("beside", model), {metric: standing.raters})
            results.add(replace(own, subject=f"{model} vs {RATERS}"), {metric: standing.difference})
            for column, single in standing.by_rater.items():
                rater = replace(own, subject=reads.columns[column]).within("beside", model)
                results.add(rater, {metric: single.raters})
    metric, margin = HEADLINE[trial.task.type], trial.study.agreement.margin
    standing = standings[0][metric]
    status = verdict(standing.difference, at_least=-margin)
    summary = (
        f"Against the other raters' consensus, {wording.in_sentence(metric)} is "
        f"{wording.number(standing.model.estimate)} for the model and "
        f"{wording.number(standing.raters.estimate)} for a rater: a difference of "
        f"{wording.interval(standing.difference)}, with a margin of −{margin:g}."
    )
    if np.isnan(standing.difference.lower):
        summary += f" {wording.sentence(standing.difference.note)}"
    if lacking := int((~has_result(decisions))[shared].sum()):
        summary += f" {wording.count(lacking, trial.task.unit)} without a result "
        if trial.task.classes:
            wrong = filled_wrongly(trial.task, reads.median(axis=1).to_numpy(), decisions)
            worst = _standings(trial, asked[0], wrong, reads)[metric].difference
            status = verdict(worst, at_least=-margin)
            summary += f"counted as wrong: {wording.interval(worst)}."
        else:
            status = "inconclusive" if status == "pass" else status
            summary += "could be any distance off."
    if status == "pass" and disputed_reference(trial):
        summary += " The raters agree little, so matching them is a low bar."
    results.find(CHECK, about, status, summary)


def _standings(
    trial: Trial, question: Question, decisions: pd.DataFrame, reads: pd.DataFrame
) -> dict[str, Standing]:
    scale = Scale("binary") if question.is_binary else scale_of(trial.task)
    metrics = [HEADLINE[scale.kind], *(("sensitivity", "specificity") if question.is_binary else ())]
    method = None if question.cut else trial.study.agreement.consensus
    if method == "dawid_skene" and (reads[trial.tested].count() > 0).sum() < 4:
        method = None  # Leaving one out leaves too few raters to fit it.
    calls, answers = (
        question.answers(decisions["call"].to_numpy(float)),
        question.answers(reads.to_numpy(float)),
    )
    return against_raters(calls, answers, scale, trial.everyone.where(trial.tested), metrics, method)
