"""The slides table: a row per image, with its patient, split, metadata and any reference labels."""

import pandas as pd

from slidetrial.errors import InputError, Problem
from slidetrial.study.protocol import Study
from slidetrial.study.source import Source
from slidetrial.study.spelling import MISSING, column_key
from slidetrial.study.tables.by_task import ID_COLUMNS, answer_columns, id_column, task_blocks
from slidetrial.study.tables.cells import Cells, among, one_spelling
from slidetrial.study.tables.shape import read_long, wide_pattern

FILES = ("path", "outlines", "mask")
STRUCTURE = (*ID_COLUMNS, "split", *FILES, "mpp", "date", "rescan_of", "row")
READ_COLUMNS = ("rater", "read", "arm")
SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("tune", "tuning", "val", "valid", "validation", "dev"), "tune"
)


def metadata_columns(slides: pd.DataFrame) -> list[str]:
    return [column for column in slides if column not in STRUCTURE]


def named_columns(study: Study) -> list[str]:
    """The columns of the slides table that the protocol speaks of."""
    names = [*study.subgroups, *study.audit.follows_label]
    names += [column for spec in study.test_sets.values() for column in spec.columns]
    names += [column for criterion in study.criteria for column in criterion.subgroup]
    names += (study.monitoring and study.monitoring.columns) or []
    claims = [claim for m in study.models.values() if isinstance(m.claims, list) for claim in m.claims]
    names += [column for claim in claims for column in claim.subgroup]
    return list(dict.fromkeys(names))


def read_slides_only(study: Study) -> pd.DataFrame:
    problems: list[Problem] = []
    slides, _ = read_slides(study, problems)
    if problems:
        raise InputError(*problems)
    return slides


