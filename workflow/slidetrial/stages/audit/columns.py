"""Metadata as levels that can be screened, and shown without giving a patient away."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from slidetrial.errors import Problem
from slidetrial.stages.levels import BLANK, MOST_NUMBERS, RARE
from slidetrial.stages.units import MIXED
from slidetrial.stats.screens.levels import common_levels, rank_shares
from slidetrial.study.source import Source
from slidetrial.study.spelling import MISSING
from slidetrial.study.tables.cells import Cells

MOST_LEVELS = 100
NAMES = ("site", "scanner")
PROBED = 20
LOOKS = {
    "numbers": re.compile(r"[-+−]?[\d.,]+([eE][-+]?\d+)? *%?"),
    "dates": re.compile(r"(\d{1,4}|[A-Za-z]{3,9})[./ -](\d{1,2}|[A-Za-z]{3,9})[./ ,-]+\d{1,4}([ T,].*)?"),
}


@dataclass(frozen=True)
class Column:
    """`codes` index `levels`. For numbers and dates the first levels are bands with these `ends`."""

    name: str
    codes: np.ndarray
    levels: list[str]
    ends: list[tuple[str, str]] = field(default_factory=list)

    @property
    def rare_share(self) -> float:
        """The share of rows whose value too few patients have. Near 1 for an identifier."""
        return float(np.mean(self.codes == self.levels.index(RARE))) if RARE in self.levels else 0.0

    def span(self, first: int, last: int) -> str:
        """The name of the bands from `first` to `last`."""
        return _span(self.ends[first][0], self.ends[last][1])


def measured(values: pd.Series) -> pd.Series | None:
    """The column as numbers or dates, if it holds many and nothing else."""
    if pd.api.types.is_datetime64_any_dtype(values):
        return values
    distinct = pd.Series(values[values != MIXED].dropna().unique(), dtype="str")
    if values.name in NAMES or len(distinct) <= MOST_NUMBERS:
        return None
    # A glance at a few values spares reading each of 100,000 names as a number and as a date.
    glance = [text for text in distinct.iloc[:PROBED] if text.casefold() not in MISSING]
    for kind, look in LOOKS.items():
        if all(map(look.fullmatch, glance)) and (parsed := _parsed(distinct, kind)) is not None:
            return parsed.set_axis(distinct).reindex(values).set_axis(values.index)
    return None


def by_value(name: str, values: pd.Series, patient: np.ndarray) -> Column:
    """Each value is a level; those that only a handful of patients have are pooled, and so never shown."""
    codes, found = pd.factorize(values, sort=True)
    common = common_levels(codes, patient, MOST_LEVELS)
    renumbered = np.full(len(found) + 1, len(common))
    renumbered[common], renumbered[-1] = np.arange(len(common)), len(common) + 1
    return _tidy(name, renumbered[codes], [*found[common].astype("str"), RARE, BLANK])


def by_band(name: str, values: pd.Series, mixed: np.ndarray, bands: int) -> Column:
    """Bands of about equal size. Equal values share a band, so a column of mostly zeros keeps its others."""
    present = values.notna().to_numpy()
    given = values.to_numpy()[present]
    band = np.unique((rank_shares(given) * bands).astype(np.intp), return_inverse=True)[1]
    ends = _shown([(given[band == n].min(), given[band == n].max()) for n in range(band.max(initial=-1) + 1)])
    codes = len(ends) + (~mixed).astype(np.intp)
    codes[present] = band
    return _tidy(name, codes, [*(_span(*pair) for pair in ends), MIXED, BLANK], ends)


def _parsed(text: pd.Series, kind: str) -> pd.Series | None:
    for order in ("dmy", "mdy") if kind == "dates" else (None,):
        problems: list[Problem] = []
        cells = Cells(
            Source.model_validate({"file": "slides", "dates": order}), text.to_frame("text"), problems
        )
        parsed = cells.dates("text") if order else cells.numbers(text)
        if not problems:
            return parsed
    return None


def _shown(ends: list[tuple[np.generic, np.generic]]) -> list[tuple[str, str]]:
    """Ends rounded to a month or three digits, since a date of birth or an accession number is personal."""
    for unit in ("M", "D"):
        texts = [(_rounded(low, unit), _rounded(high, unit)) for low, high in ends]
        if len(set(texts)) == len(texts):
            return texts
    return [(f"band {number}", f"band {number}") for number in range(1, len(ends) + 1)]


def _rounded(end: np.generic, unit: str) -> str:
    if isinstance(end, np.datetime64):
        return str(end.astype(f"datetime64[{unit}]"))
    return f"{float(f'{end:.3g}'):.12g}"


def _span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def _tidy(
    name: str, codes: np.ndarray, levels: list[str], ends: list[tuple[str, str]] | None = None
) -> Column:
    used, codes = np.unique(codes, return_inverse=True)
    return Column(name, codes, [levels[level] for level in used], ends or [])
