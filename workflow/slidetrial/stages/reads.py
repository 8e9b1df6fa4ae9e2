"""The raters' reads as matrices: a row per slide or unit, a column per rater."""

from dataclasses import dataclass
from functools import reduce

import pandas as pd

from slidetrial import layout
from slidetrial.errors import InputError, Problem
from slidetrial.stages.units import from_points, to_points, unit_of_slide
from slidetrial.stats import Scale
from slidetrial.study.protocol import Study
from slidetrial.study.task import Task

PANEL = "panel"


def panel_metric(task: Task) -> str:
    """The figure by which a panel is judged. On a graded scale a near miss is not a whole disagreement."""
    return "icc" if task.graded else "fleiss_kappa"


def scale_of(task: Task) -> Scale:
    return Scale(task.type, len(task.classes))


def combine(values: pd.DataFrame, unit: pd.Series, task: Task, whose: str) -> pd.DataFrame:
    """Add slides up to their units, skipping blanks. `whose` names the labels if they cannot be combined."""
    groups = values.groupby(unit.reindex(values.index).to_numpy())
    if task.combination == "max":
        return groups.max()
    if not task.classes:
        return groups.mean()
    differ = (groups.nunique() > 1).any(axis=1)
    if differ.any():
        message = f"{whose} differ between the slides of {task.unit} '{differ.idxmax()}', and have no mean."
        raise InputError(Problem("The study file", message, "Use `combine: max`, or correct the labels."))
    return groups.first()


@dataclass(frozen=True)
class Reads:
    """The ratings of first scans. The raters' own reads are those in the study's `agreement.arm`."""

    study: Study
    slides: pd.DataFrame
    table: pd.DataFrame

    @classmethod
    def load(cls, study: Study, slides: pd.DataFrame) -> "Reads":
        table = pd.read_parquet(layout.RATINGS).dropna(subset="value")
        rescans = slides.loc[slides["rescan_of"].notna(), "slide_id"]
        return cls(study, slides, table[(table["level"] != "slide_id") | ~table["id"].isin(rescans)])

    @property
    def by_slide(self) -> bool:
        """Whether reads are of slides, and not of whole cases or patients."""
        return bool((self.table["level"] == "slide_id").all())

    def rows(self, task: str, arm: str | None = None) -> pd.DataFrame:
        arm = arm or self.study.agreement.arm.casefold()
        return self.table[(self.table["task"] == task) & (self.table["arm"] == arm)]

    def as_given(self, task: str, read: int = 1) -> pd.DataFrame:
        """One read of each rater, at the level at which they gave it."""
        rows = self.rows(task)
        return rows[rows["read"] == read].pivot(index="id", columns="rater", values="value").sort_index()

    def of_units(self, name: str, read: int = 1) -> pd.DataFrame:
        """One read of each rater, by unit. A rater who skipped a rated slide has not read its unit."""
        task = self.study.tasks[name]
        if task.sum_of:
            parts = (to_points(self.of_units(part, read), self.study.tasks[part]) for part in task.sum_of)
            return (
                from_points(reduce(pd.DataFrame.add, parts), task).dropna(how="all").dropna(how="all", axis=1)
            )
        reads = self.as_given(name, read)
        if task.unit == "slide" or not self.by_slide or reads.empty:
            return reads
        unit = unit_of_slide(self.slides, task)
        reads = reads.reindex(self.as_given(name).index)
        complete = reads.notna().groupby(unit.reindex(reads.index).to_numpy()).all()
        return combine(reads, unit, task, "A rater's labels").where(complete).dropna(how="all")
