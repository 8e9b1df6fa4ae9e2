"""The negative controls against chance."""

import pandas as pd
from matplotlib.figure import Figure

from slidetrial.report.figures.style import GREY, colour, panels, short

MOST_ROWS = 40


def control_intervals(rows: pd.DataFrame, margin: float) -> Figure:
    """Of very many, those furthest from chance."""
    rows = rows[(rows["estimate"] - 0.5).abs().rank(ascending=False, method="first") <= MOST_ROWS]
    figure, (axes,) = panels(height_in=0.7 + 0.25 * len(rows), wide=True)
    places = range(len(rows))
    colours = [colour(n) for n in pd.factorize(rows["subject"])[0]]
    axes.axvspan(0.5 - margin, 0.5 + margin, color=GREY, alpha=0.15, lw=0)
    axes.axvline(0.5, color=GREY, ls=":", lw=0.8)
    axes.hlines(places, rows["lower"], rows["upper"], colors=colours, lw=1.3)
    axes.scatter(rows["estimate"], places, c=colours, s=18, zorder=3, clip_on=False)
    labels = [f"{short(g, 40)}: {short(s)}" for g, s in zip(rows["group"], rows["subject"], strict=True)]
    axes.set_yticks(places, labels)
    axes.set(xlim=(0, 1), ylim=(len(rows) - 0.4, -0.6), xlabel="AUROC")
    return figure
