"""Leaks, confounders, hidden strata and the cohort table."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from slidetrial.report import tables, wording
from slidetrial.report.blocks import Block, Figure, Heading, Section, Table
from slidetrial.report.figures.forest import MOST_ROWS, forest
from slidetrial.report.outputs import Outputs, pick

SHOWN_SLIDES = 50
SHOWN_LEVELS = 12
OPEN_ROWS = 60
FAULTS = {
    "patient_leakage": "patients who leak between training and testing",
    "duplicate_images": "duplicate images",
    "external_site": "no external site",
    "confounder": "metadata tied to the label",
    "metadata_baseline": "a label that metadata alone predicts",
    "within_level": "a model that gains from metadata",
    "hidden_stratum": "a group in which a model errs more",
}
HOW_TO_READ = (
    "A model that has seen a test patient, or that can tell the label from the site's stain, scores well "
    "here and badly in a clinic. Leaked slides are left out of every estimate. A confounder changes no "
    "estimate: it is a reason to read the performance within its levels. Only the columns of the slides "
    "table can be screened, and an inconclusive check is no evidence that all is well."
)


def section(outputs: Outputs) -> Section:
    blocks = list(_leaks(outputs))
    for name in outputs.study.tasks:
        rows = outputs.select(stage="audit", task=name)
        parts = {
            "Cohort": _cohort(pick(outputs.table("audit", "cohort"), task=name)),
            "Confounders": _confounders(name, rows, outputs.study.audit.confounder_margin),
            "Performance within levels": _within(outputs, name, rows),
            "Hidden strata": _strata(pick(outputs.table("audit", "strata"), task=name)),
        }
        for title, part in parts.items():
            if own := list(part):
                blocks += [Heading(outputs.heading(name, title)), *own]
    return Section("audit", "Leaks and confounders", _result(outputs), blocks, HOW_TO_READ)


def _result(outputs: Outputs) -> str:
    findings = pick(outputs.findings, stage="audit")
    failed = [fault for check, fault in FAULTS.items() if (outputs.status(check) == "fail").any()]
    counts = findings["status"].value_counts()
    rest = [
        f"{counts[status]:,} {words}"
        for status, words in (
            ("pass", "held"),
            ("inconclusive", "inconclusive"),
            ("not_assessed", "not assessed"),
        )
        if status in counts
    ]
    found = (
        f"The audit found {wording.listing(failed, len(FAULTS))}."
        if failed
        else "No check of the audit failed."
    )
    return found + f" {'Other checks' if failed else 'Checks'}: {wording.listing(rest)}." * bool(rest)


def _leaks(outputs: Outputs) -> Iterator[Block]:
    for name, caption, columns in (
        ("leaks", "Slides left out of every estimate", {"reason": "Reason"}),
        ("copies", "Copies of one image", {"copy_set": "Image", "match": "Match"}),
    ):
        table = outputs.table("audit", name)
        if len(first := table.head(SHOWN_SLIDES)):
            cells = {
                "Slide": outputs.shown(first["slide_id"]),
                "Patient": outputs.shown(first["patient_id"], "patient_id"),
                "Split": first["split"],
            } | {title: first[column].astype("str") for column, title in columns.items()}
            more = f" (the first {SHOWN_SLIDES} of {len(table):,})" * (len(table) > SHOWN_SLIDES)
            yield Table(pd.DataFrame(cells), caption + more, folded=len(first) > SHOWN_LEVELS)


def _cohort(rows: pd.DataFrame) -> Iterator[Block]:
    if rows.empty:
        return
    text = [
        f"{n:,}" if np.isnan(share) else f"{n:,} ({share:.0%})"
        for n, share in zip(rows["n"], rows["share"], strict=True)
    ]
    # A level's name can recur, as when a user has a site called "(other)", so rows are matched by position.
    rows = rows.assign(text=text, position=rows.groupby("part").cumcount())
    names = rows.groupby("position").agg(column=("column", "first"), level=("level", "first"), n=("n", "sum"))
    names = names.loc[names.groupby("column")["n"].rank(ascending=False, method="first") <= SHOWN_LEVELS]
    cells = rows.pivot(index="position", columns="part", values="text")[rows["part"].unique()]
    front = {"Column": names["column"].mask(names["column"].duplicated(), ""), "Level": names["level"]}
    caption = (
        "The cases that have a settled reference and did not leak. Values that few patients have are pooled."
    )
    if len(names) < len(cells):
        caption += f" Each column's {SHOWN_LEVELS} largest levels are shown; all are in audit/cohort.csv."
    table = pd.DataFrame(front).join(cells.rename(columns=lambda part: part[0].upper() + part[1:]))
    yield Table(table, caption, folded=len(table) > OPEN_ROWS)


def _confounders(task: str, rows: pd.DataFrame, margin: float) -> Iterator[Block]:
    ties = rows[rows["metric"].isin(("cramers_v", "correlation_ratio")) & rows["estimate"].notna()]
    if ties.empty:
        return
    metric = ties["metric"].iloc[0]
    ties = ties.assign(
        column=ties["subject"] + np.where(ties["group"].str.contains("levels="), ", each value", ""),
        subject=np.where(ties["group"].str.startswith("split="), "Train and tune", "Test"),
    )
    ties = _worst_first(ties, ties["estimate"])
    first = f" The {MOST_ROWS} strongest are drawn." * (ties["column"].nunique() > MOST_ROWS)
    caption = (
        f"Each column's association with the label, from 0 for none to 1. A column fails when its whole "
        f"interval is right of the dashed margin. Lower limits allow for the number of columns.{first}"
    )
    yield Figure(f"confounders_{task}", forest(ties, [metric], by="column", lines={metric: margin}), caption)
    cells = tables.by_row(ties, {"column": "Column", "subject": "Split"}, [metric])
    yield Table(cells, "Each column's association with the label", folded=True)


def _within(outputs: Outputs, task: str, rows: pd.DataFrame) -> Iterator[Block]:
    rows = rows[rows["metric"].isin(("auroc_within", "auroc_gap"))]
    if rows.empty:
        return
    names = rows["group"].str.removeprefix("within=").str.replace("; levels=", ", ")
    rows = _worst_first(rows.assign(column=names), rows["estimate"].where(rows["metric"] == "auroc_gap"))
    margin, graded = outputs.study.audit.within_level_margin, outputs.study.tasks[task].graded
    caption = (
        "Each model's AUROC among cases that share a level, and what that takes from its AUROC over all "
        "cases. A model that reads only the site has 0.5 within sites."
    ) + " The AUROC is for the upper half of the scale against the lower." * graded
    drawing = forest(rows, ["auroc_within", "auroc_gap"], by="column", lines={"auroc_gap": margin})
    yield Figure(f"within_levels_{task}", drawing, caption)
    cells = tables.by_row(rows, {"subject": "Model", "column": "Within"}, ["auroc_within", "auroc_gap"])
    yield Table(cells, "AUROC within the levels of each column", folded=True)
    levels = pick(outputs.table("audit", "within_levels"), task=task)
    suspects = pick(outputs.findings, check="confounder", task=task, status="fail")["subject"]
    if len(levels) and len(levels := levels[levels["column"].isin(suspects)]):
        levels = levels.assign(metric="auroc", level=levels["column"] + ": " + levels["level"])
        drawing = forest(levels, ["auroc"], by="level", lines={"auroc": 0.5})
        yield Figure(
            f"confounded_levels_{task}", drawing, "AUROC in each level of the confounders. Dashed: chance."
        )


def _worst_first(rows: pd.DataFrame, harm: pd.Series) -> pd.DataFrame:
    """Columns in order of harm. Within each, subjects keep their order, and so their colours."""
    worst = harm.groupby(rows["column"]).transform("max")
    return rows.assign(worst=worst).sort_values(["worst", "column"], ascending=[False, True], kind="stable")


def _strata(rows: pd.DataFrame) -> Iterator[Block]:
    if rows.empty:
        return
    rows = rows.sort_values("adjusted_p", kind="stable").groupby("subject").head(SHOWN_LEVELS)
    rates = rows.rename(columns={"rate": "estimate"}).assign(metric="accuracy")
    cells = {
        "Model": rows["subject"],
        "Group": rows["group"],
        "Share of": rows["errors"],
        "In the group": tables.shown(rates),
        "Elsewhere": rows["rate_elsewhere"].map(wording.percent),
        "Patients": rows["n_patients"].map("{:,}".format),
        "Adjusted p": rows["adjusted_p"].map(wording.p_value),
        "Confirmed": np.where(rows["confirmed"], "yes", "no"),
    }
    caption = (
        "Groups that one half of the patients suggested, as measured in the other half. "
        "A group is listed twice if both halves suggested it."
    )
    yield Table(pd.DataFrame(cells), caption, folded=True)
