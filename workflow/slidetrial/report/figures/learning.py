"""The learning curve."""

import pandas as pd
from matplotlib.figure import Figure

from slidetrial.report.figures.style import colour, name_axis, panels


def learning_curve(rows: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(height_in=2.6)
    patients = rows["group"].str.removeprefix("train_patients=").astype(int)
    axes.vlines(patients, rows["lower"], rows["upper"], color=colour(0), lw=0.8)
    axes.plot(patients, rows["estimate"], "o-", color=colour(0), ms=4, lw=1.2)
    axes.set(xlim=(0, None), xlabel="Patients trained on")
    name_axis(axes, "y", rows["metric"].iloc[0])
    return figure
