"""What the models would do in a clinic."""

from collections.abc import Iterator
from types import SimpleNamespace

import pandas as pd

from slidetrial.report import wording
from slidetrial.report.blocks import Block, Slider, Table
from slidetrial.report.outputs import pick
from slidetrial.report.sections.performance.view import View

COUNTS = {
    "true_positives": "Found",
    "false_negatives": "Missed",
    "false_positives": "False alarms",
    "true_negatives": "Rightly cleared",
}
RATES = ("ppv", "npv", "workload")
PER = 10_000
START_PREVALENCE = 0.1


def blocks(view: View) -> Iterator[Block]:
    steps = view.detail("prevalences")
    if steps.empty:
        return
    yield view.heading("In the clinic")
    for clinic in view.clinics:
        ranges = pick(view.detail("clinic"), test_set=clinic)
        if ranges["estimate"].notna().any():
            caption = (
                f"'{clinic}'. The confidence interval reflects the real patients, and does not narrow as the "
                "clinic grows. The range for the next cases adds the luck of those cases."
            )
            yield Table(_two_ranges(view, clinic, ranges), caption)
    yield _slider(view, steps)


def _two_ranges(view: View, clinic: str, ranges: pd.DataFrame) -> pd.DataFrame:
    lines = []
    for model, own in ranges.groupby("subject", sort=False):
        seen = own.set_index("metric")
        sure = pick(view.rows(), subject=model, test_set=clinic).set_index("metric")
        for metric in ("ppv", "npv"):
            numbers = [
                wording.number(t.at[metric, end], metric) for t in (sure, seen) for end in ("lower", "upper")
            ]
            value = wording.number(sure.at[metric, "estimate"], metric)
            lines.append(
                [
                    model,
                    wording.label(metric),
                    value,
                    "{} to {}".format(*numbers[:2]),
                    "{} to {}".format(*numbers[2:]),
                ]
            )
        for metric in ("false_negatives", "false_positives"):
            value, lower, upper = map(_whole, seen.loc[metric, ["estimate", "lower", "upper"]])
            lines.append([model, COUNTS[metric], value, "", f"{lower} to {upper}"])
    next_cases = f"Range in the next {ranges['cases'].iloc[0]:,} {view.task.unit}s"
    return pd.DataFrame(lines, columns=["Model", "Metric", "Estimate", "95% confidence interval", next_cases])


def _whole(value: float) -> str:
    return "–" if pd.isna(value) else f"{value:.1f}" if 0 < value < 0.95 else f"{value:,.0f}"


def _slider(view: View, table: pd.DataFrame) -> Slider:
    prevalences = list(
        table.groupby("prevalence")
        .filter(lambda rows: len(rows) == table["subject"].nunique())["prevalence"]
        .drop_duplicates()
        .sort_values()
    )
    steps: list[dict[str, object]] = []
    for prevalence in prevalences:
        at = pick(table, prevalence=prevalence).to_dict("records")
        rows = [[wording.label(m), *(wording.interval(_of(row, m), m) for row in at)] for m in RATES]
        counts = [_counts(row) for row in at]
        rows += [
            [f"{name} per {PER:,}", *(_whole(own[n]) for own in counts)]
            for n, name in enumerate(COUNTS.values())
        ]
        steps.append({"prevalence": f"{prevalence * 100:.3g}%", "rows": rows})
    stated = table.loc[table["stated"], "prevalence"]
    wanted = stated.iloc[0] if len(stated) else START_PREVALENCE
    start = min(range(len(steps)), key=lambda n: abs(prevalences[n] - wanted))
    caption = "The whole test split's sensitivity and specificity, carried to any prevalence."
    return Slider(["", *table["subject"].unique()], steps, start, caption)


def _of(row: dict[str, float], metric: str) -> SimpleNamespace:
    return SimpleNamespace(estimate=row[metric], lower=row[f"{metric}_lower"], upper=row[f"{metric}_upper"])


def _counts(row: dict[str, float]) -> tuple[float, ...]:
    missed = row["misses_per_10000"]
    found = PER * row["prevalence"] - missed
    false_alarms = PER * row["workload"] - found
    return tuple(
        round(count, 6) + 0.0 for count in (found, missed, false_alarms, PER - found - missed - false_alarms)
    )
