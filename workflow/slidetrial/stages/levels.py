"""A metadata column as a modest number of groups."""

import numpy as np
import pandas as pd

from slidetrial.study.spelling import MISSING

BLANK = "(missing)"
RARE = "(other)"
MOST_LEVELS = 50
MOST_NUMBERS = 12
BANDS = 4


def levels_of(column: pd.Series) -> pd.Series:
    """Ordered categories. Many numbers are cut at their quartiles, and dates by quarter or year."""
    if pd.api.types.is_datetime64_any_dtype(column):
        quarters = column.dt.to_period("Q")
        column = (quarters if quarters.nunique() <= MOST_NUMBERS else column.dt.to_period("Y")).astype("str")
    text = column.astype("str")
    values = pd.Series(text.dropna().unique(), dtype="str")
    numbers = pd.to_numeric(values.str.replace(",", "."), errors="coerce").replace([np.inf, -np.inf], np.nan)
    numeric = numbers.notna().any() and (numbers.notna() | values.str.casefold().isin(MISSING)).all()
    # A site or a scanner is a name, even when it is written as a number.
    if numeric and numbers.nunique() > MOST_NUMBERS and column.name not in ("site", "scanner"):
        number = text.map(dict(zip(values, numbers, strict=True))).astype(float)
        quartiles = np.nanquantile(number, np.arange(1, BANDS) / BANDS, method="lower")
        # A value that fills a quartile by itself, such as zero, is a band of its own.
        crowded = quartiles[[(number == q).mean() > 1 / BANDS for q in quartiles]]
        band = pd.Series(np.searchsorted(quartiles, number) + np.searchsorted(crowded, number, "right"))
        band = band.set_axis(number.index).where(number.notna())
        ends = number.groupby(band).agg(["min", "max"])
        order = [f"{low:g} to {high:g}" if low < high else f"{low:g}" for low, high in ends.to_numpy()]
        text = band.map(dict(zip(ends.index, order, strict=True)))
    else:
        counts = text.value_counts(sort=False).sort_index()
        common = values.isin(counts.nlargest(MOST_LEVELS).index)
        order = list(values[common][(numbers if numeric else values)[common].sort_values().index])
        text = text.where(text.isin(order) | text.isna(), RARE)
    categories = list(dict.fromkeys([*order, RARE, BLANK]))
    return text.fillna(BLANK).astype(pd.CategoricalDtype(categories, True)).cat.remove_unused_categories()
