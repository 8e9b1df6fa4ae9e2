"""A task's units with their reference, a model's decisions on them, and the two as the engine's input."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from slidetrial import layout
from slidetrial.stages.results import About
from slidetrial.stages.units import units
from slidetrial.stats import Binary, Continuous, Graded, Predictions, Sample
from slidetrial.study.protocol import Study
from slidetrial.study.task import Task

BASELINE = "baseline"


def load_cases(study: Study, name: str) -> pd.DataFrame:
    """`units`, with columns of ours that start with an underscore, so that no metadata column is hidden.

    `_value` is the reference, NaN if there is none or it is tied; `_candidates` lists a tie's values;
    `_source` says where it comes from; `_borderline` marks the units on which raters split; `_leaked`
    those that the audit leaves out.
    """
    task = study.tasks[name]
    slides = pd.read_parquet(layout.SLIDES)
    reference = pd.read_parquet(layout.REFERENCE, filters=[("task", "=", name)]).drop(columns="task")
    cases = units(slides, task).join(reference.set_index("id").add_prefix("_"))
    leaks = pd.read_parquet(layout.LEAKS)["slide_id"]
    leaked = slides.loc[slides["slide_id"].isin(leaks) & slides["rescan_of"].isna(), task.id_column]
    return cases.assign(_leaked=cases.index.isin(leaked))


def is_tied(cases: pd.DataFrame) -> pd.Series:
    return cases["_candidates"].notna()


def in_split(cases: pd.DataFrame, split: str = "test") -> np.ndarray:
    """The units of a split that may be analysed: not leaked, and with a reference, settled or tied."""
    referenced = cases["_value"].notna() | is_tied(cases)
    return ((cases["split"] == split) & ~cases["_leaked"] & referenced).to_numpy()


def sample_of(study: Study, cases: pd.DataFrame) -> Sample:
    return Sample(cases["patient_id"], study.draws, study.seed)


def models_of(task: str) -> list[str]:
    """The models that answer a task, in the protocol's order."""
    table = pd.read_parquet(layout.THRESHOLDS)
    return list(table.loc[table["task"] == task, "model"])


def load_decisions(task: str, model: str, ids: pd.Index, condition: str = BASELINE) -> pd.DataFrame:
    """`score`, `call`, `probabilities`, `is_probability`, `fold` and `reason` by unit; blank is no result."""
    wanted = [("task", "=", task), ("model", "=", model), ("condition", "=", condition)]
    return pd.read_parquet(layout.DECISIONS, filters=wanted).set_index("id").reindex(ids)


def has_result(decisions: pd.DataFrame) -> pd.Series:
    return decisions["score"].notna() | decisions["call"].notna()


def class_scores(probabilities: pd.Series, classes: int) -> np.ndarray:
    """[rows, classes] from a column of lists, NaN where there is none."""
    matrix = np.full((len(probabilities), classes), np.nan)
    if (given := probabilities.notna().to_numpy()).any():
        matrix[given] = np.stack(probabilities[given].to_numpy())
    return matrix


@dataclass(frozen=True)
class Question:
    """A task as it stands, or made binary: by a cut of its scale, or as one class against the rest."""

    task: Task
    cut: str | None = None
    of_class: str | None = None

    @property
    def is_binary(self) -> bool:
        return self.task.type == "binary" or bool(self.cut or self.of_class)

    def about(self, about: About) -> About:
        if self.cut:
            return about.within("cut", self.cut)
        return about.within("class", self.of_class) if self.of_class else about

    def answers(self, values: np.ndarray) -> np.ndarray:
        """Class indices or numbers on this question's scale."""
        if self.cut:
            return np.where(np.isnan(values), np.nan, values >= self.task.level(self.task.cuts[self.cut]))
        if self.of_class:
            return np.where(np.isnan(values), np.nan, values == self.task.level(self.of_class))
        return values


def reference_for(question: Question, cases: pd.DataFrame) -> np.ndarray:
    """The reference. A tie whose candidates all answer the question alike is no tie, and takes the first."""
    truth = cases["_value"].to_numpy(float, copy=True)
    tied = np.flatnonzero(is_tied(cases))
    if len(tied) and (question.cut or question.of_class):
        candidates = cases["_candidates"].iloc[tied]
        starts = np.cumsum([0, *candidates.map(len)])[:-1]
        values = np.concatenate(candidates.to_numpy())
        answers = question.answers(values)
        alike = np.minimum.reduceat(answers, starts) == np.maximum.reduceat(answers, starts)
        truth[tied[alike]] = values[starts[alike]]
    return truth


def questions(task: Task, classes: bool = False) -> list[Question]:
    each_class = task.classes if classes and task.type != "binary" else []
    cuts = [Question(task, cut=cut) for cut in task.cuts]
    return [Question(task), *cuts, *(Question(task, of_class=name) for name in each_class)]


def predictions_for(
    asked: Task | Question, truth: pd.Series | np.ndarray, decisions: pd.DataFrame, recall: float = 0.95
) -> Predictions:
    """Without class probabilities, a cut ranks units by the model's grade or number itself."""
    question = asked if isinstance(asked, Question) else Question(asked)
    task = question.task
    truth, call = question.answers(np.asarray(truth, float)), decisions["call"].to_numpy(float)
    probable = bool(decisions["is_probability"].any())
    if task.type == "binary":
        score = decisions["score"].to_numpy(float) if decisions["score"].notna().any() else None
        calls = None if np.isnan(call).all() and score is not None else call
        return Binary(truth, score, calls, probable and score is not None, recall)
    chances = class_scores(decisions["probabilities"], len(task.classes)) if probable else None
    if not question.is_binary:
        ordered = task.type == "ordinal"
        return (
            Graded(truth, call, len(task.classes), ordered, chances)
            if task.classes
            else Continuous(truth, call)
        )
    if chances is None:
        return Binary(truth, call if question.cut else None, question.answers(call), False, recall)
    # Rounded, so that sums which are equal on paper tie, whatever the order of their terms.
    score = (chances @ question.answers(np.arange(len(task.classes), dtype=float))).round(12).clip(0, 1)
    return Binary(truth, score, question.answers(call), True, recall)
