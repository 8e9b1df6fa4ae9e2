"""Performance by subgroup, and whether any subgroup is served clearly worse."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from slidetrial.report import wording
from slidetrial.stages.cases import has_result, questions
from slidetrial.stages.levels import levels_of
from slidetrial.stages.performance.trial import Trial
from slidetrial.stages.results import Results
from slidetrial.stats import METRICS, Estimate, evaluate, heterogeneity, holm
from slidetrial.study.protocol import Study

ALPHA = 0.05
SHOWN = (
    "sensitivity",
    "specificity",
    "ppv",
    "npv",
    "auroc",
    "accuracy",
    "kappa",
    "kappa_quadratic",
    "icc",
    "mae",
    "rmse",
    "bias",
)
# Kappa and the ICC fall wherever a subgroup's range is narrow, so they are shown and not judged.
JUDGED = {
    "binary": ("sensitivity", "specificity", "auroc"),
    "multiclass": ("accuracy",),
    "ordinal": ("accuracy",),
    "continuous": ("mae",),
}


def subgroup_columns(study: Study) -> list[str]:
    """Those asked for, and the diagnoses: reweighting by class assumes the same kinds of case within each."""
    mixes = [spec.by for spec in study.test_sets.values() if spec.by]
    return list(dict.fromkeys([*study.subgroups, *study.audit.follows_label, *mixes]))


@dataclass(frozen=True)
class Spread:
    """One metric across one column's levels, turned so that higher is better."""

    metric: str
    overall: Estimate
    levels: dict[str, Estimate]
    margin: float

    @property
    def sign(self) -> int:
        return 1 if METRICS[self.metric].better == "higher" else -1

    @property
    def worst(self) -> str:
        """The level that is most surely poor."""
        end = "upper" if self.sign > 0 else "lower"
        return min(
            self.levels, key=lambda k: np.nan_to_num(self.sign * getattr(self.levels[k], end), nan=np.inf)
        )

    @property
    def gap(self) -> float:
        """How far the worst level lies under the others, weighted by their size."""
        others = [estimate for level, estimate in self.levels.items() if level != self.worst]
        rest = np.average([e.estimate for e in others], weights=[e.n for e in others])
        return float(self.sign * (rest - self.levels[self.worst].estimate))

    @property
    def all_close(self) -> bool:
        ends = [e.lower if self.sign > 0 else -e.upper for e in self.levels.values()]
        return all(end >= self.sign * self.overall.estimate - self.margin for end in ends)


def assess(trial: Trial, model: str, results: Results) -> None:
    about, columns = trial.about(model), subgroup_columns(trial.study)
    if not columns:
        results.find("subgroup", about, "not_assessed", "Name columns of the slides table under `subgroups`.")
        return
    predictions, sample = trial.predictions(model), trial.sample()
    judged = [metric for metric in JUDGED[trial.task.type] if metric in predictions.offered]
    scale = 1.0 if trial.task.classes or not sample.n else float(np.nanstd(trial.truth[sample.rows]))
    spreads, tests, unserved = {}, {}, {}
    for column in columns:
        groups = levels_of(trial.cases[column][trial.tested]).reindex(trial.cases.index)
        missing = (~has_result(trial.decisions[model])).groupby(groups).mean()
        unserved[column] = list(missing.index[missing > trial.study.performance.subgroup_margin])
        by_level = _estimate_levels(trial, model, column, groups, results)
        for metric, test in heterogeneity(predictions, groups, sample, judged).items():
            levels = {level: e[metric] for level, e in by_level.items() if not np.isnan(e[metric].estimate)}
            if len(levels) > 1:
                margin = trial.study.performance.subgroup_margin * scale
                spreads[column, metric] = Spread(metric, results.get(about, metric), levels, margin)
                tests[column, metric] = test
    adjusted = dict(zip(tests, holm(test.p_value for test in tests.values()), strict=True))
    for (column, metric), test in tests.items():
        note = f"Holm-adjusted p {wording.p_value(adjusted[column, metric])}"
        results.add(about.within("across", column), {f"{metric}_heterogeneity": test}, note)
    for column in columns:
        own = [(spread, adjusted[key]) for key, spread in spreads.items() if key[0] == column]
        status, summary = _judge(column, own)
        if unserved[column] and status != "fail":
            status = "inconclusive"
            summary = f"Too many results are missing where {column} is {wording.listing(unserved[column])}."
        results.find("subgroup", about.within("across", column), status, summary)


def _estimate_levels(
    trial: Trial, model: str, column: str, groups: pd.Series, results: Results
) -> dict[str, dict[str, Estimate]]:
    by_level, sample = {}, trial.sample()
    for question in questions(trial.task):
        predictions = trial.predictions(model, question)
        skipped = ("accuracy", "kappa") if question.is_binary else ()
        names = [name for name in SHOWN if name in predictions.offered and name not in skipped]
        for level in groups.cat.categories:
            about = question.about(trial.about(model)).within(column, level)
            estimates = evaluate(predictions, sample.where(groups == level), names)
            results.add(about, estimates)
            if question.cut is None:
                by_level[level] = estimates
                results.detail("subgroups", pd.DataFrame({"column": [column], "level": [level]}), about)
    return by_level


def _judge(column: str, spreads: list[tuple[Spread, float]]) -> tuple[str, str]:
    if not spreads:
        return "not_assessed", f"The test split has fewer than two levels of {column} to compare."
    faults = [
        f"{wording.label(s.metric)} is {wording.interval(s.levels[s.worst], s.metric)} where {column} is "
        f"{s.worst}, against {wording.number(s.overall.estimate, s.metric)} overall "
        f"(adjusted p {wording.p_value(p)})."
        for s, p in spreads
        if p < ALPHA and s.gap > s.margin
    ]
    margin = f"{spreads[0][0].margin:.3g}"
    if faults:
        return "fail", " ".join(faults)
    if all(spread.all_close for spread, _ in spreads):
        return "pass", f"Every level of {column} is shown to be within {margin} of the overall result."
    return (
        "inconclusive",
        f"No level of {column} is clearly worse, but a gap of {margin} cannot be ruled out.",
    )
