"""Text to ids, numbers, dates and labels. Faults are collected, so that all are reported at once."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slidetrial.errors import InputError, Problem, choices
from slidetrial.study.source import Source
from slidetrial.study.spelling import MISSING, label_key
from slidetrial.study.task import Task

THOUSANDS_OR_DECIMALS = r"-?[1-9]\d{0,2},\d{3}"
SHORT_DATE = r"^(\d{1,2})[./ -](\d{1,2})[./ -](\d{4}|\d{2})(?:[ T,].*)?$"
YEAR_FIRST = r"^(\d{4})(?:[./ -](\d{1,2})[./ -](\d{1,2})|(\d{2})(\d{2}))(?:[ T].*)?$"


def per_value(text: pd.Series, convert: Callable[[str], object]) -> pd.Series:
    """Convert each distinct value once."""
    codes, values = pd.factorize(text)
    return pd.Series([convert(value) for value in values]).take(codes).set_axis(text.index)


def among(text: pd.Series, known: pd.Series | pd.Index) -> pd.Series:
    """`isin`, which for long lists of text takes a Python step an item."""
    return pd.Series(pd.Index(known).unique().get_indexer(text) >= 0, text.index)


def one_spelling(text: pd.Series) -> pd.Series:
    """Merge levels that differ in case, spacing or a `.0` under the commonest. Blank is missing."""
    counts = text.value_counts(sort=False).sort_index().sort_values(ascending=False, kind="stable")
    keys = counts.index.str.casefold().str.replace(r"\s+", " ", regex=True)
    keys = keys.str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    if keys.has_duplicates:
        text = text.map(counts.index.to_series().groupby(keys.to_numpy()).transform("first"))
    return text.where(text != "").astype("str")


@dataclass
class Cells:
    """A table of text, indexed by row number, and the list to which its problems are added."""

    source: Source
    table: pd.DataFrame
    problems: list[Problem]

    def __getitem__(self, column: str) -> pd.Series:
        """A column; blank if the table lacks it."""
        return self.table[column] if column in self.table else pd.Series("", self.table.index, "str", column)

    def flag(self, values: pd.Series, bad: pd.Series, message: str, remedy: str) -> None:
        """Add a problem for each bad row. `{}` in the message stands for its value."""
        found = dict.fromkeys(values[np.asarray(bad, bool)].items())
        self.problems += [
            Problem(self.source.file, message.replace("{}", str(value)[:80]), remedy, row)
            for row, value in found
        ]

    def require(self, *columns: str) -> None:
        problems = [
            Problem(
                self.source.file,
                f"It has no column '{name}', only: {', '.join(self.table.columns)[:300]}.",
                f"Add it, or name yours with `columns: {{{name}: ...}}`.",
            )
            for name in columns
            if name not in self.table
        ]
        if problems:
            raise InputError(*problems)

    def ids(self, column: str) -> pd.Series:
        """Ids are text, and must be given. Two that differ only in case may be one, so we do not guess."""
        text = self[column]
        self.flag(text, text == "", f"The {column} is empty.", "Fill it in, or delete the row.")
        if column != "slide_id":
            first = text.groupby(text.str.casefold().to_numpy()).transform("first")
            remedy = "Use one spelling if they are the same, or rename one."
            self.flag(text, text != first, f"The {column} '{{}}' differs from another only in case.", remedy)
        return text

    def linked(self, column: str, known: pd.Series, what: str) -> pd.Series:
        """Ids that must stand in another table, in that table's spelling."""
        text, names = self[column], pd.Index(known.dropna().unique())
        exact = among(text, names) | (text == "")
        if not exact.all():
            folded = pd.Series(names, index=names.str.casefold())
            text = text.where(exact, text.str.casefold().map(folded[~folded.index.duplicated(keep=False)]))
            remedy = f"Correct it, or add it there. Ids are text: '007' is not '7'. {_examples(names)}"
            self.flag(self[column], text.isna(), f"The {column} '{{}}' is not in {what}.", remedy)
        return text.where(text != "").astype("str")

    def words(self, column: str, meanings: dict[str, str]) -> pd.Series:
        meant = per_value(self[column], lambda text: meanings.get(label_key(text)))
        remedy = f"Use one of: {', '.join(dict.fromkeys(meanings.values()))}."
        self.flag(self[column], meant.isna(), f"'{{}}' is not a {column}.", remedy)
        return meant

    def numbers(self, text: pd.Series, percent: float = 1.0) -> pd.Series:
        """Finite numbers, with a decimal point or comma. `5%` is 5 times `percent`."""
        given = ~text.str.lower().isin(MISSING)
        if not given.any():
            return pd.Series(np.nan, text.index)
        plain = text.str.replace("−", "-").str.replace(r"\s*%$", "", regex=True)
        comma = plain.str.contains(",", regex=False)
        if comma.any():
            decimal = self.source.decimal
            if decimal is None and plain[comma].str.fullmatch(THOUSANDS_OR_DECIMALS).all():
                message = "In '{}' the comma may mark decimals or thousands."
                self.flag(text, comma, message, "Set `decimal: ','` or `decimal: '.'` for this table.")
            plain = plain.str.replace(",", "" if decimal == "." else ".")
        valid = plain.str.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
        values = plain.where(valid).astype("float64")
        values = values.where(np.isfinite(values)) * np.where(text.str.endswith("%"), percent, 1.0)
        self.flag(
            text, given & values.isna(), f"The {text.name} '{{}}' is not a number.", "Correct or clear it."
        )
        return values

    def labels(self, text: pd.Series, task: Task) -> pd.Series:
        """Class indices, or numbers on a continuous scale; NaN where there is no label."""
        keys = per_value(text, label_key)
        listed = keys.isin(task.spellings)
        values = keys.map(task.spellings).astype("float64")
        if not task.classes:
            return values.where(listed, self.numbers(text.where(~listed, "")))
        for typed in text[~listed].unique()[:100]:
            remedy = f"{choices(typed, task.classes)} Or map it under the task's `values`."
            self.flag(text, text == typed, f"The {text.name} '{{}}' is not a class.", remedy)
        return values

    def dates(self, column: str) -> pd.Series:
        """Dates. Whether the day or the month comes first is set, or shown by the column itself."""
        text = self[column]
        typed = pd.Series(text[~text.str.lower().isin(MISSING)].unique(), dtype="str")
        short, long = typed.str.extract(SHORT_DATE), typed.str.extract(YEAR_FIRST)
        first, second = short[0].astype("float64"), short[1].astype("float64")
        order = self.source.dates or ("dmy" if (first > 12).any() else "mdy" if (second > 12).any() else None)
        if order is None:
            unclear = text.isin(typed[first.notna() & (first != second)])
            message = "In '{}' the day or the month may come first."
            self.flag(text, unclear, message, "Set `dates: dmy` or `dates: mdy` for this table.")
        day, month = (short[1], short[0]) if order == "mdy" else (short[0], short[1])
        year = short[2].where(short[2].str.len() == 4, "20" + short[2])
        iso = (year + "-" + month + "-" + day).fillna(
            long[0] + "-" + long[1].fillna(long[3]) + "-" + long[2].fillna(long[4])
        )
        parsed = pd.to_datetime(iso, format="%Y-%m-%d", errors="coerce")
        named = iso.isna() & typed.map(_names_a_month).astype(bool)
        spelled = pd.to_datetime(typed[named], format="mixed", errors="coerce", utc=True)
        parsed[named] = spelled.dt.tz_localize(None).dt.normalize()
        bad = text.isin(typed[parsed.isna()])
        self.flag(text, bad, f"The {column} '{{}}' is not a date.", "Write it as 2026-01-31.")
        return text.map(dict(zip(typed, parsed, strict=True))).astype("datetime64[s]")


def _names_a_month(text: str) -> bool:
    """As in `3 Feb 2026` or `03-Feb-26`: a word, a day and a year."""
    return bool(re.search(r"[A-Za-z]{3}", text)) and len(re.findall(r"\d+", text)) >= 2


def _examples(names: Iterable[str]) -> str:
    return "Its ids look like: " + ", ".join(name for name, _ in zip(names, range(3), strict=False)) + "."
