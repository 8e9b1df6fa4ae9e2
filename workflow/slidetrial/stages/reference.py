"""The reference of each unit: its label, else an adjudicator's read, else the raters' consensus.

A reference is held as its candidates: one value when it is settled, several when the raters are tied.
"""

import itertools

import numpy as np
import pandas as pd

from slidetrial import layout
from slidetrial.errors import InputError, Problem
from slidetrial.files import write_parquet
from slidetrial.stages.reads import Reads, combine, scale_of
from slidetrial.stages.results import write_table
from slidetrial.stages.units import from_points, to_points, unit_of_slide, units
from slidetrial.stats import consensus
from slidetrial.study.protocol import Study
from slidetrial.study.tables.ratings import ADJUDICATION
from slidetrial.study.task import Task

# From the most to the least independent of the raters. A unit has the last that any of its slides has.
SOURCES = pd.CategoricalDtype(["label", ADJUDICATION, "consensus"], ordered=True)


def run(study: Study) -> None:
    slides = pd.read_parquet(layout.SLIDES)
    labels, reads = pd.read_parquet(layout.LABELS), Reads.load(study, slides)
    references: dict[str, pd.DataFrame] = {}
    slide_labels, ties = [], []
    for name, task in sorted(study.tasks.items(), key=lambda item: bool(item[1].sum_of)):
        unit = unit_of_slide(slides, task)
        given = labels[labels["task"] == name].set_index("slide_id")["value"]
        given = _settled(given[given.index.isin(unit.index)], "label")
        rated = _rated(study, name, reads)
        if task.sum_of:
            table = _summed(study, name, references)
            by_slide = table if task.unit == "slide" else given[:0]
            _check_sum(study, name, _by_unit(given, unit, task), table)
        elif reads.by_slide:
            by_slide = _preferring(given, rated)
            table = _by_unit(by_slide, unit, task)
        else:
            by_slide, table = given, _preferring(_by_unit(given, unit, task), rated)
        ids = units(slides, task).index
        split = reads.of_units(name).reindex(ids)
        borderline = (split.max(axis=1) > split.min(axis=1)) & bool(task.classes)
        references[name] = table.reindex(ids).assign(
            borderline=borderline | table["candidates"].reindex(ids).notna()
        )
        settled = by_slide["value"].dropna()
        slide_labels.append(
            pd.DataFrame({"task": name, "slide_id": settled.index.astype("str"), "value": settled})
        )
        if not task.sum_of:
            ties.append(_ties(name, task, by_slide if reads.by_slide else table, reads))
    everything = pd.concat(references, names=["task", "id"]).reset_index()
    write_parquet(layout.REFERENCE, everything.astype({"source": "str", "candidates": "object"}))
    write_parquet(layout.SLIDE_LABELS, pd.concat(slide_labels, ignore_index=True))
    write_table("agreement", "ties", pd.concat(ties, ignore_index=True))
    write_table("agreement", "consensus", pd.concat(_for_people(study, references), ignore_index=True))


def _settled(values: pd.Series, source: str) -> pd.DataFrame:
    table = pd.DataFrame({"value": values.astype(float), "candidates": None, "source": source})
    return table.astype({"source": SOURCES})


