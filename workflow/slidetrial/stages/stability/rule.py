"""What counts as a changed decision, and the classes within which changes are counted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from slidetrial.stages.cases import class_scores
from slidetrial.stages.stability.scored import Scored
from slidetrial.study.stability_settings import Stability
from slidetrial.study.task import Task

DEFAULT_TOLERANCE_SD = 0.2
NEAR_SHARE = 0.1


def _cuts(task: Task) -> list[float]:
    return sorted({task.level(start) for start in task.cuts.values()})


def band(task: Task, values: np.ndarray) -> np.ndarray:
    """The class, or for a number the stretch between cuts in which it lies."""
    return values if task.classes else np.where(np.isnan(values), np.nan, np.digitize(values, _cuts(task)))


@dataclass(frozen=True)
class Rule:
    """`tolerance` is how far a call may move unchanged: 0 for classes, infinite if only cuts count."""

    scored: Scored
    margin: float
    tolerance: float

    @classmethod
    def of(cls, scored: Scored, settings: Stability) -> "Rule":
        spread = np.nan_to_num(scored.baseline["call"].std())
        default = np.inf if scored.task.cuts else DEFAULT_TOLERANCE_SD * spread
        return cls(scored, settings.margin, 0 if scored.task.classes else settings.tolerance or default)

    @property
    def task(self) -> Task:
        return self.scored.task

    @cached_property
    def decides(self) -> bool:
        return bool(self.scored.baseline["call"].notna().any())

    @property
    def class_names(self) -> list[str]:
        if self.task.classes or not (cuts := _cuts(self.task)):
            return self.task.classes
        return [f"under {cuts[0]:g}", *(f"from {start:g}" for start in cuts)]

    def changed(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """A result that is lost, or that appears, is a change."""
        moved = np.abs(after - before) > self.tolerance * (1 + 1e-9)
        return np.asarray(moved | (band(self.task, before) != band(self.task, after)))

    def reference(self, ids: pd.Index) -> np.ndarray:
        return np.asarray(self.scored.cases["_value"].reindex(ids), float)

    def classes(self, ids: pd.Index, calls: np.ndarray) -> np.ndarray:
        """The reference's class; for a unit without a settled reference, the model's own call."""
        reference = self.reference(ids)
        return band(self.task, np.where(np.isnan(reference), calls, reference))

    @cached_property
    def required(self) -> list[int]:
        """The classes that a pass must cover: both of two, and of more those that the test split has."""
        seen = self.classes(self.scored.baseline.index, self.scored.baseline["call"].to_numpy(float))
        return [n for n in range(len(self.class_names)) if len(self.class_names) == 2 or (seen == n).any()]

    def is_constant(self, ids: pd.Index, calls: np.ndarray) -> bool:
        """Whether the calls vary so little that giving every unit the same one would keep to the margin."""
        given = ~np.isnan(calls)
        calls, classes = calls[given], self.classes(ids, calls)[given]
        if not len(calls):
            return True
        usual = np.bincount(calls.astype(int)).argmax() if self.task.classes else np.median(calls)
        differs = self.changed(calls, np.full(len(calls), usual, float))
        return all(differs[classes == n].mean() <= self.margin for n in np.unique(classes))

    @cached_property
    def _near(self) -> tuple[float, float]:
        threshold, scores = self.scored.thresholds[self.scored.name], self.scored.baseline["score"].dropna()
        count = max(1, round(NEAR_SHARE * len(scores)))
        nearest = pd.concat(
            [scores[scores >= threshold].nsmallest(count), scores[scores < threshold].nlargest(count)]
        )
        return nearest.min(), nearest.max()

    def near_threshold(self, scores: np.ndarray) -> np.ndarray:
        """Within the tenth of the test split's scores next above the threshold, or the tenth next below."""
        return (scores >= self._near[0]) & (scores <= self._near[1])


def score_of(task: Task, decisions: pd.DataFrame, first_call: np.ndarray) -> np.ndarray:
    """The number that a shift is measured in: the score, the grade or the value.

    Unordered classes have none, so it is the probability of the class that was called first.
    """
    if task.type != "multiclass":
        return np.asarray(decisions["score" if task.type == "binary" else "call"], float)
    chances = class_scores(decisions["probabilities"], len(task.classes))
    picked = chances[np.arange(len(chances)), np.nan_to_num(first_call).astype(int)]
    return np.where(np.isnan(first_call), np.nan, picked)
