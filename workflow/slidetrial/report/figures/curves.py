"""ROC, precision-recall, reliability and decision curves."""

from typing import Literal

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from slidetrial.report.figures.style import GREY, colour, legend_below, panels, short
from slidetrial.report.outputs import pick


def banded(axes: Axes, curves: pd.DataFrame, models: list[str], step: Literal["pre"] | None = None) -> None:
    for n, model in enumerate(models):
        if len(own := pick(curves, subject=model)):
            own = pd.concat([own[:1].assign(x=0.0), own]) if step else own
            axes.fill_between(
                own["x"], own["lower"], own["upper"], color=colour(n), alpha=0.14, lw=0, step=step
            )
            axes.plot(
                own["x"], own["y"], color=colour(n), lw=1.3, drawstyle=f"steps-{step}" if step else "default"
            )


def _square(axes: Axes, x: str, y: str, title: str) -> None:
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=x, ylabel=y, title=title)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))


def _locked(axes: Axes, rows: pd.DataFrame, models: list[str], x: str, y: str, flip_x: bool = False) -> None:
    for n, model in enumerate(models):
        values = pick(rows, subject=model).set_index("metric")["estimate"]
        if x in values and y in values:
            at = 1 - values[x] if flip_x else values[x]
            axes.plot(at, values[y], "o", color=colour(n), mec="white", ms=7, zorder=5, clip_on=False)


def discrimination(curves: pd.DataFrame, rows: pd.DataFrame, models: list[str], clinic: str | None) -> Figure:
    """ROC and precision-recall on the whole test split, and precision-recall in a clinic."""
    test_sets = ["all", *filter(None, [clinic])]
    figure, axes = panels(1 + len(test_sets), height_in=2.9 if clinic else 3.4)
    axes[0].plot([0, 1], [0, 1], color=GREY, ls=":", lw=0.8)
    banded(axes[0], pick(curves, curve="roc", test_set="all"), models)
    _locked(axes[0], pick(rows, test_set="all"), models, "specificity", "sensitivity", flip_x=True)
    _square(axes[0], "1 − specificity", "Sensitivity", "ROC")
    for panel, name in zip(axes[1:], test_sets, strict=True):
        banded(panel, pick(curves, curve="precision_recall", test_set=name), models, step="pre")
        _locked(panel, pick(rows, test_set=name), models, "sensitivity", "ppv")
        _square(panel, "Sensitivity (recall)", "PPV (precision)", f"Precision-recall, {short(name, 14)}")
    legend_below(figure, models)
    return figure


def reliability_panel(axes: Axes, curves: pd.DataFrame, subjects: list[str], title: str) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, ls=":", lw=0.8)
    for n, subject in enumerate(subjects):
        own = pick(curves, subject=subject)
        axes.vlines(own["x"], own["lower"], own["upper"], color=colour(n), lw=0.8, alpha=0.6)
        axes.plot(own["x"], own["y"], "o-", color=colour(n), ms=3.5, lw=1)
    _square(axes, "Predicted probability", "Observed share", title)


def calibration(curves: pd.DataFrame, models: list[str]) -> Figure:
    """The reliability diagram and the decision curve of one test set."""
    figure, (left, right) = panels(2, height_in=3.3)
    reliability_panel(left, pick(curves, curve="reliability"), models, "Reliability")
    decisions = pick(curves, curve="decision")
    banded(right, decisions, models)
    first = pick(decisions, subject=decisions["subject"].iloc[0])
    right.plot(first["x"], first["treat_all"], color=GREY, ls="--", lw=0.9, label="Treat all")
    right.axhline(0, color=GREY, ls=":", lw=0.9, label="Treat none")
    top = max(decisions["y"].max(), first["treat_all"].max(), 0.005) * 1.4
    right.set(xlim=(0, 1), ylim=(-0.4 * top, top), xlabel="Threshold probability", ylabel="Net benefit")
    right.set_title("Decision curve")
    right.xaxis.set_major_formatter(PercentFormatter(1))
    right.legend(loc="upper right")
    legend_below(figure, models)
    return figure
