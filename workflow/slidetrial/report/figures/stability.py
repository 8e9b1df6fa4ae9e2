"""Flip rates against a margin, dose-response curves, and the slides that flip."""

from math import ceil

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from slidetrial.report.figures.style import GREY, colour, legend_below, panels, short

CHANGES = {"became right": colour(0), "became wrong": colour(1), "changed": colour(4), "lost": "#000000"}


def _in_per_cent(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(PercentFormatter(1, decimals=0))


def dose_response(rates: pd.DataFrame, changes: pd.DataFrame, margin: float) -> Figure:
    """A panel per `label`, with the flip rate of each `class` by `level`, and the accuracy that is lost."""
    labels, classes = list(rates["label"].unique()), list(rates["class"].unique())
    columns = min(4, max(len(labels), 2))
    figure, axes = panels(columns, ceil(len(labels) / columns), 1.75 + 0.6 * (len(labels) <= 4), share_y=True)
    for panel, label in zip(axes, labels, strict=False):
        own = rates[rates["label"] == label]
        levels = pd.Index(own["level"].unique())
        for n, name in enumerate(classes):
            rows = own[own["class"] == name]
            x = levels.get_indexer(rows["level"]) + (n - (len(classes) - 1) / 2) * 0.3 / len(classes)
            panel.vlines(x, rows["lower"], rows["upper"], color=colour(n), lw=0.8, alpha=0.6)
            panel.plot(x, rows["estimate"], "o-", color=colour(n), ms=3, lw=1.1)
        lost = changes[changes["label"] == label]
        panel.plot(levels.get_indexer(lost["level"]), -lost["estimate"], "x:", color="black", ms=3.5, lw=0.8)
        panel.axhline(margin, color=GREY, ls="--", lw=0.8)
        panel.set_xticks(range(len(levels)), levels, rotation=45 * (len(levels) > 4))
        panel.set(title=short(label, 24), xlim=(-0.5, len(levels) - 0.5))
        panel.set_xlabel(short(own["unit"].iloc[0], 30), fontsize=7)
    for panel in axes[len(labels) :]:
        panel.remove()
    _in_per_cent(axes[0].yaxis)
    figure.supylabel("Decisions that change", fontsize=8.5)
    handles = [Line2D([], [], color=colour(n), marker="o", ms=3) for n in range(len(classes))]
    names = [f" {short(name or 'all')}" for name in classes]
    if len(changes):
        handles, names = (
            [*handles, Line2D([], [], color="black", marker="x", ls=":")],
            [*names, "accuracy lost"],
        )
    figure.legend(handles, names, loc="outside lower center", ncols=min(len(names), 5))
    return figure


def flip_rates(rates: pd.DataFrame, margin: float) -> Figure:
    """A row per `label` and a colour per `class`."""
    labels, classes = pd.Index(rates["label"].unique()), list(rates["class"].unique())
    figure, (panel,) = panels(height_in=1 + len(labels) * (0.12 + 0.07 * len(classes)), wide=True)
    for n, name in enumerate(classes):
        rows = rates[rates["class"] == name]
        y = labels.get_indexer(rows["label"]) + (n - (len(classes) - 1) / 2) * 0.6 / len(classes)
        panel.hlines(y, rows["lower"], rows["upper"], color=colour(n), lw=1.2)
        panel.plot(rows["estimate"], y, "o", color=colour(n), ms=3.5, clip_on=False)
    panel.axvline(margin, color=GREY, ls="--", lw=0.8)
    panel.set_yticks(range(len(labels)), [short(label, 44) for label in labels])
    panel.set(ylim=(len(labels) - 0.5, -0.5), xlim=(0, None), xlabel="Decisions that change")
    _in_per_cent(panel.xaxis)
    legend_below(figure, classes)
    return figure


def flip_map(flips: pd.DataFrame, conditions: list[str]) -> Figure:
    """A row per `code` and a column per condition, coloured by the kind of `change`."""
    kinds = flips.assign(kind=pd.Index(CHANGES).get_indexer(flips["change"]))
    grid = kinds.pivot_table("kind", "code", "condition", "max").reindex(
        flips["code"].unique(), columns=conditions
    )
    figure, (panel,) = panels(height_in=1.7 + 0.15 * len(grid), wide=True)
    panel.set_facecolor("#f2f2f2")
    look = {"cmap": list(CHANGES.values()), "vmin": -0.5, "vmax": len(CHANGES) - 0.5, "linewidths": 0.6}
    sns.heatmap(grid.to_numpy(), ax=panel, cbar=False, xticklabels=False, yticklabels=False, **look)
    panel.set_xticks(
        np.arange(len(conditions)) + 0.5, [short(c, 22) for c in conditions], rotation=90, fontsize=7
    )
    panel.set_yticks(np.arange(len(grid)) + 0.5, [short(code) for code in grid.index], fontsize=7)
    seen = [name for name in CHANGES if name in set(flips["change"])]
    figure.legend([Patch(color=CHANGES[name]) for name in seen], seen, loc="outside upper center", ncols=4)
    return figure
