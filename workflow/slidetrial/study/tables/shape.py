"""From the user's layout to ours: column names, kept rows, and wide tables stacked."""

import itertools
import re
from collections.abc import Collection

import pandas as pd

from slidetrial.errors import InputError, Problem, choices
from slidetrial.study.protocol import Study
from slidetrial.study.source import Source
from slidetrial.study.spelling import column_key, label_key
from slidetrial.study.tables.grid import read_grid


def read_long(study: Study, source: Source, known: Collection[str]) -> pd.DataFrame:
    """A table of text with the `known` columns under our names. Stacked rows share a row number."""
    pattern = wide_pattern(source, study.tasks)
    expected = [*known, *source.mapped, *source.raters, *source.where]
    cells = read_grid(study.locate(source.file), source, expected)
    theirs = {column_key(name): name for name in cells.columns}
    ours = {column_key(name): name for name in known}
    wanted = [*source.mapped, *source.where, *(source.metadata or ())]
    if absent := [name for name in wanted if column_key(name) not in theirs]:
        raise InputError(
            *(Problem(source.file, f"It has no column '{n}'.", choices(n, cells.columns)) for n in absent)
        )
    for name, values in source.where.items():
        cells = cells[cells[theirs[column_key(name)]].map(label_key).isin([label_key(v) for v in values])]
    mapped = {
        ours.get(column_key(our), our): _joined([cells[theirs[column_key(name)]] for name in names])
        for our, names in source.columns.items()
    }
    free = {key: name for key, name in theirs.items() if key not in map(column_key, source.mapped)}
    matches = {name: m for name in free.values() if pattern and (m := pattern.fullmatch(_squeeze(name)))}
    stacked = {
        name: m for name, m in matches.items() if column_key(name) not in ours or "task" in m.groupdict()
    }
    kept = None if source.metadata is None else {column_key(name) for name in source.metadata}
    columns = {
        ours.get(key, name): cells[name]
        for key, name in free.items()
        if name not in stacked and (key in ours or kept is None or key in kept)
    }
    table = pd.DataFrame(columns | mapped, index=cells.index)
    if pattern:
        table = _stack(table, cells, stacked, source, study)
    if table.empty:
        raise InputError(Problem(source.file, "It has no rows to use.", "Check the file, and any `where`."))
    return table


def _joined(parts: list[pd.Series]) -> pd.Series:
    """Blank where any part is, so that a case's id left out beside a core is noticed."""
    first, *rest = parts
    return (
        first.str.cat(rest, sep="/").mask(pd.concat(parts, axis=1).eq("").any(axis=1), "") if rest else first
    )


def _squeeze(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name)


def wide_pattern(source: Source, tasks: Collection[str]) -> re.Pattern[str] | None:
    """The expression that the names of the stacked columns match, whatever their case and spacing."""
    if source.pattern is None:
        return None

    def literal(text: str) -> str:
        return " ?".join(map(re.escape, _squeeze(text).split(" ")))

    options = {
        "rater": "|".join(map(literal, source.raters)),
        "task": "|".join(map(literal, tasks)),
        "read": r"\d+",
        "slide": r"\d+[a-z]?|[a-z]{1,3} ?\d*" if source.pattern != "{slide}" else ".+",
    }
    parts = re.split(r"\{(\w+)\}", source.pattern)
    pieces = [f"(?P<{p}>{options[p]})" if n % 2 else literal(p) for n, p in enumerate(parts)]
    return re.compile("".join(pieces), re.IGNORECASE)


def _stack(
    fixed: pd.DataFrame, cells: pd.DataFrame, stacked: dict[str, re.Match[str]], source: Source, study: Study
) -> pd.DataFrame:
    proper = {column_key(name): name for name in itertools.chain(source.raters, study.tasks)}
    blocks = []
    for name, match in stacked.items():
        parts = {
            k: proper[column_key(v)] if k in ("rater", "task") else v for k, v in match.groupdict().items()
        }
        blocks.append(fixed.assign(**parts, **{source.cells: cells[name]}))
    seen = {block["rater"].iloc[0] for block in blocks if source.raters and len(block)}
    absent = [f"rater '{rater}'" for rater in source.raters if rater not in seen]
    if len(fixed) and (absent or not blocks):
        message = f"No column fits {', '.join(absent) or source.pattern}."
        raise InputError(Problem(source.file, message, choices(str(source.pattern), cells.columns)))
    table = pd.concat(blocks or [fixed]).sort_index(kind="stable")
    if "{slide}" not in str(source.pattern) or table.empty:
        return table
    owner = next((name for name in ("case_id", "patient_id") if name in table), None)
    if owner is None:
        message = "With {slide} in `wide`, a row is a case or patient, but no column names it."
        raise InputError(Problem(source.file, message, "Add `case_id` or `patient_id`, or map one."))
    table = table[table[source.cells] != ""]
    return table.assign(slide_id=table[owner] + "/" + table["slide"]).drop(columns="slide")
