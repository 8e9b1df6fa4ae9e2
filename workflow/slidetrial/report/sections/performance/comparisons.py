"""Models against each other and against the raters, and subgroups against each other."""

import itertools
from collections.abc import Iterator

import pandas as pd

from slidetrial.report import tables, wording
from slidetrial.report.blocks import Block, Figure, Table
from slidetrial.report.figures.forest import MOST_ROWS, forest
from slidetrial.report.outputs import pick
from slidetrial.report.sections.performance.view import View

BY_SUBGROUP = ("sensitivity", "specificity", "auroc", "kappa_quadratic", "accuracy", "icc", "mae", "bias")


def blocks(view: View) -> Iterator[Block]:
    yield from _models(view)
    yield from _raters(view)
    if not view.cut:
        yield from _subgroups(view)


def _models(view: View) -> Iterator[Block]:
    pairs = [f"{a} vs {b}" for a, b in itertools.combinations(view.models, 2)]
    rows = pick(view.rows(models_only=False), test_set="all")
    metrics = ("sensitivity", "specificity", "auroc") if view.is_binary else view.leading[:4]
    rows = rows[rows["subject"].isin(pairs) & rows["metric"].isin(metrics)]
    if len(rows):
        cells = {
            "Models": rows["subject"],
            "Metric": rows["metric"].map(wording.label),
            "First minus second": tables.shown(rows),
            "p": rows["p_value"].map(wording.p_value),
        }
        yield view.heading("Model against model")
        yield Table(
            pd.DataFrame(cells),
            "Paired on the same patients. The p-values are not adjusted, and a large one does not "
            "show equality.",
        )


def _raters(view: View) -> Iterator[Block]:
    group = "reference=other_raters"
    parts = []
    for model in view.models:
        own, theirs = (
            view.rows(group, models_only=False),
            view.rows(f"{group}; beside={model}", models_only=False),
        )
        parts += [
            pick(own, subject=model).assign(model=model, subject="Model"),
            pick(theirs, subject="raters").assign(model=model, subject="A rater, on average"),
            pick(own, subject=f"{model} vs raters").assign(model=model, subject="Difference"),
        ]
    if len(rows := pd.concat(parts)):
        cells = tables.by_row(rows, {"model": "Model", "subject": ""}, list(rows["metric"].unique()))
        yield view.heading("Model against raters")
        yield Table(
            cells,
            "Each rater is left out in turn; that rater and the model are both scored against the "
            "consensus of the rest.",
        )


def _subgroups(view: View) -> Iterator[Block]:
    levels = pick(view.outputs.table("performance", "subgroups"), task=view.name)
    if levels.empty:
        return
    rows = view.outputs.select(stage="performance", task=view.name, test_set="all")
    rows = rows.merge(levels[["subject", "group", "column", "level"]], on=["subject", "group"])
    metrics = [m for m in BY_SUBGROUP if pick(rows, metric=m)["estimate"].notna().any()][:3]
    if not metrics:
        return
    rows = rows.assign(group=rows["column"] + ": " + rows["level"])
    yield view.heading("Subgroups")
    names = list(rows["group"].unique())
    for page, start in enumerate(range(0, len(names), MOST_ROWS), 1):
        drawing = forest(rows[rows["group"].isin(names[start : start + MOST_ROWS])], metrics)
        caption = "The whole test split by subgroup. A missing point is undefined there, as with one class."
        yield Figure(view.file(f"subgroups_{page}"), drawing, caption)
    yield Table(
        tables.by_row(rows, {"subject": "Model", "group": "Subgroup"}, metrics), "Each subgroup", folded=True
    )
    if len(tests := view.by("across")):
        cells = {
            "Model": tests["subject"],
            "Column": tests["group"],
            "Metric": tests["metric"].str.removesuffix("_heterogeneity").map(wording.label),
            "p": tests["p_value"].map(wording.p_value),
            "Note": tests["note"],
        }
        yield Table(pd.DataFrame(cells), "Tests of heterogeneity", folded=True)
