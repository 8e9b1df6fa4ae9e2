"""Flip rates against a margin, dose-response curves, and the slides that flip."""

from collections.abc import Mapping
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from slidetrial.report.figures.style import GREY, colour, legend_below, panels, short
from slidetrial.report.outputs import pick
from slidetrial.study.perturbations import Perturbation

ACCURACY_LOOK: dict[str, Any] = {"color": "black", "marker": "x", "ls": ":", "ms": 3, "lw": 0.8}
CHANGES = {"became right": colour(0), "became wrong": colour(1), "changed": colour(4), "lost": "#000000"}


def _in_per_cent(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(PercentFormatter(1, decimals=0))


def dose_response(
    rates: pd.DataFrame, changes: pd.DataFrame, kinds: Mapping[str, Perturbation], margin: float
) -> Figure:
    """A panel per `source`, with the flip rate of each `class` by `level`, and the accuracy that is lost."""
    sources, classes = list(rates["source"].unique()), list(rates["class"].unique())
    columns = min(4, max(len(sources), 2))
    rows = ceil(len(sources) / columns)
    figure, axes = panels(columns, rows, 1.55 + 0.7 / rows, share_y=True)
    for panel, source in zip(axes, sources, strict=False):
        _doses(panel, pick(rates, source=source), pick(changes, source=source), kinds[source], classes)
        panel.axhline(margin, color=GREY, ls="--", lw=0.8)
    for panel in axes[len(sources) :]:
        panel.remove()
    _in_per_cent(axes[0].yaxis)
    figure.supylabel("Decisions that change", fontsize=8.5)
    keys = {
        f" {short(name or 'all')}": Line2D([], [], color=colour(n), marker="o", ms=3)
        for n, name in enumerate(classes)
    }
    keys |= {"accuracy lost": Line2D([], [], **ACCURACY_LOOK)} if len(changes) else {}
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=min(len(keys), 5))
    return figure


def _doses(
    panel: Axes, rates: pd.DataFrame, changes: pd.DataFrame, kind: Perturbation, classes: list[str]
) -> None:
    """Levels are evenly spaced, and severity grows away from the unchanged image."""
    levels = pd.Index(
        sorted({kind.neutral, *rates["level"]}, reverse=bool(rates["level"].max() < kind.neutral))
    )
    x = np.arange(len(levels))

    def at_levels(rows: pd.DataFrame) -> pd.DataFrame:
        own = rows.set_index("level")[["estimate", "lower", "upper"]].reindex(levels)
        return own.fillna({"estimate": pd.Series({kind.neutral: 0})})

    for n, name in enumerate(classes):
        own, aside = (
            at_levels(pick(rates, **{"class": name})),
            (n - (len(classes) - 1) / 2) * 0.3 / len(classes),
        )
        panel.vlines(x + aside, own["lower"], own["upper"], color=colour(n), lw=0.8, alpha=0.6)
        panel.plot(x + aside, own["estimate"], "o-", color=colour(n), ms=2.5, lw=1.1)
    if len(changes):
        panel.plot(x, -at_levels(changes)["estimate"], **ACCURACY_LOOK)
    panel.plot(levels.get_loc(kind.neutral), 0, "o", color="white", mec="black", ms=5)
    panel.set_xticks(
        x, [f"{level:g}".replace("-", "−") for level in levels], fontsize=6.5, rotation=90 * (len(x) > 5)
    )
    panel.set(title=short(kind.label, 24), xlim=(-0.5, len(x) - 0.5))
    panel.set_xlabel(short(kind.unit, 32), fontsize=7)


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
