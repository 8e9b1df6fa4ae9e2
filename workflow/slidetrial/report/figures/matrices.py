"""Confusion matrices and rater matrices."""

import math

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slidetrial.report.figures.style import panels, short
from slidetrial.report.outputs import pick

MOST_ANNOTATED = 12


def _heat(axes: Axes, shade: pd.DataFrame, text: pd.DataFrame, scale: str = "") -> None:
    """Shaded from 0 to 1. Up to a dozen rows have their numbers in the cells; more get a colour bar."""
    small = max(shade.shape) <= MOST_ANNOTATED
    sns.heatmap(
        shade,
        ax=axes,
        vmin=0,
        vmax=1,
        cmap="Blues",
        annot=text.to_numpy() if small else False,
        fmt="",
        annot_kws={"size": 8 if max(shade.shape) < 8 else 6},
        cbar=not small,
        cbar_kws={"label": scale},
        linewidths=0.5,
        xticklabels=[short(str(name), 20) for name in shade.columns],
        yticklabels=[short(str(name), 20) for name in shade.index],
    )
    axes.tick_params(length=0, labelsize=8 if small else 6)
    axes.tick_params(axis="y", rotation=0)


def confusion(counts: pd.DataFrame, classes: list[str]) -> Figure:
    """A panel per model, shaded by the share of each true class."""
    models = list(counts["subject"].unique())
    columns = min(len(models), 3 if len(classes) <= 3 else 2 if len(classes) <= 8 else 1)
    height_in = min(1.5 + 0.28 * len(classes), 7)
    figure, axes = panels(columns, math.ceil(len(models) / columns), height_in, wide=len(classes) > 6)
    for panel, model in zip(axes, models, strict=False):
        table = (
            pick(counts, subject=model).pivot(index="truth", columns="call", values="n").loc[classes, classes]
        )
        _heat(
            panel,
            table.div(table.sum(axis=1).clip(lower=1), axis=0),
            table.map("{:,}".format),
            "Share of row",
        )
        panel.set(xlabel="Model", ylabel="Reference", title=short(model))
    for spare in axes[len(models) :]:
        spare.set_visible(False)
    return figure


def rater_matrix(values: pd.DataFrame, title: str, usage: pd.DataFrame | None) -> Figure:
    """Each pair's agreement, with own repeats on the diagonal; beside it, how each rater used the scale."""
    stacked = len(values) > 8 and usage is not None
    shape = (1, 1) if usage is None else (1, 2) if stacked else (2, 1)
    figure, axes = panels(*shape, height_in=min(2.2 + 0.2 * len(values), 6), wide=len(values) > 6)
    _heat(axes[0], values.clip(lower=0), values.map(lambda v: "" if np.isnan(v) else f"{v:.2f}"), title)
    axes[0].set(xlabel="", ylabel="", title=title)
    if usage is not None:
        shares = usage.div(usage.sum(axis=1), axis=0)
        _heat(axes[1], shares, shares.map("{:.0%}".format), "Share of reads")
        axes[1].set(xlabel="", ylabel="", title="Share of each rater's reads")
    return figure
