"""One model's answers on one task, and the pairs of decisions that a condition gives."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from slidetrial import layout
from slidetrial.stages.cases import BASELINE, has_result, load_cases, sample_of
from slidetrial.stages.results import About
from slidetrial.stages.scores import by_unit, called, summed
from slidetrial.stages.units import unit_of_slide
from slidetrial.stats import Sample
from slidetrial.study.protocol import Study
from slidetrial.study.task import Task


@dataclass(frozen=True)
class Pairs:
    """Decisions on the same units, row by row. A unit that was scanned three times has two rows.

    `whole` marks the rows in which every slide of the unit took part. A comparison that `is_part` of another,
    such as one pair of scanners, is too small to carry a pass but can still prevent one.
    """

    condition: str
    before: pd.DataFrame
    after: pd.DataFrame
    whole: np.ndarray
    is_part: bool = False
    caveat: str = ""

    @property
    def ids(self) -> pd.Index:
        return self.before.index


@dataclass(frozen=True)
class Scored:
    """`cases` are the test units that did not leak. `scores` has the model's rows for every task."""

    study: Study
    name: str
    model: str
    slides: pd.DataFrame
    cases: pd.DataFrame
    scores: pd.DataFrame
    thresholds: dict[str, float]
    _samples: dict[tuple[str, ...], Sample] = field(default_factory=dict, init=False)

    @classmethod
    def load(cls, study: Study, name: str) -> Iterator["Scored"]:
        slides, cases = pd.read_parquet(layout.SLIDES), load_cases(study, name)
        cases = cases[(cases["split"] == "test") & ~cases["_leaked"]]
        for model, locked in pd.read_parquet(layout.THRESHOLDS).groupby("model", sort=False):
            if name in set(locked["task"]):
                scores = pd.read_parquet(layout.SCORES, filters=[("model", "=", model)])
                thresholds = dict(locked.loc[locked["rule"] != "", ["task", "threshold"]].to_numpy())
                yield cls(study, name, model, slides, cases, scores, thresholds)

    @property
    def task(self) -> Task:
        return self.study.tasks[self.name]

    @property
    def about(self) -> About:
        return About(self.name, self.model)

    def sample(self, ids: pd.Index) -> Sample:
        """Conditions that were run on the same units share their draws."""
        if (key := tuple(ids.tolist())) not in self._samples:
            self._samples[key] = sample_of(self.study, self.cases.reindex(ids))
        return self._samples[key]

    @cached_property
    def _rows(self) -> dict[tuple[str, str], pd.DataFrame]:
        groups = self.scores.groupby(["task", "condition"], sort=False)
        return {key: rows.set_index("id") for key, rows in groups}

    @cached_property
    def _answered(self) -> list[str]:
        """The task itself, or the parts whose sum it is."""
        return [self.name] if (self.name, BASELINE) in self._rows else list(self.task.sum_of)

    @property
    def conditions(self) -> list[str]:
        return [c for task, c in self._rows if task == self._answered[0] and c != BASELINE]

    @property
    def by_slide(self) -> bool:
        """Whether the model answers for slides, and not only for whole cases or patients."""
        return bool(self._rows[self._answered[0], BASELINE]["level"].iloc[0] == "slide_id")

    @cached_property
    def unit(self) -> pd.Series:
        """The unit of each thing that the model answers for: the test units' first scans, or themselves."""
        unit = unit_of_slide(self.slides, self.task) if self.by_slide else self.cases.index.to_series()
        return unit[unit.isin(self.cases.index)]

    def listed(self, condition: str) -> pd.Index:
        """The ids that were tried under a condition, with a result or without."""
        tables = (self._rows.get((task, condition)) for task in self._answered)
        return pd.Index(np.concatenate([t.index for t in tables if t is not None])).unique()

    @cached_property
    def baseline(self) -> pd.DataFrame:
        return self._decide(BASELINE, self.unit.index.to_series())

    def under(self, condition: str) -> Pairs:
        tried = self.unit.index.intersection(self.listed(condition))
        return self.pair(condition, condition, tried.to_series())

    def pair(self, label: str, condition: str, images: pd.Series) -> Pairs:
        """The first scans in the index of `images` at baseline, against its values under `condition`.

        Both sides of a case rest on the same slides. Holding its other slides fixed would hide changes.
        A unit that has no result on either side has no decision to change, and is left out.
        """
        before = self._decide(BASELINE, images.index.to_series())
        after = self._decide(condition, images).reindex(before.index)
        missing = self.unit[~self.unit.index.isin(images.index)]
        kept = has_result(before) | has_result(after)
        return Pairs(label, before[kept], after[kept], ~before.index[kept].isin(missing))

    def _decide(self, condition: str, images: pd.Series) -> pd.DataFrame:
        """Each unit's decision, with the scores of `images` in the place of the ids in its index."""
        if images.empty:
            return self.scores.iloc[:0].set_index("id")
        slides = self.slides[self.slides["slide_id"].isin(images.index)]
        parts = {}
        for name in self._answered:
            baseline = self._rows[name, BASELINE]
            fixed = dict(baseline.iloc[0][["model", "task", "level", "is_probability"]])
            rows = self._rows.get((name, condition), baseline.iloc[:0]).reindex(images.to_numpy())
            rows = rows.assign(id=images.index, condition=condition, **fixed).reset_index(drop=True)
            task = self.study.tasks[name]
            if name in self.thresholds:
                parts[name] = called(by_unit(rows.assign(call=np.nan), slides, task), self.thresholds[name])
            else:
                parts[name] = by_unit(rows, slides, task)
        if self.name not in parts:
            parts[self.name] = summed(self.study, self.name, parts).assign(probabilities=None)
        return parts[self.name].set_index("id").sort_index()
