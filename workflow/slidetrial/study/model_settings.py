"""What every model under test declares, and the model that is only a file of predictions."""

from typing import Self

from pydantic import Field, model_validator

from slidetrial.study.monitoring_settings import Claims
from slidetrial.study.source import Source
from slidetrial.study.strict import Share, Strict

RULES = ("value", "sensitivity", "specificity", "ppv", "youden", "balance_errors")


class Threshold(Strict):
    """A number, or one rule that picks it on the tune split. A score at the threshold is positive."""

    value: float | None = Field(None, description="The threshold itself; `threshold: 0.5` is the same.")
    sensitivity: float | None = Field(None, gt=0, le=1, description="The highest that reaches this.")
    specificity: float | None = Field(None, gt=0, le=1, description="The lowest that reaches this.")
    ppv: Share | None = Field(None, description="The lowest that reaches this.")
    youden: bool = Field(False, description="The one with the largest sensitivity plus specificity.")
    balance_errors: bool = Field(False, description="The one with as many false alarms as misses.")
    confident: bool = Field(False, description="Reach the target with the lower confidence limit.")
    test_set: str | None = Field(
        None, description="Weight the tune split to this test set's prevalence. Its slides are not used."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, value: object) -> object:
        if value in ("youden", "balance_errors"):
            return {value: True}
        return {"value": value} if isinstance(value, str | int | float) else value

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if len(self._given()) != 1:
            raise ValueError(f"Give a number, or exactly one of {', '.join(RULES[1:])}.")
        if self.confident and self.rule not in ("sensitivity", "specificity", "ppv"):
            raise ValueError("`confident` goes with a sensitivity, specificity or ppv target.")
        if self.test_set and self.rule == "value":
            raise ValueError("`test_set` goes with a rule, not with a number.")
        return self

    def _given(self) -> list[str]:
        return [r for r in RULES if getattr(self, r) is not None and getattr(self, r) is not False]

    @property
    def rule(self) -> str:
        return self._given()[0]

    @property
    def target(self) -> float | None:
        return self.sensitivity or self.specificity or self.ppv


class ModelSettings(Strict):
    """Keys of every model. None of them changes a tile's score."""

    task: str | None = Field(None, description="The task that it answers, if the study has several.")
    threshold: Threshold | None = Field(
        None, description="For a binary task. Without it, scores get only the metrics that need no threshold."
    )
    trained_on: Source | None = Field(
        None, description="A table of what it has seen: `patient_id`, and optionally `site` and `slide_id`."
    )
    claims: Claims = Field([], description="The developer's figures, or a study whose results they are.")
    probabilities: bool | None = Field(
        None, description="Whether scores are probabilities. By default they are if all lie between 0 and 1."
    )


class Predictions(ModelSettings):
    """A model whose scores were made elsewhere."""

    predictions: Source = Field(description="The predictions table.")
