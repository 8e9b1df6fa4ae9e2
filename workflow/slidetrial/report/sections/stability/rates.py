"""Flip rates, shifts and changes in accuracy for each condition, and the variance components."""

import pandas as pd

from slidetrial.report import tables, wording
from slidetrial.report.blocks import Block, Figure, Table
from slidetrial.report.figures.stability import dose_response, flip_rates
from slidetrial.report.outputs import pick
from slidetrial.report.sections.stability.view import View
from slidetrial.report.summary import STATUS_WORDS
from slidetrial.study.conditions import level_of, source_of

MOST_CLASSES = 7
SHIFTS = ("score_shift", "score_distance", "icc")
CHANGES = ("accuracy_change", "sensitivity_change", "specificity_change", "auroc_change", "mae_change")


def blocks(view: View) -> list[Block]:
    if view.estimates.empty:
        return []
    rows = view.estimates.assign(label=[view.label(c) for c in view.estimates["condition"]])
    rates, long = pick(rows, metric="flip_rate"), view.stage == "robustness"
    found: list[Block] = []
    if len(rates):
        found += [_figure(view, rates, pick(rows, metric="accuracy_change")), _decisions(view, rates, long)]
    for metrics, caption in ((CHANGES, "Accuracy: the condition minus the baseline"), (SHIFTS, "Scores")):
        if rows["metric"].isin(metrics).any():
            found.append(Table(tables.by_row(rows, {"label": "Condition"}, metrics), caption, folded=True))
    if len(components := pick(rows, metric="replicate_sd")):
        found.append(_components(components))
    return found


def _figure(view: View, rates: pd.DataFrame, changes: pd.DataFrame) -> Figure:
    by_class = rates[rates["rest"].str.startswith("class=")]
    if not 0 < by_class["rest"].nunique() <= MOST_CLASSES:
        by_class = pick(rates, rest="")
    by_class = by_class.assign(**{"class": by_class["rest"].str.removeprefix("class=")})
    caption = "The share of decisions that change, with 95% intervals. The dashed line is the margin."
    name = f"flip_rates_{view.name}_{view.model}"
    if view.stage != "robustness":
        return Figure(name, flip_rates(by_class, view.margin), caption)
    kinds = view.outputs.study.robustness.kinds
    caption += " The open circle is the unchanged image."
    return Figure(name, dose_response(_by_level(by_class), _by_level(changes), kinds, view.margin), caption)


def _by_level(rows: pd.DataFrame) -> pd.DataFrame:
    conditions = rows["condition"]
    return rows.assign(source=conditions.map(source_of), level=conditions.map(level_of).astype(float))


def _decisions(view: View, rates: pd.DataFrame, folded: bool) -> Table:
    own = view.conditions.set_index("condition")
    cells = rates.assign(text=tables.shown(rates)).pivot(index="condition", columns="rest", values="text")
    parts = [rest for rest in rates["rest"].unique() if rest or rates["rest"].nunique() == 1][
        : MOST_CLASSES + 2
    ]
    names = {"": "Flip rate", "score=near_threshold": "Near the threshold"}
    table = pd.DataFrame(
        {
            "Condition": [view.label(condition) for condition in own.index],
            "Verdict": own["status"].map(STATUS_WORDS),
            "Changed": [f"{row.flipped:,.0f} of {row.compared:,}" for row in own.itertuples()],
        }
    ).join(cells[parts])
    table.columns = [
        *table.columns[:3],
        *(names.get(p, p.removeprefix("class=").replace("=", " ")) for p in parts),
    ]
    return Table(table, "Changed decisions, by class", folded)


def _components(rows: pd.DataFrame) -> Table:
    total = rows["estimate"].iloc[-1] ** 2
    cells = {
        "Source": rows["condition"].str.capitalize(),
        "Standard deviation of the score": tables.shown(rows),
        "Share of the variance": [
            wording.percent(sd**2 / total) if total else "–" for sd in rows["estimate"]
        ],
    }
    caption = "Variance components within a slide. Each source is nested in the one above it."
    return Table(pd.DataFrame(cells), caption)
