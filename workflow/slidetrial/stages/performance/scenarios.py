"""What the missing answers could have been: tied references, and units without a result."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from slidetrial.stages.cases import Question, has_result, is_tied, predictions_for
from slidetrial.stats import Binary
from slidetrial.study.task import Task

UNBOUNDED = ("calibration_slope", "calibration_intercept")


def settlements(question: Question, cases: pd.DataFrame, decisions: pd.DataFrame) -> Iterator[np.ndarray]:
    """The reference with its ties settled in each of the ways that bound a metric.

    All low, all high, all as the model would have it, all against it; and for a ranking, with the tied
    units above each quartile of their scores on one side and those below on the other.
    """
    truth = cases["_value"].to_numpy(float)
    tied = np.flatnonzero(is_tied(cases))
    if not len(tied):
        yield truth
        return
    options = np.full((len(tied), cases["_candidates"].iloc[tied].map(len).max()), np.nan)
    for row, candidates in zip(options, cases["_candidates"].iloc[tied], strict=True):
        row[:] = np.resize(candidates, len(row))
    answers = question.answers(options)
    aims = [question.answers(decisions["call"].to_numpy(float)[tied])]
    predictions = predictions_for(question, truth, decisions)
    if isinstance(predictions, Binary) and predictions.score is not None:
        score = predictions.score[tied]
        if not np.isnan(score).all():
            aims += [score >= cut for cut in np.nanquantile(score, [0.25, 0.5, 0.75])]
    distances = [answers, *(np.nan_to_num(np.abs(answers - aim[:, None])) for aim in aims)]
    picks = {tuple(pick(distance, axis=1)) for distance in distances for pick in (np.argmin, np.argmax)}
    for pick in sorted(picks):
        settled = truth.copy()
        settled[tied] = options[np.arange(len(tied)), pick]
        yield settled


def filled(task: Task, decisions: pd.DataFrame, call: np.ndarray) -> pd.DataFrame:
    """The decisions, with `call` and the most confident score for it wherever there is no result."""
    lacking = ~has_result(decisions) & ~np.isnan(call)
    table = decisions.copy()
    if decisions["call"].notna().any():
        table["call"] = decisions["call"].mask(lacking, call)
    if decisions["score"].notna().any():
        probable = decisions["is_probability"].any()
        low, high = (0, 1) if probable else (decisions["score"].min() - 1, decisions["score"].max() + 1)
        table["score"] = decisions["score"].mask(lacking, np.where(call == 1, high, low))
    if decisions["probabilities"].notna().any():
        certain = pd.Series(
            list(np.eye(len(task.classes))[call[lacking].astype(int)]), decisions.index[lacking], "object"
        )
        table["probabilities"] = decisions["probabilities"].mask(lacking, certain)
    return table


def ends_of(question: Question, decisions: pd.DataFrame) -> tuple[float, float]:
    """The calls that answer a question most surely low, and most surely high."""
    task = question.task
    if question.of_class:
        own = task.level(question.of_class)
        return (own + 1) % len(task.classes), own
    if question.cut and not task.classes:
        start = task.level(task.cuts[question.cut])
        return min(start, decisions["call"].min()) - 1, max(start, decisions["call"].max()) + 1
    return 0.0, len(task.classes) - 1.0


def filled_wrongly(asked: Task | Question, truth: np.ndarray, decisions: pd.DataFrame) -> pd.DataFrame:
    """Each unit without a result gets the wrong answer: on a graded scale, the farthest."""
    question = asked if isinstance(asked, Question) else Question(asked)
    low, high = ends_of(question, decisions)
    is_high = question.answers(truth) == 1 if question.is_binary else truth > high / 2
    return filled(question.task, decisions, np.where(np.isnan(truth), np.nan, np.where(is_high, low, high)))
