"""Each model's leading metrics on every test set side by side, and the figures behind them."""

import math
from collections.abc import Iterator

import pandas as pd

from slidetrial.report import tables, wording
from slidetrial.report.blocks import Block, Figure, Table, Text
from slidetrial.report.figures import curves
from slidetrial.report.figures.matrices import confusion
from slidetrial.report.figures.scatter import bland_altman
from slidetrial.report.outputs import pick
from slidetrial.report.sections.performance.view import View

PER_CLASS = ("sensitivity", "specificity", "ppv", "npv", "auroc")
RULES = {
    "youden": "the largest sensitivity plus specificity",
    "balance_errors": "as many false alarms as misses",
}


def blocks(view: View) -> Iterator[Block]:
    yield view.heading("Results by test set")
    if view.task.intended_use == "decision_support" and not view.cut:
        yield Text("These figures describe the model alone. They do not show that it helps a pathologist.")
    for model in view.models:
        yield from _model(view, model)
    lines = view.detail("curves")
    if len(pick(lines, curve="roc", test_set="all")):
        drawing = curves.discrimination(lines, view.rows(), view.models, view.clinic)
        yield Figure(
            view.file("curves"), drawing, "Bands are pointwise 95% intervals. A dot is the locked threshold."
        )
    if len(counts := view.detail("confusion")):
        caption = f"Counts of {view.task.unit}s in the whole test split."
        yield Figure(view.file("confusion"), confusion(counts, view.task.classes), caption)
    if not view.is_binary and len(classes := pick(view.by("class"), test_set="all")):
        cells = tables.by_row(classes, {"subject": "Model", "group": "Class"}, PER_CLASS).drop(
            columns="Patients"
        )
        yield Table(cells, "Each class against the rest", folded=view.task.type == "ordinal")
    for model in view.models:
        if len(points := pick(view.detail("points"), subject=model)):
            rows = pick(view.rows(), subject=model, test_set="all")
            drawing = bland_altman(points["call"], points["truth"], (model, "Reference"), rows)
            caption = (
                f"{model} against the reference, with the bias and the limits of agreement (at most 2,000 "
                "points)."
            )
            yield Figure(view.file(f"bland_altman_{model}"), drawing, caption)
    yield from _calibration(view, lines)


def _model(view: View, model: str) -> Iterator[Block]:
    rows = pick(view.rows(), subject=model)
    sizes = rows.groupby("test_set")["n"].max()
    beside = [
        rows.assign(column=[f"{name} (n = {sizes[name]:,})" for name in rows["test_set"]]),
        pick(view.rows("weighting=inverse_probability"), subject=model).pipe(_titled, "selection undone"),
        pick(view.rows("scenario=worst_case"), subject=model, test_set="all").pipe(_titled, "worst case"),
    ]
    everything = pd.concat(beside)
    leading = everything[everything["metric"].isin(view.leading)]
    recall = (
        f"Precision at recall is read at {view.outputs.study.performance.recall:.0%} recall, and "
        "is descriptive."
    )
    told = [
        _threshold(view, model),
        recall * ("precision_at_recall" in set(leading["metric"])),
        tables.notes(leading, 4),
    ]
    yield Table(
        tables.by_metric(leading, "column", view.leading).rename(columns={"Metric": model}),
        " ".join(filter(None, told)),
    )
    yield Table(tables.by_metric(everything, "column"), f"Every metric of {model}", folded=True)
    folds = pd.concat([view.by("fold"), view.by("folds")])
    if len(folds := pick(folds, subject=model)):
        cells = tables.by_row(folds, {"test_set": "Set", "group": "Fold"}, view.leading[:4])
        yield Table(
            cells,
            f"{model} out of fold. This is internal validation: it does not show that the model transfers.",
        )


def _titled(rows: pd.DataFrame, what: str) -> pd.DataFrame:
    return rows.assign(column=rows["test_set"] + f", {what}")


def _threshold(view: View, model: str) -> str:
    if view.task.type != "binary":
        return ""
    row = pick(view.outputs.table("infer", "thresholds"), task=view.name, model=model).iloc[0]
    if not row["rule"]:
        has_calls = len(pick(view.rows(), subject=model, metric="sensitivity"))
        return (
            "The calls are the model's own." if has_calls else "No threshold is set, so there are no calls."
        )
    if math.isnan(row["threshold"]):
        return f"No threshold could be locked: {row['note']}."
    if row["rule"] == "value":
        return f"The threshold, {row['threshold']:g}, was given."
    aim = RULES.get(row["rule"]) or f"{wording.in_sentence(row['rule'])} {wording.percent(row['target'])}"
    text = f"The threshold, {row['threshold']:.4g}, was locked on the tune split for {aim}."
    if not math.isnan(row["assurance"]):
        text += (
            " With a tune split of that size, the chance that it truly reaches this is "
            f"{row['assurance']:.0%}."
        )
    return text


def _calibration(view: View, lines: pd.DataFrame) -> Iterator[Block]:
    test_set = view.clinic or "all"
    if not len(pick(lines, curve="decision", test_set=test_set)):
        return
    yield view.heading("Calibration and net benefit")
    true_prevalence = view.clinic or view.outputs.study.sampling == "consecutive"
    caption = f"On '{test_set}'." + (
        "" if true_prevalence else " Its prevalence may not be a clinic's, so this is descriptive."
    )
    yield Figure(
        view.file("calibration"), curves.calibration(pick(lines, test_set=test_set), view.models), caption
    )
    metrics = ("calibration_slope", "calibration_intercept", "observed_over_expected", "brier")
    cells = tables.by_row(view.rows(), {"subject": "Model", "test_set": "Test set"}, metrics)
    yield Table(cells, "Probabilities are right when the slope and observed over expected are 1.")
