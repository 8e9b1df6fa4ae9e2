"""Control charts, and reliability before and after recalibration."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slidetrial.report.figures.curves import reliability_panel
from slidetrial.report.figures.style import GREY, colour, legend_below, panels, short
from slidetrial.report.outputs import pick

MOST_TICKS = 8
STATES = ["before", "after"]


def _name_periods(axes: Axes, periods: pd.Index, most: int = MOST_TICKS) -> None:
    step = -(-len(periods) // most)
    axes.set_xticks(range(0, len(periods), step), periods[::step])
    axes.set_xlim(-0.5, len(periods) - 0.5)


def overview(points: pd.DataFrame, periods: pd.Index) -> Figure:
    """A row per `name`, coloured by how much of its limit the sum has used, with the alarms marked."""
    names = pd.Index(points["name"].unique())
    x, y = periods.get_indexer(points["period"]), names.get_indexer(points["name"])
    used = np.full((len(names), len(periods)), np.nan)
    used[y, x] = (points["cusum"] / points["limit"].clip(lower=1e-9)).clip(-1, 1)
    figure, (axes,) = panels(height_in=max(0.6 + 0.17 * len(names), 1.6), wide=True)
    axes.set_facecolor("#cccccc")
    image = axes.imshow(used, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="none")
    axes.plot(x[points["alarm"]], y[points["alarm"]], "o", color="white", markersize=3)
    axes.set_yticks(range(len(names)), [short(name, 40) for name in names])
    _name_periods(axes, periods, 6)
    bar = figure.colorbar(image, ticks=[-1, 0, 1], aspect=max(len(names), 8))
    bar.set_ticklabels(["Fell to limit", "Steady", "Rose to limit"])
    return figure


def control_charts(points: pd.DataFrame, periods: pd.Index) -> Figure:
    """For each `name`, its value by period beside its CUSUM."""
    charts = list(points.groupby("name", sort=False))
    figure, axes = panels(2, len(charts), height_in=1.5)
    for (name, own), left, right in zip(charts, axes[::2], axes[1::2], strict=True):
        x, alarm = periods.get_indexer(own["period"]), own["alarm"].to_numpy()
        left.axhline(own["baseline"].iloc[-1], color=GREY, ls=":", lw=0.9)
        left.set_title(short(name, 50), loc="left")
        right.set_title("CUSUM and its limit", loc="left")
        for sign in {"rise": [1], "fall": [-1], "both": [1, -1]}[own["watches"].iloc[0]]:
            right.plot(x, sign * own["limit"], "_--", color=GREY, lw=0.9, markersize=3, drawstyle="steps-mid")
        for panel, column in ((left, "value"), (right, "cusum")):
            panel.plot(x, own[column], "o-", color=colour(0), markersize=2.5, lw=1)
            panel.plot(x[alarm], own[column][alarm], "D", color=colour(1), markersize=4)
            _name_periods(panel, periods, 4)
    return figure


def before_and_after(curves: pd.DataFrame) -> Figure:
    """A reliability diagram for each of up to three test sets."""
    test_sets = curves["test_set"].unique()[:3]
    figure, axes = panels(len(test_sets), height_in=3.4)
    for panel, name in zip(axes, test_sets, strict=True):
        own = pick(curves, test_set=name)
        own = own.assign(subject=own["state"], x=own["predicted"], y=own["observed"])
        reliability_panel(panel, own, STATES, "As collected" if name == "all" else short(name))
    legend_below(figure, STATES)
    return figure
