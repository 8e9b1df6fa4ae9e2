"""The ratings table: a row per read."""

import math

import pandas as pd

from slidetrial.errors import InputError, Problem, choices
from slidetrial.study.protocol import Study
from slidetrial.study.spelling import label_key
from slidetrial.study.tables.by_task import ID_COLUMNS, answer_columns, subjects, task_blocks
from slidetrial.study.tables.cells import Cells, one_spelling, per_value
from slidetrial.study.tables.shape import read_long
from slidetrial.study.task import Task

ADJUDICATION = "adjudication"
TYPES = dict.fromkeys(("task", "level", "id", "rater", "arm", "arm_as_typed", "outlines"), "str") | {
    "read": "int64",
    "date": "datetime64[s]",
    "value": "float64",
    "score": "float64",
    "seconds": "float64",
}
READER = ["task", "id", "rater", "arm"]


def read_ratings(study: Study, slides: pd.DataFrame, problems: list[Problem]) -> pd.DataFrame:
    """The reads that have a label or a confidence. `read` counts each rater's reads of a slide from 1."""
    if study.ratings is None:
        return pd.DataFrame(columns=list(TYPES)).astype(TYPES)
    known = [*ID_COLUMNS, "rater", "read", "date", "arm", "seconds", "outlines", *answer_columns(study)]
    cells = Cells(study.ratings, read_long(study, study.ratings, known), problems)
    if "rater" not in cells.table:
        remedy = "Add it, map yours with `columns`, or, with one column a rater, list them under `raters`."
        raise InputError(Problem(study.ratings.file, "It has no column 'rater'.", remedy))
    cells.flag(cells["rater"], cells["rater"] == "", "The rater is empty.", "Fill it in.")
    cells.table["rater"] = one_spelling(cells["rater"])
    blocks = [_reads(study, name, block, slides) for name, block in task_blocks(study, cells)]
    if not blocks:
        cells.require(*study.tasks)
    reads = pd.concat(blocks).dropna(subset=["id", "rater"]).dropna(subset=["value", "score"], how="all")
    order = reads["read"].fillna(1) if reads["read"].notna().any() else reads["date"]
    twice = reads.assign(order=order).duplicated([*READER, "order"])
    remedy = "Number repeat reads in a `read` column, or delete the row."
    cells.flag(reads["id"], twice, "This rater has already read '{}'.", remedy)
    reads = reads.assign(order=order).reset_index(drop=True)
    reads["read"] = reads.groupby(READER)["order"].rank(method="first", na_option="top")
    arms = list(reads["arm"].unique())
    if arms and study.agreement.arm.casefold() not in arms and arms != [ADJUDICATION]:
        remedy = f"Name the raters' own reads with `agreement: {{arm: ...}}`. {choices('', arms)}"
        problems.append(Problem(study.ratings.file, f"No read is in arm '{study.agreement.arm}'.", remedy))
    return reads[list(TYPES)].astype(TYPES)


def _reads(study: Study, task: str, cells: Cells, slides: pd.DataFrame) -> pd.DataFrame:
    column = "score" if "score" in cells.table and "label" not in cells.table else "label"
    cells.require(column)
    about = subjects(study, cells, slides)
    if study.slides and "patient_id" in cells.table and "slide_id" in cells.table:
        patient = about["id"].map(slides.drop_duplicates("slide_id").set_index("slide_id")["patient_id"])
        typed = cells["patient_id"]
        other = patient.notna() & (typed != "") & (typed.str.casefold() != patient.str.casefold())
        cells.flag(
            typed, other, "The slides table gives this slide another patient than '{}'.", "Correct one."
        )
    seconds = cells.numbers(cells["seconds"])
    cells.flag(cells["seconds"], seconds < 0, "The reading time is {}.", "Give seconds, or clear it.")
    return about.assign(
        task=task,
        rater=cells["rater"],
        arm=per_value(cells["arm"], lambda text: text.casefold() or "unaided"),
        arm_as_typed=cells["arm"],
        outlines=cells["outlines"],
        seconds=seconds,
        read=cells.numbers(cells["read"]),
        date=cells.dates("date"),
        **_answers(cells, column, study.tasks[task]),
    )


def _answers(cells: Cells, column: str, task: Task) -> dict[str, pd.Series | float]:
    """On a binary task a `score` is the rater's confidence, unless it stands alone and spells the classes."""
    spelled = column == "score" and set(map(label_key, cells["score"].unique())) <= task.spellings.keys()
    if task.type != "binary" or spelled:
        return {"value": cells.labels(cells[column], task), "score": math.nan}
    return {"value": cells.labels(cells["label"], task), "score": cells.numbers(cells["score"])}
