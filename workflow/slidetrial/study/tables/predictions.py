"""Predictions made elsewhere, and the lists of what a model was trained on."""

import numpy as np
import pandas as pd

from slidetrial.errors import InputError, Problem
from slidetrial.study.model_settings import Predictions
from slidetrial.study.protocol import Study
from slidetrial.study.spelling import column_key
from slidetrial.study.tables.by_task import ID_COLUMNS, answer_columns, subjects, task_blocks
from slidetrial.study.tables.cells import Cells, one_spelling
from slidetrial.study.tables.shape import read_long
from slidetrial.study.task import Task

TYPES = dict.fromkeys(("model", "task", "level", "id", "fold"), "str") | {
    "run": "int64",
    "score": "float64",
    "call": "float64",
    "probabilities": "object",
}
SEEN = ("patient_id", "slide_id", "site")


def read_predictions(study: Study, slides: pd.DataFrame, name: str, problems: list[Problem]) -> pd.DataFrame:
    """One model's rows. `call` is a class index or a number; `run` counts from 1."""
    model = study.imported[name]
    known = [*ID_COLUMNS, "run", "fold", *answer_columns(study)]
    cells = Cells(model.predictions, read_long(study, model.predictions, known), problems)
    blocks = []
    for task, block in task_blocks(study, cells, model.task):
        rows = subjects(study, block, slides).assign(model=name, task=task, fold=one_spelling(block["fold"]))
        rows["run"] = block.numbers(block["run"]).fillna(1).rank(method="dense")
        twice = rows["id"].notna() & rows.duplicated(["id", "run"])
        remedy = "Number reruns in a `run` column, or delete the row. Out of fold, a slide has one score."
        block.flag(rows["id"], twice, "'{}' already has a prediction.", remedy)
        blocks.append(rows.assign(**_answers(study, model, task, block)))
    if not blocks:
        cells.require(*study.tasks)
    return pd.concat(blocks, ignore_index=True).dropna(subset="id")[list(TYPES)].astype(TYPES)


def no_predictions() -> pd.DataFrame:
    return pd.DataFrame(columns=list(TYPES)).astype(TYPES)


def _answers(study: Study, model: Predictions, name: str, cells: Cells) -> dict[str, object]:
    task, source = study.tasks[name], cells.source
    per_class = [f"score_{known}" for known in task.classes if f"score_{known}" in cells.table]
    scored = bool(per_class) or "score" in cells.table
    # Beside scores, a column that is merely named `label` is as often the truth as the model's call.
    named = {column_key(our) for our in source.columns} & {
        column_key(c) for c in ("label", name, f"{name}_label")
    }
    labelled = "label" in cells.table and (bool(named) or not scored)
    if not scored and not labelled:
        cells.require("score")
    if labelled and not named and _is_the_slides_table(study, model):
        message = "Its labels would serve as both the reference and this model's calls."
        raise InputError(Problem(source.file, message, "Name the model's column under `columns`."))
    answers: dict[str, object] = {"score": np.nan, "call": np.nan, "probabilities": None}
    if task.type == "continuous":
        return answers | {"call": cells.labels(cells["label" if labelled else "score"], task)}
    if labelled:
        answers["call"] = cells.labels(cells["label"], task)
    if task.type == "binary":
        return answers | {"score": _binary_score(model, task, cells)} if scored else answers
    if per_class:
        return answers | {"probabilities": _class_scores(task, cells)}
    return answers if labelled else answers | {"call": cells.labels(cells["score"], task)}


def _is_the_slides_table(study: Study, model: Predictions) -> bool:
    slides, own = study.slides, model.predictions
    if slides is None or slides.columns.keys() & {"label", *study.tasks}:
        return False
    same_file = study.locate(slides.file) == study.locate(own.file)
    return same_file and (slides.sheet, slides.pattern, slides.where) == (own.sheet, own.pattern, own.where)


def _binary_score(model: Predictions, task: Task, cells: Cells) -> pd.Series:
    positive = f"score_{task.classes[1]}"
    column = positive if positive in cells.table else "score"
    cells.require(column)
    scores = cells.numbers(cells[column], percent=0.01)
    if model.probabilities:
        remedy = "Divide percentages by 100, or set `probabilities: false`."
        cells.flag(cells[column], (scores < 0) | (scores > 1), "The score {} is not a probability.", remedy)
    return scores


def _class_scores(task: Task, cells: Cells) -> pd.Series:
    columns = [f"score_{known}" for known in task.classes]
    cells.require(*columns)
    scores = np.column_stack([cells.numbers(cells[column], percent=0.01) for column in columns])
    blank = np.isnan(scores)
    partial = blank.any(axis=1) & ~blank.all(axis=1)
    cells.flag(cells[columns[0]], partial, "Only some classes have a score.", "Fill in all of them, or none.")
    return pd.Series(
        [None if gap else row for row, gap in zip(scores, blank.any(axis=1), strict=True)],
        cells.table.index,
        "object",
    )


def read_trained_on(study: Study, name: str, problems: list[Problem]) -> pd.DataFrame:
    """`model`, `patient_id`, `slide_id` and `site` of what a model has seen."""
    source = study.models[name].trained_on
    assert source is not None
    cells = Cells(source, read_long(study, source, SEEN), problems)
    cells.require("patient_id")
    return pd.DataFrame({"model": name} | {column: cells[column].replace("", None) for column in SEEN})