def _preferring(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([first, second[~second.index.isin(first.index)]])


def _rated(study: Study, name: str, reads: Reads) -> pd.DataFrame:
    task, matrix = study.tasks[name], reads.as_given(name)
    method = study.agreement.consensus
    if method == "dawid_skene" and 0 < matrix.shape[1] < 3:
        remedy = "Use `consensus: majority` or `median`."
        raise InputError(
            Problem(str(study.path), "A Dawid-Skene consensus needs three raters or more.", remedy)
        )
    table = _settled(pd.Series(np.nan, matrix.index), "consensus")
    if len(matrix):
        found = consensus(matrix, scale_of(task), method)
        tied = [np.flatnonzero(row).astype(float) for row in found.candidates[found.tied]]
        table["value"] = found.value
        table["candidates"] = pd.Series(tied, matrix.index[found.tied], "object")
    rulings = reads.rows(name, ADJUDICATION).sort_values("read").groupby(["id", "rater"])["value"].last()
    if (differ := rulings.groupby("id").nunique() > 1).any():
        assert study.ratings is not None
        message = f"Adjudicators disagree on '{differ.idxmax()}'."
        raise InputError(Problem(study.ratings.file, message, "Keep the final ruling only."))
    return _preferring(_settled(rulings.groupby("id").first(), ADJUDICATION), table)


def _options(table: pd.DataFrame) -> pd.Series:
    """Each row's possible values."""
    return table["candidates"].where(table["candidates"].notna(), table["value"].map(lambda value: [value]))


def _with_options(table: pd.DataFrame, options: dict[str, set[float]]) -> pd.DataFrame:
    """Overwrite the rows that a tie touches. A tie that cannot change the outcome is no tie."""
    value = {key: min(found) if len(found) == 1 else np.nan for key, found in options.items()}
    table.loc[list(value), "value"] = list(value.values())
    tied = {key: np.array(sorted(found)) for key, found in options.items() if len(found) > 1}
    return table.assign(candidates=pd.Series(list(tied.values()), list(tied), "object"))


def _by_unit(by_slide: pd.DataFrame, unit: pd.Series, task: Task) -> pd.DataFrame:
    if task.unit == "slide":
        return by_slide
    owner = unit.reindex(by_slide.index)
    table = combine(by_slide[["value"]], unit, task, "The reference labels")
    table["source"] = by_slide["source"].groupby(owner).max()
    touched = owner.isin(owner[by_slide["candidates"].notna()])
    options = {}
    for key, slides in _options(by_slide[touched]).groupby(owner[touched]):
        floor = max(map(min, slides)) if task.combination == "max" else -np.inf
        options[key] = {value for values in slides for value in values if value >= floor}
    return _with_options(table, options)


def _summed(study: Study, name: str, references: dict[str, pd.DataFrame]) -> pd.DataFrame:
    task = study.tasks[name]
    parts = [(references[part], study.tasks[part]) for part in task.sum_of]
    known = np.all([t["value"].notna() | t["candidates"].notna() for t, _ in parts], axis=0)
    parts = [(table[known], part) for table, part in parts]
    total = from_points(sum(to_points(table["value"], part) for table, part in parts), task)
    source = pd.concat([table["source"] for table, _ in parts]).groupby(level=0).max()
    touched = total.isna()
    points = [
        [
            [(part.points or [])[int(v)] if part.classes else v for v in row]
            for row in _options(table[touched])
        ]
        for table, part in parts
    ]
    options = {
        key: {
            float((task.points or []).index(s)) if task.classes else s
            for s in map(sum, itertools.product(*row))
        }
        for key, row in zip(total.index[touched], zip(*points, strict=True), strict=True)
    }
    return _with_options(pd.DataFrame({"value": total, "source": source}), options)


def _check_sum(study: Study, name: str, given: pd.DataFrame, summed: pd.DataFrame) -> None:
    wrong = (given["value"] - summed["value"]).abs() > 1e-9
    if study.slides and wrong.any():
        message = f"The {name} of '{wrong.idxmax()}' is not the sum of its parts."
        raise InputError(
            Problem(study.slides.file, message, "Correct it, or delete the column: we add it up.")
        )


def _named(candidates: pd.Series, task: Task) -> pd.Series:
    return candidates.dropna().map(lambda values: " | ".join(map(task.name_of, values))).astype("str")


def _ties(name: str, task: Task, table: pd.DataFrame, reads: Reads) -> pd.DataFrame:
    """What an adjudicator needs: each tied item, its candidates and who said what."""
    between = _named(table["candidates"], task)
    votes = [
        "; ".join(f"{rater}: {task.name_of(value)}" for rater, value in row.items() if value == value)
        for row in reads.as_given(name).reindex(between.index).to_dict("records")
    ]
    return pd.DataFrame({"task": name, "id": between.index, "between": between, "reads": votes}, dtype="str")


def _for_people(study: Study, references: dict[str, pd.DataFrame]) -> list[pd.DataFrame]:
    tables = []
    for name, table in references.items():
        task = study.tasks[name]
        label = table["value"].map(dict(enumerate(task.classes))) if task.classes else table["value"]
        columns = {"task": name, "id": table.index, "label": label, "source": table["source"]}
        tables.append(
            pd.DataFrame(columns, table.index, dtype="str").assign(tied=_named(table["candidates"], task))
        )
    return tables
