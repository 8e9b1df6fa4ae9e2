"""A group of charts that share a finding: one column, or one model's outputs or outcomes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from slidetrial.report import wording
from slidetrial.report.outputs import pick
from slidetrial.stages.monitoring.charts import FALL, RISE, UNSTEADY_Z, Chart
from slidetrial.stages.monitoring.timeline import Timeline
from slidetrial.stages.results import About, Results
from slidetrial.stats.drift import BASELINE, Point, Series, chart
from slidetrial.stats.estimate import FEW

CHECK = "drift"
TYPES = (
    dict.fromkeys(("task", "subject", "family", "chart", "period"), "str")
    | {"period_end": "datetime64[s]", "n": "int64"}
    | dict.fromkeys(("baseline", "value", "z", "cusum", "limit"), "float64")
    | {"watches": "str", "alarm": "bool"}
)
WATCHES: dict[tuple[int, ...], str] = {RISE: "rise", FALL: "fall"}
MEANING = {
    "inputs": "A change of inputs is not by itself a loss of accuracy.",
    "outputs": "The cases or the model's response to them have changed; labels can show which.",
    "outcomes": "",
}
WAITING = "Nothing can be compared yet: it needs 20 patients in the baseline, and later cases"
BOTH_WITH = {
    "outputs": ", both with results",
    "outcomes": ", both with results and with labels across their range",
}


@dataclass(frozen=True)
class Watch:
    """`false_alarms` is the group's share of the budget. Outcomes rest on the `labelled` units."""

    about: About
    family: str
    timeline: Timeline
    charts: list[Chart]
    false_alarms: float
    labelled: Series | None = None

    @cached_property
    def points(self) -> list[tuple[Chart, list[Point]]]:
        horizon, each = self.timeline.settings.horizon, self.false_alarms / max(len(self.charts), 1)
        drawn = [(own, chart(own.series, horizon, each, own.directions, own.compare)) for own in self.charts]
        return [(own, points) for own, points in drawn if points]


def chart_rows(watches: list[Watch]) -> pd.DataFrame:
    rows = []
    for watch in watches:
        periods = {
            p: (watch.timeline.name(p), watch.timeline.end(p)) for p in np.unique(watch.timeline.period)
        }
        for own, points in watch.points:
            means = own.shown.means() if own.shown else {}
            rows += [
                (
                    *(watch.about.task, watch.about.subject, watch.family, own.name, *periods[p.period], p.n),
                    *(means.get(BASELINE, p.contrast.baseline), means.get(p.period, p.contrast.value)),
                    *(p.contrast.z, p.cusum, p.limit, WATCHES.get(own.directions, "both"), p.alarm),
                )
                for p in points
            ]
    return pd.DataFrame(rows, columns=list(TYPES)).astype(TYPES)


def judge(watch: Watch, alarms: pd.DataFrame, results: Results) -> None:
    about, settings = watch.about.within("charts", watch.family), watch.timeline.settings
    own = pick(alarms, task=about.task, subject=about.subject, family=watch.family)
    if len(raised := own[~own["acknowledged"]]):
        first, latest = raised["period"].iloc[[0, -1]]
        summary = f"Alarm in {_alarm(raised, first)}."
        summary += f" The latest is in {_alarm(raised, latest)}." * (latest != first)
        results.find(CHECK, about, "fail", f"{summary} {MEANING[watch.family]}".strip())
        return
    if not watch.points:
        results.find(CHECK, about, "not_assessed", f"{WAITING}{BOTH_WITH.get(watch.family, '')}.")
        return
    periods = {point.period for _, points in watch.points for point in points}
    summary = f"No {'open ' * bool(len(own))}alarm in {wording.count(len(periods), settings.period)}"
    change = f"a lasting change of {settings.margin:g} standard deviations"
    doubts = list(_doubts(watch))
    if unsure := [c.name for c, _ in watch.points if not c.compare(c.series).within(settings.margin)]:
        doubts.append(f"{change} in {wording.listing(unsure)} is not ruled out")
    summary += f", but {'; and '.join(doubts)}." if doubts else f", and {change} is ruled out."
    if max(periods) >= settings.horizon:
        summary += f" The limits were set for {settings.horizon}: choose a new baseline."
    results.find(CHECK, about, "inconclusive" if doubts else "pass", summary)


def _alarm(raised: pd.DataFrame, period: str) -> str:
    told = [
        f"{row.chart} {'rose' if row.cusum > 0 else 'fell'} "
        f"({wording.number(row.value)} against {wording.number(row.baseline)} in the baseline)"
        for row in pick(raised, period=period).itertuples()
    ]
    return f"{period}: {wording.listing(told)}"


def _doubts(watch: Watch) -> Iterator[str]:
    """A pass speaks of the present, so every chart must reach the latest period and be in control there."""
    name, latest = watch.timeline.name, watch.timeline.period.max()
    if stopped := {own.name: points[-1].period for own, points in watch.points if points[-1].period < latest}:
        which = f" for {wording.listing(list(stopped))}" * (len(stopped) < len(watch.points))
        seen = "labels" if watch.family == "outcomes" else "values"
        yield (
            f"the last {watch.timeline.settings.period} with enough {seen}{which} is "
            f"{name(max(stopped.values()))}, and the cases go on to {name(latest)}"
        )
    astray = [
        f"{own.name} (z {wording.number(point.contrast.z)} in {name(point.period)})"
        for own, points in watch.points
        if (point := _out_of_control(own, points))
    ]
    if astray:
        yield f"{wording.listing(astray)} {'is' if len(astray) == 1 else 'are'} out of control"


def _out_of_control(own: Chart, points: list[Point]) -> Point | None:
    """The last point that raised an alarm or lies far off, unless later cases have brought the sum to 0.

    The first few cases of a new period are not enough for that.
    """
    astray, since = None, 0
    for point in points:
        since += point.n
        if point.alarm or max(sign * point.contrast.z for sign in own.directions) > UNSTEADY_Z:
            astray, since = point, 0
        elif since >= FEW and not point.cusum:
            astray = None
    return astray
