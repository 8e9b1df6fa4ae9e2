"""One look for every figure: colour-blind safe, and legible at a journal's column width."""

import textwrap

import matplotlib as mpl
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from slidetrial.report import wording
from slidetrial.stats import METRICS

PAGE_WIDTH_IN = 7.2
COLUMN_WIDTH_IN = 3.5
# Okabe and Ito's colours, without the yellow that vanishes on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#777777"

mpl.use("svg")
sns.set_theme(
    context="paper",
    style="ticks",
    palette=list(COLOURS),
    rc={
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 9,
        "axes.labelsize": 8.5,
        "xtick.labelsize": 8,
        "ytick.labelsize": 8,
        "legend.fontsize": 8,
        "legend.frameon": False,
        "font.sans-serif": ["DejaVu Sans"],
        "text.parse_math": False,  # A site called $a$ is text.
        "svg.hashsalt": "slidetrial",
        "pdf.fonttype": 42,
    },
)


def panels(
    columns: int = 1, rows: int = 1, height_in: float = 2.8, wide: bool = False, share_y: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure and its axes, row by row. One panel is a column wide; several, or `wide`, a page wide."""
    width_in = PAGE_WIDTH_IN if columns > 1 or wide else COLUMN_WIDTH_IN
    figure = Figure(figsize=(width_in, height_in * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, sharey=share_y).flat)


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def short(text: str, width: int = 28) -> str:
    """Users' names, cut in the middle so that names with a common start stay distinct."""
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-(width // 2 - 1) :]}"


def name_axis(axes: Axes, which: str, metric: str) -> None:
    """Label the `x` or `y` axis with a metric, in per cent if that is how it is shown."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_label_text(textwrap.fill(wording.label(metric), 26))
    if metric in METRICS and METRICS[metric].percent:
        axis.set_major_formatter(PercentFormatter(1))


def legend_below(figure: Figure, names: list[str]) -> None:
    """A key to `colour(n)` for each name, if there are several."""
    if len(names) > 1:
        handles = [mpl.lines.Line2D([], [], color=colour(n), marker="o", ms=4) for n in range(len(names))]
        columns = min(len(names), 3 if figure.get_figwidth() > COLUMN_WIDTH_IN else 1)
        figure.legend(
            handles, [" " + short(name) for name in names], loc="outside lower center", ncols=columns
        )
