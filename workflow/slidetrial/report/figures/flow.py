"""The flow diagram: every listed image, and where it went."""

import pandas as pd
from matplotlib.figure import Figure

from slidetrial.report import wording
from slidetrial.report.figures.style import GREY, panels, short

BOX = {"boxstyle": "round,pad=0.45", "facecolor": "#eaf3f9", "edgecolor": "#0072B2", "linewidth": 0.8}
SIDE_BOX = BOX | {"facecolor": "#f4f4f4", "edgecolor": GREY}
LINE_IN = 0.17


def flow_diagram(steps: pd.DataFrame, evaluated: pd.DataFrame) -> Figure:
    """Those who go on run down the left, and those who leave stand to the right."""
    boxes: list[tuple[bool, list[str]]] = []
    for step in steps.itertuples():
        if step.kept:
            boxes.append((True, [f"{step.step}: {step.n:,}", wording.count(step.n_patients, "patient")]))
        elif step.n:
            boxes += [(False, [])] * boxes[-1][0]
            boxes[-1][1].append(f"{step.step}: {step.n:,}")
    if len(evaluated):
        lines = [
            f"{short(r.subject)}: {r.evaluated:,} evaluated, {r.no_result:,} no result"
            for r in evaluated.itertuples()
        ]
        boxes.append((True, lines))
    heights = [len(lines) * LINE_IN + (0.32 if kept else 0.06) for kept, lines in boxes]
    figure, (axes,) = panels(height_in=sum(heights) + 0.1, wide=True)
    axes.set(xlim=(0, 1), ylim=(sum(heights), 0))
    axes.axis("off")
    middles = [sum(heights[:n]) + height / 2 for n, height in enumerate(heights)]
    axes.plot([0.3, 0.3], [middles[0], middles[-1]], color=GREY, lw=0.8)
    for (kept, lines), y in zip(boxes, middles, strict=True):
        if kept:
            axes.text(0.3, y, "\n".join(lines), ha="center", va="center", bbox=BOX, size=8)
        else:
            axes.annotate(
                "", (0.56, y), (0.298, y), arrowprops={"arrowstyle": "->", "color": GREY, "lw": 0.8}
            )
            axes.text(0.57, y, "\n".join(lines), ha="left", va="center", bbox=SIDE_BOX, size=8)
    return figure