def read_slides(study: Study, problems: list[Problem]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The slides, and their labels (`task`, `slide_id`, `value`). Without a table, the rated slides."""
    source = study.slides or study.ratings
    assert source is not None
    answers = answer_columns(study)
    known = [*named_columns(study), *STRUCTURE[:-1], "site", "scanner", *answers, *READ_COLUMNS]
    table = read_long(study, source, known)
    cells = Cells(source, table, problems)
    table["slide_id"] = cells.ids(id_column(study, cells))
    labels = _labels(study, cells) if study.slides else []
    stacked = source.pattern is not None or ("task" in table and bool(study.named_tasks))
    spent = {*answers, *READ_COLUMNS, *_used_elsewhere(study, source, table)} - set(named_columns(study))
    cells.table = table.drop(columns=[c for c in table if c in spent or c == "row"])
    if study.slides is None:
        cells.table = _rated_slides(cells)
    elif stacked:
        cells.table = cells.table.drop_duplicates()
    empty = pd.DataFrame({"task": [], "slide_id": []}, dtype="str").assign(value=0.0)
    return _typed(study, cells), pd.concat([empty, *labels], ignore_index=True)


def _used_elsewhere(study: Study, source: Source, table: pd.DataFrame) -> list[str]:
    """Columns that hold raters' or models' answers, when one file serves as several tables."""
    others = [
        s for s in study.sources if s is not source and study.locate(s.file) == study.locate(source.file)
    ]
    mapped = {column_key(name) for other in others for name in other.mapped}
    patterns = [pattern for other in others if (pattern := wide_pattern(other, study.tasks))]
    return [
        column
        for column in table
        if column not in STRUCTURE
        and (
            column_key(column) in mapped
            or (others and column in ("run", "fold"))
            or any(p.fullmatch(column.replace("_", " ").replace("-", " ")) for p in patterns)
        )
    ]


def _rated_slides(cells: Cells) -> pd.DataFrame:
    """A row per rated slide, with the columns that are the same in all of its reads."""
    table = cells.table.drop(columns=["date", *FILES], errors="ignore")
    varies = table.groupby("slide_id").nunique().max() > 1
    table = table.drop(columns=[c for c in varies.index[varies] if c not in ID_COLUMNS]).drop_duplicates()
    if "patient_id" not in table:
        table["patient_id"] = table.get("case_id", table["slide_id"])
    return table


def _labels(study: Study, cells: Cells) -> list[pd.DataFrame]:
    tables = []
    for name, block in task_blocks(study, cells):
        values = block.labels(block["label"], study.tasks[name])
        labels = pd.DataFrame({"task": name, "slide_id": block["slide_id"], "value": values}).dropna()
        if "task" in block.table:
            twice = labels["slide_id"].duplicated()
            block.flag(labels["slide_id"], twice, f"Slide '{{}}' has two labels for {name}.", "Keep one.")
        tables.append(labels)
    return tables


def _typed(study: Study, cells: Cells) -> pd.DataFrame:
    by_case = any(task.unit == "case" for task in study.tasks.values())
    cells.require("patient_id", *(["case_id"] if by_case else []))
    ids = cells["slide_id"]
    remedy = "Give each image its own id. A second scan names the first in `rescan_of`."
    if study.slides is None:
        remedy = "Give it the same patient_id and case_id in every row."
    cells.flag(ids, ids.duplicated() & (ids != ""), "Slide '{}' is listed twice.", remedy)
    slides = pd.DataFrame(
        {
            "slide_id": ids,
            "patient_id": cells.ids("patient_id"),
            "case_id": cells.ids("case_id") if by_case else _optional(cells["case_id"]),
            "split": _splits(cells),
            **{column: _optional(cells[column]) for column in FILES},
            "mpp": cells.numbers(cells["mpp"]),
            "date": cells.dates("date"),
            "rescan_of": _first_scans(cells),
            "row": cells.table.index,
            **{column: one_spelling(cells[column]) for column in metadata_columns(cells.table)},
        }
    )
    cells.flag(cells["mpp"], slides["mpp"] <= 0, "The mpp is {}.", "Give the microns per pixel, or clear it.")
    for unit in {task.id_column for task in study.tasks.values()} - {"slide_id"}:
        _one_per_unit(cells, slides, unit, "patient_id")
    return slides.reset_index(drop=True)


def _optional(text: pd.Series) -> pd.Series:
    return text.where(~text.str.lower().isin(MISSING))


def _splits(cells: Cells) -> pd.Series:
    """Everything is test if no split is given. A blank among given splits might be a training slide."""
    if (cells["split"] == "").all():
        return cells["split"] + "test"
    rescan = (cells["split"] == "") & (cells["rescan_of"] != "")
    filled = cells.table.assign(split=cells["split"].where(~rescan, "test"))
    splits = Cells(cells.source, filled, cells.problems).words("split", SPLITS)
    first = dict(zip(cells["slide_id"], splits, strict=True))
    return splits.where(~rescan, cells["rescan_of"].map(first))


def _first_scans(cells: Cells) -> pd.Series:
    ids, typed = cells["slide_id"], cells["rescan_of"]
    typed = typed.where(among(typed, ids) | ~typed.str.lower().isin(MISSING), "")
    first = Cells(cells.source, typed.to_frame(), cells.problems).linked(
        "rescan_of", ids, "the slide_id column"
    )
    chained = among(first, ids[first.notna()])
    cells.flag(first, chained, "'{}' is itself a rescan.", "Name the first scan of the glass in `rescan_of`.")
    patient = first.map(dict(zip(ids, cells["patient_id"], strict=True)))
    other = first.notna() & (patient != cells["patient_id"])
    cells.flag(
        first, other, "Its first scan '{}' belongs to another patient.", "Correct one of the two rows."
    )
    return first


def _one_per_unit(cells: Cells, slides: pd.DataFrame, unit: str, column: str) -> None:
    first = slides.groupby(unit)[column].transform("first")
    remedy = "A case has one patient: make its id unique across patients."
    cells.flag(
        slides[unit], slides[column] != first, f"The {unit} '{{}}' has two values of {column}.", remedy
    )
