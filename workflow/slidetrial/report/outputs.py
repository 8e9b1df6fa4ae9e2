"""The stages' results, as the report reads them."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from slidetrial import layout
from slidetrial.study.protocol import Study


@dataclass(frozen=True)
class Outputs:
    """`findings` has a `stage` column here."""

    study: Study
    estimates: pd.DataFrame
    findings: pd.DataFrame

    def select(self, **equal: str) -> pd.DataFrame:
        """The estimates with these values, as in `select(stage="agreement", group="")`."""
        return pick(self.estimates, **equal)

    def table(self, stage: str, name: str) -> pd.DataFrame:
        return pd.read_parquet(layout.table(stage, name))

    def seen(self, stage: str, name: str) -> pd.DataFrame:
        """A table of a stage that runs only where there are images, and otherwise an empty one."""
        has_run = self.slides["path"].notna().any() and layout.table(stage, name).exists()
        return self.table(stage, name) if has_run else pd.DataFrame()

    def status(self, check: str) -> pd.Series:
        return pick(self.findings, check=check)["status"]

    @cached_property
    def slides(self) -> pd.DataFrame:
        return pd.read_parquet(layout.SLIDES)

    @cached_property
    def codes(self) -> pd.DataFrame:
        """`column`, `id` and `code`: S1, C1 and P1 stand for the first slide, case and patient listed."""
        tables = []
        for column in ("slide_id", "case_id", "patient_id"):
            ids = self.slides[column].dropna().unique()
            codes = [f"{column[0].upper()}{n}" for n in range(1, len(ids) + 1)]
            tables.append(pd.DataFrame({"column": column, "id": ids, "code": codes}, dtype="str"))
        return pd.concat(tables, ignore_index=True)

    def shown(self, ids: pd.Series, column: str = "slide_id") -> pd.Series:
        """Ids as the report may show them."""
        if self.study.show_ids:
            return ids
        return ids.map(pick(self.codes, column=column).set_index("id")["code"])

    def heading(self, task: str, text: str) -> str:
        """A heading that names the task where there are several."""
        return f"{task}: {text[0].lower()}{text[1:]}" if len(self.study.tasks) > 1 else text


def pick(table: pd.DataFrame, **equal: object) -> pd.DataFrame:
    """The rows with these values. An empty detail table has no columns, and stays empty."""
    for column, value in equal.items():
        table = table[table[column] == value] if len(table) else table
    return table
