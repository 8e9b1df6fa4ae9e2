"""What counts as a changed decision, and the classes within which changes are counted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from slidetrial.stages.cases import class_scores, has_result
from slidetrial.stages.stability.scored import Scored
from slidetrial.study.stability_settings import Stability
from slidetrial.study.task import Task

DEFAULT_TOLERANCE_SD = 0.2
NEAR_SHARE = 0.1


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

    @property
    def decides(self) -> bool:
        return bool(self.scored.baseline["call"].notna().any())

    @cached_property
    def _cuts(self) -> list[float]:
        return sorted({self.task.level(start) for start in self.task.cuts.values()})

    def _band(self, values: np.ndarray) -> np.ndarray:
        """The class, or for a number the stretch between cuts in which it lies."""
        return (
            values
            if self.task.classes
            else np.where(np.isnan(values), np.nan, np.digitize(values, self._cuts))
        )

    @property
    def class_names(self) -> list[str]:
        if self.task.classes or not self._cuts:
            return self.task.classes
        return [f"under {self._cuts[0]:g}", *(f"from {start:g}" for start in self._cuts)]

    def changed(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """A result that is lost, or that appears, is a change."""
        moved = np.abs(after - before) > self.tolerance * (1 + 1e-9)
        return np.asarray(moved | (self._band(before) != self._band(after)))

    def classes(self, decisions: pd.DataFrame) -> np.ndarray:
        """The reference's class; for a unit without a settled reference, the model's own call."""
        reference = self.scored.cases["_value"].reindex(decisions.index).to_numpy(float)
        return self._band(np.where(np.isnan(reference), decisions["call"].to_numpy(float), reference))

    @cached_property
    def required(self) -> list[int]:
        """The classes that a pass must cover: both of two, and of more those that the test split has."""
        seen = self.classes(self.scored.baseline)
        return [n for n in range(len(self.class_names)) if len(self.class_names) == 2 or (seen == n).any()]

    def is_constant(self, decisions: pd.DataFrame) -> bool:
        """Whether the calls vary so little that giving every unit the same one would keep to the margin."""
        decisions = decisions[has_result(decisions)]
        calls = decisions["call"]
        usual = calls.mode().min() if self.task.classes else calls.median()
        differs = pd.Series(self.changed(calls.to_numpy(float), np.full(len(calls), usual)))
        return not (differs.groupby(self.classes(decisions)).mean() > self.margin).any()

    def near_threshold(self, score: pd.Series) -> np.ndarray:
        """Within the tenth of the test split's scores next above the threshold, or the tenth next below."""
        threshold, everyone = self.scored.thresholds[self.scored.name], self.scored.baseline["score"].dropna()
        count = max(1, round(NEAR_SHARE * len(everyone)))
        above, below = everyone[everyone >= threshold], everyone[everyone < threshold]
        nearest = pd.concat([above.nsmallest(count), below.nlargest(count)])
        return score.between(nearest.min(), nearest.max()).to_numpy()


def score_of(task: Task, decisions: pd.DataFrame, first_call: np.ndarray) -> np.ndarray:
    """The number that a shift is measured in: the score, the grade or the value.

    Unordered classes have none, so it is the probability of the class that was called first.
    """
    if task.type != "multiclass":
        return np.asarray(decisions["score" if task.type == "binary" else "call"], float)
    chances = class_scores(decisions["probabilities"], len(task.classes))
    picked = chances[np.arange(len(chances)), np.nan_to_num(first_call).astype(int)]
    return np.where(np.isnan(first_call), np.nan, picked)
