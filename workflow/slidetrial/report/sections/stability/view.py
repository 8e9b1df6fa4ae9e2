"""One model's results in one stage of stability."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from slidetrial.report.outputs import Outputs
from slidetrial.study.conditions import condition_label
from slidetrial.study.task import Task


@dataclass(frozen=True)
class View:
    outputs: Outputs
    stage: str
    name: str
    model: str
    conditions: pd.DataFrame

    @classmethod
    def each(cls, outputs: Outputs, stage: str) -> Iterator["View"]:
        table = outputs.table(stage, "conditions")
        for (name, model), rows in table.groupby(["task", "subject"], sort=False) if len(table) else ():
            yield cls(outputs, stage, name, model, rows)

    @property
    def task(self) -> Task:
        return self.outputs.study.tasks[self.name]

    @property
    def title(self) -> str:
        return f"{self.model} ({self.name})" if len(self.outputs.study.tasks) > 1 else self.model

    @property
    def margin(self) -> float:
        return float(getattr(self.outputs.study, self.stage).margin)

    def label(self, condition: str) -> str:
        return condition_label(self.outputs.study, self.stage, condition)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """With the group split into its first value, `condition`, and the `rest`."""
        rows = self.outputs.select(stage=self.stage, task=self.name, subject=self.model)
        parts = rows["group"].str.partition("; ").reindex(columns=range(3)).astype("str")
        return rows.assign(condition=parts[0].str.partition("=")[2], rest=parts[2]) if len(rows) else rows
