"""The estimates of one condition: flips, the shift in score, and the change in accuracy."""

import numpy as np
import pandas as pd

from slidetrial.stages.cases import has_result, predictions_for, questions
from slidetrial.stages.performance.scenarios import filled_wrongly
from slidetrial.stages.results import About, Results
from slidetrial.stages.stability.outcome import Outcome
from slidetrial.stats import Estimate, Scale, compare, evaluate, mean, pair_agreement, proportion

ACCURACY = {
    "binary": ("accuracy", "sensitivity", "specificity", "auroc"),
    "multiclass": ("accuracy",),
    "ordinal": ("accuracy", "mae"),
    "continuous": ("mae",),
}


def measure(outcome: Outcome, results: Results) -> dict[str, Estimate]:
    """Add a condition's estimates and details to `results`, and return its changes in accuracy."""
    model, pairs = outcome.rule.scored.about, outcome.pairs
    about = model.within("condition", pairs.condition)
    row = {
        "condition": pairs.condition,
        "status": outcome.status,
        "compared": len(pairs.ids),
        "lost": outcome.lost,
    }
    if outcome.rule.decides:
        _flip_rates(outcome, about, results)
        row["flipped"] = outcome.flipped.sum()
        if not pairs.is_part and outcome.flipped.any():
            results.detail("flips", _flips(outcome), model)
    results.detail("conditions", pd.DataFrame([row]), model)
    _shifts(outcome, about, results)
    return _accuracy(outcome, about, results)


def _flip_rates(outcome: Outcome, about: About, results: Results) -> None:
    scored, sample = outcome.rule.scored, outcome.sample
    results.add(about, {"flip_rate": outcome.overall})
    for name, estimate in outcome.by_class.items():
        results.add(about.within("class", name), {"flip_rate": estimate})
    for question in questions(scored.task)[1:]:
        before, after = map(question.answers, outcome.calls)
        results.add(question.about(about), {"flip_rate": proportion(before != after, sample)})
    if scored.name in scored.thresholds:
        near = sample.where(outcome.rule.near_threshold(outcome.scores[0]))
        results.add(about.within("score", "near_threshold"), {"flip_rate": proportion(outcome.flipped, near)})


def _shifts(outcome: Outcome, about: About, results: Results) -> None:
    sample, (before, after) = outcome.sample, outcome.scores
    if not np.isnan(shift := after - before).all():
        results.add(about, {"score_shift": mean(shift, sample), "score_distance": mean(abs(shift), sample)})
        results.add(about, pair_agreement(after, before, Scale("continuous"), sample, ["icc"]))


def _accuracy(outcome: Outcome, about: About, results: Results) -> dict[str, Estimate]:
    """A unit's reference may rest on a slide that took no part, so only whole units count."""
    task, pairs = outcome.rule.task, outcome.pairs
    truth = np.where(pairs.whole, outcome.rule.reference(pairs.ids), np.nan)
    if np.isnan(truth).all():
        return {}
    both, note = pd.concat([pairs.before, pairs.after], ignore_index=True), ""
    if task.classes and not has_result(both).all():
        both, note = filled_wrongly(task, np.tile(truth, 2), both), "a unit without a result counts as wrong"
    before, after = (predictions_for(task, truth, side) for side in (both[: len(truth)], both[len(truth) :]))
    names = [name for name in ACCURACY[task.type] if name in before.offered and name in after.offered]
    sample = outcome.sample.where(~np.isnan(truth))
    changes = {f"{name}_change": change for name, change in compare(after, before, sample, names).items()}
    results.add(about, evaluate(after, sample, names) | changes, note)
    return changes


def _flips(outcome: Outcome) -> pd.DataFrame:
    pairs, flipped, name_of = outcome.pairs, outcome.flipped, outcome.rule.task.name_of

    def named(values: np.ndarray) -> list[str | None]:
        return [None if np.isnan(value) else name_of(value) for value in values[flipped]]

    columns = {
        "condition": pairs.condition,
        "id": pairs.ids[flipped],
        "reference": named(outcome.rule.reference(pairs.ids)),
        "call_before": named(outcome.calls[0]),
        "call_after": named(outcome.calls[1]),
        "reason": pairs.after["reason"].to_numpy()[flipped],
    }
    before, after = outcome.scores
    return pd.DataFrame(columns, dtype="str").assign(score_before=before[flipped], score_after=after[flipped])
