"""A group of charts that share a finding: one column, or one model's outputs or outcomes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from slidetrial.report import wording
from slidetrial.report.outputs import pick
from slidetrial.stages.monitoring.charts import FALL, RISE, Chart
from slidetrial.stages.monitoring.timeline import Timeline
from slidetrial.stages.results import About, Results
from slidetrial.stats.drift import BASELINE, Point, Series, chart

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
        horizon, each = self.timeline.settings.horizon, self.false_alarms / len(self.charts)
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
    """A failure speaks of the first open alarm only, so that it reads the same however many months follow."""
    about, settings = watch.about.within("charts", watch.family), watch.timeline.settings
    own = pick(alarms, task=about.task, subject=about.subject, family=watch.family)
    if len(raised := own[~own["acknowledged"]]):
        first = raised[raised["period"] == raised["period"].iloc[0]]
        told = [
            f"{row.chart} {'rose' if row.cusum > 0 else 'fell'} "
            f"({wording.number(row.value)} against {wording.number(row.baseline)} in the baseline)"
            for row in first.itertuples()
        ]
        summary = f"Alarm in {first['period'].iloc[0]}: {wording.listing(told)}. {MEANING[watch.family]}"
        results.find(CHECK, about, "fail", summary.strip())
        return
    if not watch.points:
        labelled = ", both with labels across the range of scores" * (watch.family == "outcomes")
        results.find(CHECK, about, "not_assessed", f"{WAITING}{labelled}.")
        return
    periods = {point.period for _, points in watch.points for point in points}
    summary = f"No {'open ' * bool(len(own))}alarm in {wording.count(len(periods), settings.period)}"
    unsure = [c.name for c, _ in watch.points if not c.compare(c.series).within(settings.margin)]
    change = f"a lasting change of {settings.margin:g} standard deviations"
    summary += (
        f", but {change} in {wording.listing(unsure)} is not ruled out."
        if unsure
        else f", and {change} is ruled out."
    )
    if max(periods) >= settings.horizon:
        summary += f" The limits were set for {settings.horizon}: choose a new baseline."
    results.find(CHECK, about, "inconclusive" if unsure else "pass", summary)
