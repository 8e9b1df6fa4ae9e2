"""One task's models on its test sets: what every analysis of performance starts from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from slidetrial import layout
from slidetrial.stages.cases import (
    Question,
    in_split,
    load_cases,
    load_decisions,
    models_of,
    predictions_for,
    reference_for,
    sample_of,
)
from slidetrial.stages.mixes import mix_of
from slidetrial.stages.reads import Reads
from slidetrial.stages.results import About
from slidetrial.stats import Predictions, Sample
from slidetrial.study.protocol import Study
from slidetrial.study.task import Task


@dataclass(frozen=True)
class Trial:
    """Every array has a row per unit of `cases`, whatever its split; samples pick the rows."""

    study: Study
    name: str
    cases: pd.DataFrame
    decisions: dict[str, pd.DataFrame]
    inclusion: dict[str, np.ndarray]
    """For each test set, each unit's chance of having been taken; NaN if it was not."""

    @classmethod
    def load(cls, study: Study, name: str) -> "Trial":
        cases = load_cases(study, name)
        members = pd.read_parquet(layout.MEMBERS, filters=[("task", "=", name)]).set_index("id")
        inclusion = {
            test_set: members.loc[members["test_set"] == test_set, "inclusion_probability"]
            .reindex(cases.index)
            .to_numpy(float)
            for test_set in ("all", *study.test_sets_of(name))
        }
        decisions = {model: load_decisions(name, model, cases.index) for model in models_of(name)}
        return cls(study, name, cases, decisions, inclusion)

    @property
    def task(self) -> Task:
        return self.study.tasks[self.name]

    @cached_property
    def truth(self) -> np.ndarray:
        return self.cases["_value"].to_numpy(float)

    @cached_property
    def tested(self) -> np.ndarray:
        return in_split(self.cases)

    @cached_property
    def everyone(self) -> Sample:
        return sample_of(self.study, self.cases)

    @cached_property
    def reads(self) -> pd.DataFrame:
        """Each rater's first read of each unit."""
        slides = pd.read_parquet(layout.SLIDES)
        return Reads.load(self.study, slides).of_units(self.name).reindex(self.cases.index)

    def about(self, model: str, test_set: str = "all") -> About:
        return About(self.name, model, test_set)

    def sample(self, test_set: str = "all", truth: np.ndarray | None = None) -> Sample:
        """A test set's units. Tied ones drop out of each estimate unless `truth` settles them."""
        truth = self.truth if truth is None else truth
        spec = self.study.test_sets.get(test_set)
        if spec and spec.prevalence:
            return self.sample("all", truth).at_mix(*mix_of(spec, self.task, self.cases, truth))
        return self.everyone.where(~np.isnan(self.inclusion[test_set]))

    def predictions(self, model: str, question: Question | None = None) -> Predictions:
        question, recall = question or Question(self.task), self.study.performance.recall
        return predictions_for(question, reference_for(question, self.cases), self.decisions[model], recall)

    def has_true_prevalence(self, test_set: str) -> bool:
        spec = self.study.test_sets.get(test_set)
        if spec is None:
            return self.study.sampling == "consecutive"
        return bool(spec.prevalence or (spec.dates and self.study.sampling != "enriched"))
