"""Pathologists with and without the model, or on one modality and another."""

from collections.abc import Iterator

import pandas as pd

from slidetrial.report import tables, wording
from slidetrial.report.blocks import Block, Figure, Heading, Section, Table, Text
from slidetrial.report.figures.forest import forest
from slidetrial.report.outputs import Outputs, pick
from slidetrial.study.reader_settings import READER_METRICS

TITLE = "Reader study"
POOLED = "All readers"
HOW_TO_READ = (
    "A pooled figure is the mean over readers, and its interval is for other readers on other patients, "
    "so it stays wide with few readers however many cases they read. A reader's own interval is for that "
    "reader alone. A row named 'A vs B' is A minus B. Readers also change their minds on a "
    "plain second read, so not every change is the model's doing."
)


def leads(outputs: Outputs) -> bool:
    """Whether the report starts with the readers: a decision aid is judged by them, and so is a modality."""
    supports = any(task.intended_use == "decision_support" for task in outputs.study.tasks.values())
    return supports or (not outputs.study.models and len(outputs.table("readers", "comparisons")) > 0)


def headline(outputs: Outputs) -> str:
    """The difference in the leading metric, for each comparison."""
    told, study = [], outputs.study
    for row in outputs.table("readers", "comparisons").itertuples():
        offered = READER_METRICS[study.tasks[row.task].type]
        metric = next((m for m in study.readers.metrics if m in offered), offered[0])
        for found in outputs.select(
            stage="readers", task=row.task, subject=row.subject, group="", metric=metric
        ).itertuples():
            tested = f", p {wording.p_value(found.p_value)}" * bool(pd.notna(found.p_value))
            told.append(
                f"{wording.label(metric)} of {wording.count(row.readers, 'reader')}"
                f"{f' for {row.task}' * (len(study.tasks) > 1)}, {row.arm} minus {row.baseline}: "
                f"{wording.interval(found, metric)}{tested}."
            )
    lacking = "The readers' accuracy was not assessed, so the effect on pathologists is not known."
    return "\n".join(told[:8]) or lacking


def section(outputs: Outputs) -> Section:
    blocks, comparisons = list[Block](), outputs.table("readers", "comparisons")
    if comparisons.empty:
        return Section("readers", TITLE, "Not assessed: the study has no reads in a second arm.")
    for name, task in outputs.study.tasks.items():
        rows, own = outputs.select(stage="readers", task=name), pick(comparisons, task=name)
        if len(outputs.study.tasks) > 1 and len(rows):
            blocks.append(Heading(name))
        blocks += _accuracy(outputs, name, rows, own, "", READER_METRICS[task.type])
        for cut in task.cuts:
            found = list(_accuracy(outputs, name, rows, own, f"cut={cut}", READER_METRICS["binary"]))
            blocks += [Heading(f"At the cut '{cut}'"), *found] if found else []
        blocks += _changes(rows, pick(outputs.table("readers", "changes"), task=name))
    return Section("readers", TITLE, headline(outputs), blocks, HOW_TO_READ)


def _within(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """The rows of a column's levels, with the level as their group."""
    own = rows[rows["group"].str.startswith(f"{column}=")]
    return own.assign(group=own["group"].str.removeprefix(f"{column}="))


def _table(rows: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    cells = tables.by_row(rows, {"subject": "Arm"}, metrics)
    tested = pick(rows, metric=metrics[0]).set_index("subject")["p_value"]
    return cells.assign(
        **{f"p, {wording.in_sentence(metrics[0])}": cells["Arm"].map(tested).map(wording.p_value)}
    )


def _accuracy(
    outputs: Outputs,
    name: str,
    rows: pd.DataFrame,
    comparisons: pd.DataFrame,
    cut: str,
    wanted: tuple[str, ...],
) -> Iterator[Block]:
    rows = rows[
        rows["metric"].isin(wanted) & (rows["group"] + "; ").str.startswith(f"{cut}; " if cut else "")
    ]
    rows = rows.assign(group=rows["group"].str.removeprefix(cut).str.removeprefix("; "))
    pooled = pick(rows, group="")
    if pooled.empty:
        return
    metrics = [metric for metric in wanted if metric in set(pooled["metric"])]
    lines, key = dict.fromkeys(metrics, 0.0), f"{name}_{cut.replace('=', '_')}".rstrip("_")
    yield Table(
        _table(pooled, metrics), f"The mean over readers, and the differences. {tables.notes(pooled)}"
    )
    for row in comparisons[comparisons["unpaired_reads"] > 0].itertuples() if not cut else ():
        kept = pick(_within(rows, "reads"), group=row.subject)
        caption = (
            f"The arms on the reads that '{row.subject}' compares. It leaves out "
            f"{wording.count(row.unpaired_reads, 'read')} with no partner in the other arm."
        )
        yield Table(tables.by_row(kept, {"subject": "Arm"}, metrics), caption)
    if len(alone := pick(_within(rows, "patients"), group="ignored")):
        caption = (
            "Every case taken as independent. This describes these few patients only, and gets no verdict."
        )
        yield Table(_table(alone, metrics), caption)
    readers = _within(rows, "rater")
    drawn = pd.concat([pooled.assign(group=POOLED), readers])
    drawn = drawn[drawn["subject"].isin(comparisons["subject"])]
    yield Figure(
        f"readers_{key}", forest(drawn, metrics, lines=lines), "The differences, pooled and for each reader."
    )
    if len(readers):
        cells = tables.by_row(
            readers.sort_values("group", kind="stable"), {"group": "Reader", "subject": "Arm"}, metrics
        )
        yield Table(cells, "Each reader", folded=True)
    subgroups = rows[rows["group"].str.startswith(tuple(f"{column}=" for column in outputs.study.subgroups))]
    if len(subgroups):
        drawn = subgroups[subgroups["subject"].isin(comparisons["subject"])]
        caption = "The pooled differences by subgroup. They describe, and are not adjusted for their number."
        yield Figure(f"subgroups_{key}", forest(drawn, metrics, lines=lines), caption)
        cells = tables.by_row(
            subgroups.sort_values("group", kind="stable"), {"group": "Subgroup", "subject": "Arm"}, metrics
        )
        yield Table(cells, "Each subgroup", folded=True)


def _changes(rows: pd.DataFrame, counts: pd.DataFrame) -> Iterator[Block]:
    if len(counts):
        totals = counts.groupby(["subject", "metric"], sort=False)[["events", "chances"]].sum().reset_index()
        totals = totals.merge(pick(rows, group=""), on=["subject", "metric"])
        cells = {
            "Arms": totals["subject"],
            "Change": totals["metric"].map(wording.label),
            "Reads": [f"{row.events:,} of {row.chances:,}" for row in totals.itertuples()],
            "Mean over readers": tables.shown(totals),
        }
        yield Heading("Changed answers")
        yield Table(
            pd.DataFrame(cells), "In 'A vs B', each reader's change from their answer in B to theirs in A."
        )
        if "talked_into_error" in set(totals["metric"]):
            yield Text(
                "A reader can be talked into an error where they were right and the model wrong, and out "
                "of one where they were wrong and the model right. Those reads are the denominators."
            )
    if len(own := _within(rows, "reference")):
        cells = tables.by_row(own, {"subject": "Arm", "group": "Against"}, list(own["metric"].unique()))
        yield Table(cells, "Readers' agreement with themselves, which needs no reference.")
    if len(times := pick(rows, metric="reading_seconds")):
        yield Heading("Reading time")
        yield Table(_table(times.drop_duplicates("subject"), ["reading_seconds"]), "The mean over readers.")
