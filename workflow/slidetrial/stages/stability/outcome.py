"""One condition's changed decisions, and whether they keep to the margin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slidetrial.stages.cases import has_result
from slidetrial.stages.stability.rule import Rule, score_of
from slidetrial.stages.stability.scored import Pairs
from slidetrial.stats import Estimate, Sample, proportion, verdict


@dataclass(frozen=True)
class Outcome:
    """Every array has a row for each pair. Flip rates mean something only if `rule.decides`."""

    rule: Rule
    pairs: Pairs

    @cached_property
    def sample(self) -> Sample:
        return self.rule.scored.sample(self.pairs.ids)

    @cached_property
    def calls(self) -> tuple[np.ndarray, np.ndarray]:
        return self.pairs.before["call"].to_numpy(float), self.pairs.after["call"].to_numpy(float)

    @cached_property
    def scores(self) -> tuple[np.ndarray, np.ndarray]:
        task, first = self.rule.task, self.calls[0]
        return score_of(task, self.pairs.before, first), score_of(task, self.pairs.after, first)

    @property
    def lost(self) -> int:
        return int((has_result(self.pairs.before) != has_result(self.pairs.after)).sum())

    @cached_property
    def flipped(self) -> np.ndarray:
        return self.rule.changed(*self.calls)

    @cached_property
    def overall(self) -> Estimate:
        return proportion(self.flipped, self.sample)

    @cached_property
    def by_class(self) -> dict[str, Estimate]:
        """Empty for a number without cuts."""
        rule, (first, second) = self.rule, self.calls
        classes = rule.classes(self.pairs.ids, np.where(np.isnan(first), second, first))
        return {
            rule.class_names[n]: proportion(self.flipped, self.sample.where(classes == n))
            for n in rule.required
        }

    @cached_property
    def is_constant(self) -> bool:
        return self.rule.is_constant(self.pairs.ids, self.calls[0])

    @cached_property
    def status(self) -> str:
        """Every class must hold. A rate over the margin among all units puts some class over it."""
        if not self.rule.decides:
            return "not_assessed"
        each = [verdict(e, at_most=self.rule.margin) for e in self.by_class.values() or [self.overall]]
        if "fail" in (*each, verdict(self.overall, at_most=self.rule.margin)):
            return "fail"
        return "pass" if set(each) == {"pass"} and not self.is_constant else "inconclusive"

    @cached_property
    def worst(self) -> tuple[str, Estimate]:
        """The class that is furthest from holding, among those that were tried."""
        tried = [item for item in self.by_class.items() if item[1].n] or [("", self.overall)]
        return max(
            tried, key=lambda item: (item[1].lower > self.rule.margin, item[1].estimate, item[1].upper)
        )
