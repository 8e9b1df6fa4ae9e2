"""One task, or one cut of it, as the performance section sees it."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from slidetrial.report.blocks import Heading
from slidetrial.report.outputs import Outputs, pick
from slidetrial.study.task import Task

DIAGNOSIS = ("sensitivity", "specificity", "auroc", "ppv", "npv")
LEADING = {
    "diagnosis": DIAGNOSIS,
    "decision_support": DIAGNOSIS,
    "triage": ("sensitivity", "precision_at_recall", "ruled_out", "misses_per_10000", *DIAGNOSIS[1:]),
    "grading": ("kappa_quadratic", "accuracy", "within_one", "bias", "mae"),
    "quantification": ("icc", "loa_lower", "loa_upper", "bias", "rmse", "mae", "r2"),
}
UNORDERED = ("balanced_accuracy", "accuracy", "kappa", "auroc", "f1")


@dataclass(frozen=True)
class View:
    outputs: Outputs
    name: str
    cut: str | None = None

    @classmethod
    def each(cls, outputs: Outputs, name: str) -> Iterator["View"]:
        views = (cls(outputs, name, cut) for cut in (None, *outputs.study.tasks[name].cuts))
        return (view for view in views if view.models)

    @property
    def task(self) -> Task:
        return self.outputs.study.tasks[self.name]

    @property
    def is_binary(self) -> bool:
        return self.task.type == "binary" or self.cut is not None

    @property
    def group(self) -> str:
        return f"cut={self.cut}" if self.cut else ""

    @property
    def models(self) -> list[str]:
        return [
            *dict.fromkeys(pick(self.outputs.table("infer", "thresholds"), task=self.name).get("model", []))
        ]

    @property
    def clinics(self) -> list[str]:
        return [name for name, spec in self.outputs.study.test_sets_of(self.name).items() if spec.prevalence]

    @property
    def clinic(self) -> str | None:
        return next(iter(self.clinics), None)

    @property
    def leading(self) -> tuple[str, ...]:
        if self.is_binary:
            return LEADING["triage" if self.task.intended_use == "triage" else "diagnosis"]
        return {"multiclass": UNORDERED, "ordinal": LEADING["grading"]}.get(
            self.task.type, LEADING["quantification"]
        )

    def rows(self, group: str = "", models_only: bool = True) -> pd.DataFrame:
        """The estimates whose group is this view's, followed by `group`."""
        wanted = "; ".join(filter(None, (self.group, group)))
        rows = self.outputs.select(stage="performance", task=self.name, group=wanted)
        return rows[rows["subject"].isin(self.models)] if models_only else rows

    def by(self, column: str) -> pd.DataFrame:
        """The models' estimates for each value of `column`, with that value as their group."""
        start = "; ".join(filter(None, (self.group, f"{column}=")))
        rows = self.outputs.select(stage="performance", task=self.name)
        rows = rows[rows["group"].str.startswith(start) & rows["subject"].isin(self.models)]
        return rows.assign(group=rows["group"].str.removeprefix(start))

    def detail(self, table: str) -> pd.DataFrame:
        return pick(self.outputs.table("performance", table), task=self.name, group=self.group)

    def heading(self, text: str) -> Heading:
        scope = [self.name] * (len(self.outputs.study.tasks) > 1) + [f"cut '{self.cut}'"] * bool(self.cut)
        return Heading(text + (f": {', '.join(scope)}" if scope else ""))

    def file(self, stem: str) -> str:
        return "_".join(filter(None, (stem, self.name, self.cut)))
