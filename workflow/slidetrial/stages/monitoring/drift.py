"""Drift: every chart is drawn within one budget of false alarms, and each group of charts gets a finding."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slidetrial import layout
from slidetrial.report import wording
from slidetrial.stages.cases import load_cases, load_decisions, models_of, predictions_for, sample_of
from slidetrial.stages.monitoring.charts import UNSTEADY, Chart, input_charts, outcome_charts, output_charts
from slidetrial.stages.monitoring.history import fingerprints, with_past_alarms
from slidetrial.stages.monitoring.review import labelled_cases, review_sample, score_bands
from slidetrial.stages.monitoring.timeline import Timeline
from slidetrial.stages.monitoring.watch import CHECK, Watch, chart_rows, judge
from slidetrial.stages.results import About, Results
from slidetrial.stages.units import unit_of_slide
from slidetrial.stats import evaluate
from slidetrial.stats.drift import Series
from slidetrial.stats.estimate import FEW
from slidetrial.study.monitoring_settings import Monitoring
from slidetrial.study.protocol import Study
from slidetrial.study.tables.slides import metadata_columns

FAMILIES = 3
BY_PERIOD = (
    "auroc",
    "sensitivity",
    "specificity",
    "calibration_slope",
    "observed_over_expected",
    "accuracy",
    "mae",
)


@dataclass(frozen=True)
class Monitored:
    """One task's units, the columns that describe their inputs, and each model's decisions on them."""

    name: str
    timeline: Timeline
    inputs: pd.DataFrame
    decisions: dict[str, pd.DataFrame]


def monitor(study: Study, settings: Monitoring, results: Results) -> None:
    tasks = [_load(study, settings, name, with_inputs=not n) for n, name in enumerate(study.tasks)]
    timeline = tasks[0].timeline
    if (patients := timeline.cases["patient_id"][timeline.in_baseline].nunique()) < FEW:
        summary = (
            f"The baseline has {wording.count(patients, 'dated test patient')}, and needs {FEW}. Lengthen it."
        )
        results.find(CHECK, About(), "not_assessed", summary)
        return
    watched = list(watches(study, tasks, results))
    points = chart_rows(watched)
    results.detail("charts", points)
    tables = [t.timeline.cases[["patient_id", "date", "_value"]] for t in tasks] + [tasks[0].inputs]
    tables += [decisions[["score", "call"]] for task in tasks for decisions in task.decisions.values()]
    key = settings.model_dump_json(exclude={"acknowledged", "margin"}) + repr(
        [list(t.decisions) for t in tasks]
    )
    alarms = with_past_alarms(points[points["alarm"]].drop(columns="alarm"), fingerprints(key, tables))
    alarms["acknowledged"] = alarms["period_end"] <= pd.Timestamp(settings.acknowledged or pd.NaT)
    results.detail("alarms", alarms)
    for watch in watched:
        judge(watch, alarms, results)
        if watch.family == "outcomes":
            own = next(task for task in tasks if task.name == watch.about.task)
            _by_period(study, own, watch, results)


def _load(study: Study, settings: Monitoring, name: str, with_inputs: bool) -> Monitored:
    timeline, slides = Timeline.of(settings, load_cases(study, name)), pd.read_parquet(layout.SLIDES)
    ids, columns = timeline.cases.index, settings.columns
    if columns is None:
        columns = [column for column in metadata_columns(slides) if column not in study.audit.follows_label]
    inputs = timeline.cases[columns if with_inputs else []]
    if with_inputs and slides["path"].notna().any():
        quality = pd.read_parquet(layout.IMAGES).set_index("slide_id").select_dtypes("floating").astype(float)
        by_unit = quality.groupby(unit_of_slide(slides, study.tasks[name])).mean()
        inputs = inputs.join(by_unit.rename(columns={name: f"{name} (measured)" for name in inputs}))
    return Monitored(
        name, timeline, inputs, {model: load_decisions(name, model, ids) for model in models_of(name)}
    )


def watches(study: Study, tasks: list[Monitored], results: Results) -> Iterator[Watch]:
    """Inputs, outputs and outcomes have a third of the false alarms each, split evenly within."""
    timeline, settings = tasks[0].timeline, tasks[0].timeline.settings
    budget, charted = settings.false_alarms / FAMILIES, dict[str, list[Chart]]()
    for column, values in tasks[0].inputs.items():
        charts = input_charts(timeline, values, asked=column in (settings.columns or ()))
        if isinstance(charts, str):
            results.detail("uncharted", pd.DataFrame({"column": [column], "reason": [charts]}))
            if charts == UNSTEADY:
                summary = f"{wording.sentence(charts)} To chart it anyway, list it in `monitoring.columns`."
                about = About(tasks[0].name, column).within("charts", "inputs")
                results.find(CHECK, about, "not_assessed", summary)
        else:
            charted[column] = charts
    for column, charts in charted.items():
        yield Watch(About(tasks[0].name, column), "inputs", timeline, charts, budget / len(charted))
    models = sum(len(task.decisions) for task in tasks)
    for own in tasks:
        task = study.tasks[own.name]
        for model, decisions in own.decisions.items():
            about = About(own.name, model)
            labelled = _labelled(study, own.timeline, decisions, about, results)
            outputs = list(output_charts(own.timeline, task, decisions))
            yield Watch(about, "outputs", own.timeline, outputs, budget / models)
            outcomes = list(outcome_charts(task, decisions, labelled))
            yield Watch(about, "outcomes", own.timeline, outcomes, budget / models, labelled)


def _labelled(
    study: Study, timeline: Timeline, decisions: pd.DataFrame, about: About, results: Results
) -> Series:
    bands = score_bands(timeline, decisions)
    if timeline.settings.review is None:
        return labelled_cases(timeline, bands, None)
    sample = review_sample(timeline, bands, timeline.settings.review, study.seed)
    names = pd.Series(timeline.period, sample.index).map(
        {p: timeline.name(p) for p in np.unique(timeline.period)}
    )
    table = sample.assign(period=names, labelled=timeline.cases["_value"].notna())[sample["drawn"]]
    results.detail(
        "review", table.drop(columns="drawn").sort_values("period", kind="stable").reset_index(), about
    )
    return labelled_cases(timeline, bands, sample["drawn"].to_numpy())


def _by_period(study: Study, own: Monitored, watch: Watch, results: Results) -> None:
    """The usual metrics and intervals, for reading beside the charts."""
    assert watch.labelled is not None
    task, decisions = study.tasks[own.name], own.decisions[watch.about.subject]
    for period in np.unique(watch.labelled.period):
        rows = watch.labelled.take(watch.labelled.period == period)
        predictions = predictions_for(task, rows.truth, decisions.iloc[rows.unit])
        sample = sample_of(study, own.timeline.cases.iloc[rows.unit]).weighted(rows.weights)
        metrics = [
            m for m in BY_PERIOD if m in predictions.offered and (m != "accuracy" or task.type != "binary")
        ]
        results.add(
            watch.about.within("period", own.timeline.name(period)), evaluate(predictions, sample, metrics)
        )
