"""Criteria, and the margins and choices of each analysis."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from slidetrial.study.strict import Share, Strict, Word


class Criterion(Strict):
    """A claim that the whole confidence interval must support."""

    metric: Annotated[str, Word] = Field(description="The name of a metric.")
    at_least: float | None = Field(None, description="The lower limit must reach this.")
    at_most: float | None = Field(None, description="The upper limit must not pass this.")
    test_set: str = Field("all", description="The test set; `all` is the whole test split.")
    model: str | None = Field(None, description="The model; by default each.")
    task: str | None = Field(None, description="The task; by default each that has the metric.")
    cut: str | None = Field(None, description="A cut of the task's scale.")
    class_: str | None = Field(None, alias="class", description="One class against the rest.")
    subgroup: dict[str, str] = Field({}, description="Only the cases with these values.")

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("Give `at_least`, `at_most` or both.")
        if self.at_least is not None and self.at_most is not None and self.at_least >= self.at_most:
            raise ValueError("`at_least` must be under `at_most`.")
        if self.cut and self.class_:
            raise ValueError("Give `cut` or `class`, not both.")
        return self


class Agreement(Strict):
    """Rater agreement and the consensus."""

    consensus: Annotated[Literal["majority", "median", "dawid_skene"] | None, Word] = Field(
        None, description="By default `median` for ordinal and continuous tasks, otherwise `majority`."
    )
    arm: str = Field("unaided", description="The arm or modality whose reads are the raters' own.")
    washout_days: int = Field(14, ge=0, description="Repeat reads closer than this are flagged.")
    at_least: Share = Field(
        0.4, description="The agreement below which the task may not be viable: Fleiss' kappa, or the ICC."
    )
    margin: Share = Field(
        0.1, description="How far the model's agreement may fall short of the raters' and be non-inferior."
    )


class Performance(Strict):
    """Metrics, calibration and subgroups."""

    recall: Share = Field(0.95, description="The K of precision at K% recall.")
    subgroup_margin: Share = Field(0.1, description="How far a subgroup may fall below the other cases.")
    calibration_margin: Share = Field(
        0.25, description="The slope and observed over expected must lie between 1/(1+margin) and 1+margin."
    )
