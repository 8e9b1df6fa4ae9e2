"""What is charted: a model's inputs, its outputs and, where labels have arrived, its outcomes.

Which charts there are, and each one's share of the false alarms, follows from the protocol and the baseline
alone. So neither a new month nor a late label changes the limits of another chart.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from slidetrial.stages.audit.columns import by_value, measured
from slidetrial.stages.cases import has_result
from slidetrial.stages.levels import BLANK, RARE
from slidetrial.stages.monitoring.timeline import Timeline
from slidetrial.stats.drift import BASELINE, Comparison, Series, change_in_auroc, change_in_mean
from slidetrial.stats.estimate import FEW
from slidetrial.study.task import Task

MOST_LEVELS = 6
UNSTEADY_Z = 4.0
UNSTEADY = "it already moves within the baseline, as a batch or a running number does"
RISE, FALL = (1,), (-1,)


@dataclass(frozen=True)
class Chart:
    """`shown` has the values in their own units, if those of `series` are ranks."""

    name: str
    series: Series
    directions: tuple[int, ...] = (1, -1)
    compare: Comparison = change_in_mean
    shown: Series | None = None


def _of_numbers(name: str, series: Series, directions: tuple[int, ...] = (1, -1)) -> Chart:
    return Chart(name, series.ranked(), directions, shown=series)


def input_charts(timeline: Timeline, values: pd.Series, asked: bool) -> list[Chart] | str:
    """A column's charts, or why it has none. Metadata is text, and the measures of an image are floats."""
    first = timeline.in_baseline
    if values[first].isna().all():
        return "it is empty in the baseline"
    numbers = values if values.dtype.kind == "f" else measured(values[first])
    if numbers is not None and numbers.dtype.kind == "M":
        return "it holds dates"
    if numbers is not None:
        later = values if values.dtype.kind == "f" else _numbers_like(values, numbers)
        charts = [_of_numbers("mean", timeline.blank.of(later.to_numpy(float)))]
    else:
        column = by_value(str(values.name), values[first], timeline.blank.patient[first])
        if column.rare_share > 0.5:
            return "nearly every value is rare, as in an identifier"
        counts = values[first & values.isin(set(column.levels) - {RARE, BLANK})].value_counts(sort=False)
        levels = list(counts.sort_index().nlargest(MOST_LEVELS).index)
        # Of two levels, one tells all about the other.
        members = {
            f"share of {level}": values == level for level in levels[: 1 if len(levels) == 2 else None]
        }
        members = members if len(levels) > 1 else {}
        members["share of other values"] = ~values.isin(levels)
        charts = [
            Chart(name, timeline.blank.of(np.where(values.notna(), hit, np.nan)))
            for name, hit in members.items()
        ]
    if not asked and values.dtype.kind != "f" and any(_unsteady(timeline, chart) for chart in charts):
        return UNSTEADY
    return charts


def _numbers_like(values: pd.Series, baseline: pd.Series) -> pd.Series:
    """A later value that is not a number is missing: it must not turn the column into one of names."""
    later = pd.to_numeric(values.str.replace(",", ".").str.removesuffix("%"), errors="coerce")
    return baseline.reindex(values.index).fillna(later.where(np.isfinite(later)))


def _unsteady(timeline: Timeline, chart: Chart) -> bool:
    """Whether the baseline's second half differs from its first, far beyond chance."""
    rows = chart.series.take(chart.series.period == BASELINE)
    dates = timeline.cases["date"].to_numpy()[rows.unit].astype("int64")
    halves = replace(rows, period=np.where(dates > np.median(dates), 0, BASELINE))
    return abs(change_in_mean(halves).z) > UNSTEADY_Z


def output_charts(timeline: Timeline, task: Task, decisions: pd.DataFrame) -> Iterator[Chart]:
    """None for a model with too few results in the baseline: the share without one could only fall."""
    blank, call = timeline.blank, decisions["call"].to_numpy(float)
    if len(np.unique(blank.patient[timeline.in_baseline & has_result(decisions).to_numpy()])) < FEW:
        return
    known = decisions[timeline.in_baseline].count()
    if known["score"] or (task.graded and known["call"]):
        values = blank.of(decisions["score"].to_numpy(float) if known["score"] else call)
        level = _of_numbers("mean score" if known["score"] else "mean answer", values)
        yield level
        yield Chart("spread", level.series.of(np.abs(2 * level.series.values - 1)))
    if known["call"] and not task.graded:
        for index, name in list(enumerate(task.classes))[task.type == "binary" :][:MOST_LEVELS]:
            yield Chart(f"share called {name}", blank.of(np.where(np.isnan(call), np.nan, call == index)))
    yield Chart("share without a result", blank.of(~has_result(decisions).to_numpy()), RISE)


def outcome_charts(task: Task, decisions: pd.DataFrame, labelled: Series) -> Iterator[Chart]:
    """Discrimination raises an alarm only when it falls. Calibration can go wrong either way."""
    own, truth = decisions.iloc[labelled.unit], labelled.truth
    call, score = own["call"].to_numpy(float), own["score"].to_numpy(float)
    right = np.where(np.isnan(call), np.nan, call == truth)
    if task.graded:
        yield _of_numbers("mean absolute error", labelled.of(np.abs(call - truth)), RISE)
        yield _of_numbers("bias", labelled.of(call - truth))
    elif task.type == "multiclass":
        yield Chart("accuracy", labelled.of(right), FALL)
    else:
        yield Chart("AUROC", labelled.of(score), FALL, change_in_auroc)
        yield Chart("sensitivity", labelled.of(np.where(truth == 1, right, np.nan)), FALL)
        yield Chart("specificity", labelled.of(np.where(truth == 0, right, np.nan)), FALL)
        error = np.where(own["is_probability"].eq(True), truth - score, np.nan)
        yield Chart("observed minus expected", labelled.of(error))
        yield Chart("overconfidence", labelled.of(error * (1 - 2 * score)))
