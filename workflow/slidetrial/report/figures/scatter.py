"""Two measurements of the same thing: against each other, and as Bland and Altman plot them."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from slidetrial.report.figures.style import GREY, colour, panels, short


def bland_altman(value: pd.Series, base: pd.Series, names: tuple[str, str], rows: pd.DataFrame) -> Figure:
    """`rows` may hold `bias`, `loa_lower` and `loa_upper`, which are drawn with their intervals."""
    figure, (left, right) = panels(2, height_in=3)
    first, second = map(short, names)
    dots = {"s": 12, "alpha": 0.6 if len(value) < 400 else 0.25, "linewidth": 0, "color": colour(0)}
    sns.scatterplot(x=base.to_numpy(), y=value.to_numpy(), ax=left, **dots)
    left.axline((base.mean(), base.mean()), slope=1, color=GREY, ls=":", lw=0.8)
    left.set(xlabel=second, ylabel=first)
    sns.scatterplot(x=((value + base) / 2).to_numpy(), y=(value - base).to_numpy(), ax=right, **dots)
    right.axhline(0, color=GREY, ls=":", lw=0.8)
    for row in (
        rows[rows["metric"].isin(["bias", "loa_lower", "loa_upper"])].dropna(subset="estimate").itertuples()
    ):
        right.axhline(row.estimate, color=colour(1), lw=1, ls="-" if row.metric == "bias" else "--")
        if row.lower < row.upper:
            right.axhspan(row.lower, row.upper, color=colour(1), alpha=0.12, lw=0)
    right.set(xlabel="Mean of the two", ylabel="Difference")
    return figure
