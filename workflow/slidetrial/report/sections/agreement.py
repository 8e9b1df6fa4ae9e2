"""How far the raters agree."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd

from slidetrial.report import tables, wording
from slidetrial.report.blocks import Block, Figure, Heading, Section, Table, Text
from slidetrial.report.figures.forest import forest
from slidetrial.report.figures.matrices import rater_matrix
from slidetrial.report.figures.scatter import bland_altman
from slidetrial.report.outputs import Outputs, pick
from slidetrial.stats.raters import HEADLINE
from slidetrial.study.task import Task

LEADING = ("fleiss_kappa", "icc", "gwet_ac1", "gwet_ac2_quadratic", "krippendorff_alpha", "raw_agreement")
PAIRED = ("kappa", "kappa_quadratic", "raw_agreement", "ccc", "bias", "loa_lower", "loa_upper")
PROFILE = ("agreement_with_rest", "agreement_gap", "tendency")
SHOWN_TIES = 50
HOW_TO_READ = (
    "Kappa and the ICC are 1 for perfect agreement and 0 for chance. Kappa is low whenever "
    "one class is rare, "
    "so read it beside raw agreement and Gwet's coefficient. A model cannot be shown to be better than the "
    "labels that judge it: where raters split, so does the reference."
)


def section(outputs: Outputs) -> Section:
    blocks: list[Block] = []
    told = []
    for name, task in outputs.study.tasks.items():
        rows = outputs.select(stage="agreement", task=name)
        if rows.empty:
            continue
        if len(outputs.study.tasks) > 1:
            blocks.append(Heading(name))
        blocks += _blocks(outputs, name, task, rows)
        for row in pick(
            rows, subject="panel", group="", metric="icc" if task.graded else "fleiss_kappa"
        ).itertuples():
            figure = (
                f"{wording.label(row.metric)} is {wording.interval(row)} on {wording.count(row.n, task.unit)}"
            )
            told.append(
                f"For {name}, {figure}." if len(outputs.study.tasks) > 1 else f"Between raters, {figure}."
            )
    if not blocks:
        return Section("agreement", "Rater agreement", "Not assessed: the study has no repeated reads.")
    return Section(
        "agreement",
        "Rater agreement",
        " ".join(told) or "No two raters read the same cases.",
        blocks,
        HOW_TO_READ,
    )


def _blocks(outputs: Outputs, name: str, task: Task, rows: pd.DataFrame) -> Iterator[Block]:
    panel, profiles = pick(rows, subject="panel"), rows[rows["metric"].isin(PROFILE)]
    repeats = rows[rows["group"].str.startswith("reads=1 vs")]
    pairs = pick(rows, group="").query("subject != 'panel' and metric not in @PROFILE")
    if len(panel):
        panel = panel.assign(group=panel["group"].replace("", "All"))
        yield Table(
            tables.by_metric(panel, "group", LEADING),
            f"First reads. {tables.notes(panel[panel['metric'].isin(LEADING)])}",
        )
        yield Table(tables.by_metric(panel, "group"), "Every coefficient of the panel", folded=True)
        yield _matrix(outputs, name, task, list(profiles["subject"].unique()), pairs, repeats)
        yield Table(tables.by_row(pairs, {"subject": "Raters"}, PAIRED), "Each pair of raters", folded=True)
        shown = [metric for metric in PROFILE if pick(profiles, metric=metric)["estimate"].notna().any()]
        if shown:
            drawing = forest(profiles, shown, by="subject", lines={"agreement_gap": 0, "tendency": 0})
            caption = (
                "Each rater against the rest. A gap under 0 is out of line; a tendency over 0 grades higher."
            )
            yield Figure(f"raters_{name}", drawing, caption)
            yield Table(
                tables.by_row(profiles, {"subject": "Rater"}, shown),
                "Each rater against the rest",
                folded=True,
            )
    if len(points := pick(outputs.table("agreement", "points"), task=name)):
        drawing = bland_altman(
            points["value"], points["rest"], ("A read", "Mean of the other raters"), rows[:0]
        )
        yield Figure(
            f"bland_altman_{name}", drawing, "Each read against the other raters' mean (at most 2,000 reads)."
        )
    if len(repeats):
        cells = tables.by_row(
            repeats.assign(group=repeats["group"].str.removeprefix("reads=")),
            {"subject": "Rater", "group": "Reads"},
            PAIRED,
        )
        yield Table(cells, "Within each rater: a later read against the first.")
    if len(ties := pick(outputs.table("agreement", "ties"), task=name)):
        yield Text(
            f"{wording.count(len(ties), 'tie')} need adjudication, and none was broken. The list is in "
            "agreement/ties.csv; add each ruling to the ratings with the arm 'adjudication'."
        )
        first = ties.head(SHOWN_TIES)
        codes = outputs.shown(first["id"]).fillna(outputs.shown(first["id"], task.id_column))
        cells = pd.DataFrame({"Item": codes, "Tied between": first["between"], "Reads": first["reads"]})
        yield Table(
            cells, "Ties to adjudicate" + f" (the first {SHOWN_TIES})" * (len(ties) > SHOWN_TIES), folded=True
        )


def _matrix(
    outputs: Outputs, name: str, task: Task, raters: list[str], pairs: pd.DataFrame, repeats: pd.DataFrame
) -> Figure:
    metric = HEADLINE[task.type]
    between = pick(pairs, metric=metric).set_index("subject")["estimate"]
    own = pick(repeats, metric=metric, group="reads=1 vs 2").set_index("subject")["estimate"]
    values = pd.DataFrame(np.nan, raters, raters)
    for a, b in itertools.product(raters, raters):
        values.loc[a, b] = (
            own.get(a, np.nan) if a == b else between.get(f"{a} vs {b}", between.get(f"{b} vs {a}", np.nan))
        )
    usage = None
    if task.classes:
        counts = pick(outputs.table("agreement", "usage"), task=name).pivot(
            index="rater", columns="value", values="n"
        )
        usage = (
            counts.reindex(index=raters, columns=range(len(task.classes)))
            .fillna(0)
            .set_axis(task.classes, axis=1)
        )
    caption = "Each pair of raters" + (
        ", with a rater's own second read on the diagonal." if len(own) else "."
    )
    return Figure(f"matrix_{name}", rater_matrix(values, wording.label(metric), usage), caption)
