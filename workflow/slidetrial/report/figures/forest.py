"""Estimates with their intervals, a row each."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from slidetrial.report.figures.style import GREY, colour, legend_below, name_axis, panels, short

MOST_ROWS = 40


def forest(
    rows: pd.DataFrame, metrics: Sequence[str], by: str = "group", lines: Mapping[str, float] | None = None
) -> Figure:
    """A panel per metric, a row per value of `by`, a colour per subject. `lines` marks a value in a panel."""
    names = list(rows[by].unique())[:MOST_ROWS]
    subjects = [""] if by == "subject" else list(rows["subject"].unique())
    height_in = 0.9 + len(names) * (0.12 + 0.07 * len(subjects)) + 0.2 * (len(subjects) > 1)
    figure, axes = panels(len(metrics), height_in=height_in, wide=True, share_y=True)
    for panel, metric in zip(axes, metrics, strict=True):
        for n, subject in enumerate(subjects):
            own = rows[(rows["metric"] == metric) & rows[by].isin(names)]
            own = own if by == "subject" else own[own["subject"] == subject]
            y = pd.Index(names).get_indexer(own[by]) + (n - (len(subjects) - 1) / 2) * 0.7 / len(subjects)
            ends = own[["lower", "upper"]].replace([np.inf, -np.inf], np.nan)
            panel.hlines(y, ends["lower"], ends["upper"], color=colour(n), linewidth=1.2)
            panel.plot(own["estimate"], y, "o", color=colour(n), markersize=3.5)
        if lines and metric in lines:
            panel.axvline(lines[metric], color=GREY, linestyle="--", linewidth=0.8)
        panel.xaxis.set_major_locator(MaxNLocator(3 if len(metrics) > 2 else 5, steps=[1, 2, 5, 10]))
        panel.grid(axis="x", color="#e8e8e8")
        name_axis(panel, "x", metric)
    axes[0].set_yticks(range(len(names)), [short(name, 36) for name in names])
    axes[0].set_ylim(len(names) - 0.5, -0.5)
    legend_below(figure, subjects)
    return figure
