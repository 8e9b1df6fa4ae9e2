"""The cases of one task in one part of the study, as the screens see them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from slidetrial.stages.audit.columns import Column, by_band, by_value, measured
from slidetrial.stages.cases import sample_of
from slidetrial.stages.units import MIXED
from slidetrial.stats import Sample
from slidetrial.study.protocol import Study
from slidetrial.study.task import Task

NOT_METADATA = ("patient_id", "split")
OUR_COLUMNS = ("_slides", "_value", "_candidates", "_source", "_borderline", "_leaked")
FEWEST_BANDS, MOST_BANDS, PATIENTS_A_BAND = 4, 10, 100


@dataclass(frozen=True)
class Scope:
    """`cases` are rows of `load_cases` that have a settled reference and did not leak."""

    study: Study
    name: str
    cases: pd.DataFrame

    @property
    def task(self) -> Task:
        return self.study.tasks[self.name]

    @cached_property
    def truth(self) -> np.ndarray:
        return self.cases["_value"].to_numpy(float)

    @cached_property
    def sample(self) -> Sample:
        return sample_of(self.study, self.cases)

    @cached_property
    def metadata(self) -> list[str]:
        given = self.cases.columns[self.cases.notna().any()]
        return [name for name in given if name not in (*NOT_METADATA, *OUR_COLUMNS)]

    @cached_property
    def _measures(self) -> dict[str, pd.Series | None]:
        return {name: measured(self.cases[name]) for name in self.metadata}

    def column(self, name: str, bands: int) -> Column:
        values, measure = self.cases[name], self._measures[name]
        if measure is None:
            return by_value(name, values, self.sample.patient)
        return by_band(name, measure, (values == MIXED).to_numpy(), bands)

    @cached_property
    def columns(self) -> list[Column]:
        """Every column that does not follow from the label. A larger study affords finer bands."""
        bands = int(np.clip(self.sample.n_patients // PATIENTS_A_BAND, FEWEST_BANDS, MOST_BANDS))
        return [
            self.column(name, bands) for name in self.metadata if name not in self.study.audit.follows_label
        ]

    @cached_property
    def varying(self) -> list[Column]:
        return [column for column in self.columns if len(column.levels) > 1]

    @cached_property
    def batches(self) -> list[Column]:
        """Dates and whole numbers again, value by value, where most values recur.

        Bands would hide a laboratory that scans its tumours on some days and the rest on the days between.
        """
        batches = []
        for banded in self.columns:
            values = self._measures[banded.name]
            if values is not None and not (values.dtype.kind == "f" and (values % 1 > 0).any()):
                exact = by_value(banded.name, values, self.sample.patient)
                if exact.rare_share < 0.5 and len(exact.levels) > len(banded.levels):
                    batches.append(exact)
        return batches


def scope_of(study: Study, name: str, cases: pd.DataFrame, *splits: str) -> Scope:
    return Scope(
        study, name, cases[cases["split"].isin(splits) & cases["_value"].notna() & ~cases["_leaked"]]
    )
