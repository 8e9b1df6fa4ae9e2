"""The three kinds of test set."""

import datetime
from typing import Annotated, Self

from pydantic import Field, model_validator

from slidetrial.study.strict import Names, Strict


class Enrichment(Strict):
    """Quotas over the strata of the test split."""

    by: Names = Field(["label"], description="Columns whose combinations are the strata.")
    at_least: int = Field(gt=0, description="The quota of each stratum.")
    size: int | None = Field(
        None, gt=0, description="After the quotas, fill up to this size in proportion to what is left."
    )
    borderline: int | None = Field(
        None, gt=0, description="In each stratum, a further quota of the cases on which raters split."
    )
    balance: Names = Field([], description="Within each level of these columns, equal numbers of each class.")


class TestSet(Strict):
    """Exactly one of `enrich`, `dates` and `prevalence`."""

    __test__ = False

    enrich: Enrichment | None = Field(None, description="An enriched set.")
    dates: tuple[datetime.date, datetime.date] | None = Field(
        None, description="A sequential set: every case from the first date to the last, both included."
    )
    prevalence: dict[str, Annotated[float, Field(gt=0, le=1)]] | None = Field(
        None,
        min_length=1,
        description="A clinic: the share of each class, of a cut, or of each level of `by`. What is not "
        "listed shares the rest, in the test split's proportions.",
    )
    by: str | None = Field(None, description="The column whose levels `prevalence` lists.")
    cases: int = Field(10_000, ge=10, le=100_000_000, description="The size of the simulated clinic.")
    replicates: int = Field(200, ge=40, le=2000, description="How many simulated clinics to draw.")
    task: str | None = Field(None, description="The task that it serves; by default all.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(part is not None for part in (self.enrich, self.dates, self.prevalence)) != 1:
            raise ValueError("Give exactly one of `enrich`, `dates` and `prevalence`.")
        if not self.prevalence and {"by", "cases", "replicates"} & self.model_fields_set:
            raise ValueError("`by`, `cases` and `replicates` go with `prevalence` here.")
        if self.dates and self.dates[0] > self.dates[1]:
            raise ValueError("The first date is after the last. Swap them.")
        if self.prevalence and sum(self.prevalence.values()) > 1 + 1e-6:
            raise ValueError("The shares add up to more than 1. Write 1% as 0.01.")
        return self

    @property
    def kind(self) -> str:
        return "enriched" if self.enrich else "sequential" if self.dates else "prevalence"

    @property
    def columns(self) -> list[str]:
        """The columns of the slides table that it reads."""
        if self.enrich:
            return [name for name in (*self.enrich.by, *self.enrich.balance) if name != "label"]
        return ["date"] if self.dates else [self.by] if self.by else []
