"""The rows of detection_rates.py for reader studies and control charts."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from slidetrial.simulate.design import CLASSES, Design
from slidetrial.stages.cases import Question
from slidetrial.stages.monitoring.drift import Monitored, watches
from slidetrial.stages.monitoring.timeline import Timeline
from slidetrial.stages.readers.arms import Arm, paired
from slidetrial.stages.results import Results
from slidetrial.stats import Sample
from slidetrial.stats.mrmc import reader_differences
from slidetrial.study.monitoring_settings import Monitoring
from slidetrial.study.protocol import ONLY_TASK

READ = Design(rescan_share=0, train_share=0, tune_share=0, reliance=0.0)
BASELINE_MONTHS = 6
MONITORING = Monitoring(baseline=("2025-01-01", "2025-06-30"))
INPUTS = ["site", "scanner", "sex", "age", "body_site"]
STABLE = replace(READ, raters=0, reliance=None, slides_per_patient=1, months=30, stable_months=12)


def every_read(slide, rater, aided, rng):
    return np.ones(len(slide), bool)


def some_missing(slide, rater, aided, rng):
    return rng.random(len(slide)) > 0.3


def split_plot(slide, rater, aided, rng):
    return slide % 2 == rater % 2


def one_arm_each(slide, rater, aided, rng):
    return rater % 2 == aided


@dataclass(frozen=True)
class ReaderRow:
    """A study counts when the test of `metric` has p under 0.05. `kept` picks the reads that were made."""

    cohort: str
    design: Design
    kept: Callable = every_read
    metric: str = "auroc"
    check: str = "reader_superiority"

    def sized(self, patients):
        return replace(self.design, patients=patients) if patients <= 500 else None

    def fails(self, trial):
        reads, rng = trial.cohort.ratings, np.random.default_rng(trial.design.seed)
        slide, rater, aided = (pd.factorize(reads[column])[0] for column in ("slide_id", "rater", "arm"))
        made = self.kept(slide, rater, aided, rng)
        shape = slide.max() + 1, rater.max() + 1, 2
        calls, scores = (
            np.where(made, given, np.nan).reshape(shape)
            for given in (reads["label"] == CLASSES[1], reads["score"])
        )
        arms = (
            Arm("", *map(pd.DataFrame, (calls[..., n], scores[..., n], calls[..., n] * np.nan)))
            for n in (1, 0)
        )
        slides = trial.cohort.slides
        truth = (slides["label"] == CLASSES[1]).to_numpy(float)
        answers = [
            arm.answers(Question(trial.study.task), truth, self.metric == "auroc") for arm in paired(*arms)
        ]
        return (
            reader_differences(*answers, Sample(slides["patient_id"]), [self.metric])[self.metric].p_value
            < 0.05
        )


@dataclass(frozen=True)
class DriftRow:
    """A laboratory counts when one of `charts` raises an alarm after the change; else on any alarm."""

    cohort: str
    design: Design
    charts: tuple[str, ...] = ()
    review: int | None = None
    check: str = "drift"

    def sized(self, patients):
        return replace(self.design, patients=patients * self.design.months) if patients == 200 else None

    def fails(self, trial):
        timeline = Timeline.of(MONITORING.model_copy(update={"review": self.review}), trial.cases)
        cases = timeline.cases
        if self.review:
            # Only the review sample is used where a band is not wholly labelled; one label in 50 is late.
            late = np.random.default_rng(trial.design.seed).random(len(cases)) < 0.02
            timeline = replace(timeline, cases=cases.assign(_value=cases["_value"].mask(late)))
        score = trial.cohort.vendor.query("run == 1").set_index("slide_id")["score"][cases.index]
        decisions = pd.DataFrame(
            {"score": score, "call": (score >= 0.5).astype(float), "is_probability": True}
        )
        monitored = Monitored(ONLY_TASK, timeline, cases[INPUTS], {"vendor": decisions})
        first = self.design.stable_months - BASELINE_MONTHS if self.charts else 0
        return any(
            point.alarm and point.period >= first and (chart.name in self.charts or not self.charts)
            for watch in watches(trial.study, [monitored], Results("monitoring"))
            if not self.charts or any(chart.name in self.charts for chart in watch.charts)
            for chart, points in watch.points
            for point in points
        )


def within(months, **change):
    return replace(STABLE, months=STABLE.stable_months + months, **change)


ROWS = (
    ReaderRow("**Five readers who lean on the model, AUROC**", replace(READ, reliance=0.3)),
    ReaderRow("No effect, five readers read everything, AUROC", READ),
    ReaderRow("The same, sensitivity", READ, metric="sensitivity"),
    ReaderRow("No effect, 30% of reads missing, AUROC", READ, some_missing),
    ReaderRow(
        "No effect, two groups of four readers with half of the slides each",
        replace(READ, raters=8),
        split_plot,
    ),
    ReaderRow("No effect, four readers in each arm and none in both", replace(READ, raters=8), one_arm_each),
    DriftRow(
        "**Scores shift by 0.5 SD, caught within 2 months**", within(2, score_shift_sd=0.5), ("mean score",)
    ),
    DriftRow(
        "**Scores drift by 0.05 SD a month, caught within 9**",
        within(9, score_drift_sd=0.05),
        ("mean score",),
    ),
    DriftRow(
        "**Logits double and AUROC is unchanged, caught within 6 months**",
        within(6, score_stretch=2.0),
        ("observed minus expected", "overconfidence"),
    ),
    DriftRow(
        "**AUROC falls from 0.965 to 0.88, caught within 3 months**",
        within(3, score_noise_sd=0.7),
        ("AUROC",),
    ),
    DriftRow(
        "**A new scanner takes a tenth of the cases, caught within 3 months**",
        within(3, new_scanner_share=0.1),
        ("share of other values",),
    ),
    DriftRow("24 stable months", STABLE),
    DriftRow(
        "The same, 5% positive, 1.45 slides a patient, a review sample of 40",
        replace(STABLE, prevalence=0.05, slides_per_patient=1.45),
        review=40,
    ),
)
