"""A developer's claims, and the control charts."""

import datetime
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from slidetrial.stats import METRICS
from slidetrial.study.analysis_settings import Criterion
from slidetrial.study.source import Source
from slidetrial.study.strict import Names, Share, Strict, Word

CASE_MIX = ("prevalence", "share")
MARGIN = 0.05
MIX_MARGIN = 0.1
CALIBRATION_MARGIN = 0.25


class Claim(Strict):
    """A figure that the developer states, to be verified on this study's cases."""

    metric: Annotated[str, Word] = Field(
        description="A model's metric; or the case mix: `prevalence`, or the `share` of a `subgroup`."
    )
    value: float = Field(description="The developer's figure.")
    margin: float | None = Field(
        None,
        gt=0,
        description=f"How much worse the local figure may be. By default {MARGIN}; {CALIBRATION_MARGIN} for "
        f"calibration and {MIX_MARGIN} for the case mix. A metric with a unit needs its own.",
    )
    test_set: str = Field("all", description="The local test set.")
    task: str | None = Field(None, description="The task; by default each that has the metric.")
    cut: str | None = Field(None, description="A cut of the task's scale.")
    class_: str | None = Field(None, alias="class", description="One class against the rest.")
    subgroup: dict[str, str] = Field({}, description="Only the cases with these values.")

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if self.metric == "share" and not self.subgroup:
            raise ValueError("Say whose share it is, as in `subgroup: {sex: female}`.")
        if self.cut and self.class_:
            raise ValueError("Give `cut` or `class`, not both.")
        if self.metric in METRICS:
            low, high = METRICS[self.metric].bounds
            if not low <= self.value <= high:
                raise ValueError(f"{self.metric} lies between {low:g} and {high:g}. Write 96% as 0.96.")
            if not self.allowed:
                raise ValueError(f"{self.metric} has no default margin. Give `margin`.")
            if high == 1 and self.allowed >= 1:
                raise ValueError("Any result would meet that margin. Write 5 points as 0.05.")
        return self

    @property
    def allowed(self) -> float:
        """The margin; 0 if there is none."""
        metric = METRICS[self.metric]
        if self.metric in CASE_MIX:
            return self.margin or MIX_MARGIN
        if metric.needs == "probabilities" and metric.better == "target":
            return self.margin or CALIBRATION_MARGIN
        return self.margin or MARGIN * (metric.bounds[1] == 1)

    def criterion(self, model: str) -> Criterion:
        """Doing better than claimed is no fault, nor is being nearer to perfect calibration."""
        metric, lower, upper = METRICS[self.metric], None, None
        ends = [self.value] if metric.target is None else [self.value, metric.target]
        if metric.better != "lower":
            lower = max(min(ends) - self.allowed, metric.bounds[0])
        if metric.better != "higher":
            upper = min(max(ends) + self.allowed, metric.bounds[1])
        where = self.model_dump(exclude={"value", "margin"})
        return Criterion(**where, model=model, at_least=lower, at_most=upper)


class ClaimedResults(Strict):
    """Claims taken from the results of another slidetrial study."""

    results: str = Field(min_length=1, description="Its results folder, or its estimates.csv.")
    model: str | None = Field(None, description="The model's name there; by default the same as here.")
    margin: Share = Field(MARGIN, description="How much worse discrimination and agreement may be here.")
    test_set: str = Field("all", description="The local test set.")

    @property
    def source(self) -> Source:
        named = self.results.lower().endswith(".csv")
        return Source(file=self.results if named else str(PurePosixPath(self.results) / "estimates.csv"))


Claims = Annotated[
    Annotated[list[Claim], Tag("<metric>")] | Annotated[ClaimedResults, Tag("<results>")],
    Discriminator(lambda value: "<metric>" if isinstance(value, list) else "<results>"),
]


class Monitoring(Strict):
    """Control charts of each later period against a baseline."""

    baseline: tuple[datetime.date, datetime.date] = Field(description="Its first and last day.")
    period: Annotated[Literal["week", "month", "quarter"], Word] = Field(
        "month", description="Calendar periods; weeks start on Monday."
    )
    horizon: int = Field(24, ge=2, le=520, description="The number of periods that `false_alarms` covers.")
    false_alarms: float = Field(
        0.05, ge=0.001, le=0.5, description="The chance of any alarm on any chart when nothing changes."
    )
    columns: Names | None = Field(
        None,
        description="The metadata to chart. By default all but identifiers, dates, those that follow from "
        "the label, and those that already move within the baseline.",
    )
    margin: float = Field(
        0.5,
        gt=0,
        description="Without an alarm, a pass must rule out a change of this many standard deviations.",
    )
    review: int | None = Field(
        None,
        ge=10,
        description="Draw about this many cases a period, across the range of scores, to be labelled.",
    )
    acknowledged: datetime.date | None = Field(
        None,
        description="Alarms of periods that had ended by this day have been dealt with, and no longer fail.",
    )

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.baseline[0] > self.baseline[1]:
            raise ValueError("The baseline's first date is after its last. Swap them.")
        return self
