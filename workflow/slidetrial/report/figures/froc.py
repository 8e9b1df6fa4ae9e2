"""The free-response ROC curve."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from slidetrial.report.figures.curves import banded
from slidetrial.report.figures.style import legend_below, panels


def froc_curves(curves: pd.DataFrame, models: list[str], rates: list[float]) -> Figure:
    figure, (axes,) = panels(height_in=3.0)
    banded(axes, curves, models)
    axes.set(xscale="log", ylim=(0, 1.02), xlabel="False marks a slide", ylabel="Lesions found")
    axes.set_xticks(rates, [f"{rate:g}" for rate in rates])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    legend_below(figure, models)
    return figure
