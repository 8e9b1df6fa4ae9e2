"""What the three tables share: which task a value answers, and which slide, case or patient it is about."""

from collections.abc import Iterator

import pandas as pd

from slidetrial.errors import InputError, Problem, choices
from slidetrial.study.protocol import Study
from slidetrial.study.spelling import column_key
from slidetrial.study.tables.cells import Cells, per_value

ID_COLUMNS = ("slide_id", "case_id", "patient_id")


def answer_columns(study: Study) -> list[str]:
    """Every name under which a table may hold a task's labels or scores."""
    names = ["task", "label", "score"]
    for name, task in study.tasks.items():
        scores = [f"score_{known}" for known in task.classes]
        names += scores
        if study.named_tasks:
            names += [name, *(f"{name}_{column}" for column in ("label", "score", *scores))]
    return names


def task_blocks(study: Study, cells: Cells, only: str | None = None) -> Iterator[tuple[str, Cells]]:
    """For each task, its rows, with its answers in the columns `label`, `score` and `score_<class>`.

    With several tasks, a `task` column says which a row answers, or each task has columns of its own.
    """
    table = cells.table
    if "task" in table and study.named_tasks:
        names = {column_key(name): name for name in study.tasks}
        meant = per_value(table["task"], lambda text: names.get(column_key(text)))
        cells.flag(table["task"], meant.isna(), "'{}' is not a task.", choices("", study.tasks))
        for name in study.tasks:
            if only in (None, name) and (meant == name).any():
                yield name, Cells(cells.source, table[(meant == name).to_numpy()], cells.problems)
        return
    plain = [column for column in table if column in ("label", "score") or column.startswith("score_")]
    single = only or (next(iter(study.tasks)) if len(study.tasks) == 1 else None)
    if single is None and {"label", "score"} & set(plain):
        message = "With several tasks, it is not clear which one `label` or `score` answers."
        raise InputError(Problem(cells.source.file, message, "Name the column after its task."))
    for name, task in study.tasks.items():
        answers = ("label", "score", *(f"score_{known}" for known in task.classes))
        own = {f"{name}_{a}": a for a in answers} | {name: "label"} if study.named_tasks else {}
        own = {column: answer for column, answer in own.items() if column in table}
        if len(set(own.values())) < len(own):
            message = f"Both '{name}' and '{name}_label' hold its labels."
            raise InputError(Problem(cells.source.file, message, "Keep one."))
        if own and only in (None, name):
            yield name, Cells(cells.source, table.drop(columns=plain).rename(columns=own), cells.problems)
        elif name == single:
            yield name, cells


def id_column(study: Study, cells: Cells) -> str:
    """The finest id that the table has. It may be a case or patient only if that is every task's unit."""
    units = {task.id_column for task in study.tasks.values()}
    column = next(iter(units)) if len(units) == 1 and "slide_id" not in cells.table else "slide_id"
    cells.require(column if column in cells.table else "slide_id")
    return column


def subjects(study: Study, cells: Cells, slides: pd.DataFrame) -> pd.DataFrame:
    """`level` (the id column) and `id` of every row, checked against the slides table."""
    column = id_column(study, cells)
    cells.flag(
        cells[column], cells[column] == "", f"The {column} is empty.", "Fill it in, or delete the row."
    )
    return pd.DataFrame({"level": column, "id": cells.linked(column, slides[column], "the slides table")})
