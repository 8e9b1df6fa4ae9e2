"""The estimates of one condition: flips, the shift in score, and the change in accuracy."""

import numpy as np
import pandas as pd

from slidetrial.stages.cases import has_result, predictions_for, questions
from slidetrial.stages.performance.scenarios import filled_wrongly
from slidetrial.stages.results import About, Results
from slidetrial.stages.stability.rule import Rule, score_of
from slidetrial.stages.stability.scored import Pairs, Scored
from slidetrial.stages.stability.verdicts import Outcome
from slidetrial.stats import Sample, Scale, compare, evaluate, mean, pair_agreement, proportion

ACCURACY = {
    "binary": ("accuracy", "sensitivity", "specificity", "auroc"),
    "multiclass": ("accuracy",),
    "ordinal": ("accuracy", "mae"),
    "continuous": ("mae",),
}


def measure(scored: Scored, rule: Rule, pairs: Pairs, results: Results) -> Outcome:
    about, study = scored.about.within("condition", pairs.condition), scored.study
    sample = Sample(scored.cases["patient_id"].reindex(pairs.ids), study.draws, study.seed)
    first = pairs.before["call"].to_numpy(float)
    before, after = (score_of(scored.task, side, first) for side in (pairs.before, pairs.after))
    _shifts(before, after, sample, about, results)
    accuracy = _accuracy(scored, pairs, sample, about, results)
    change = results.get(about, accuracy) if accuracy else None
    lost = int((has_result(pairs.before) != has_result(pairs.after)).sum())
    identical = not lost and np.array_equal(before, after, equal_nan=True) and not np.isnan(before).all()
    if not rule.decides:
        return Outcome(pairs, rule, None, {}, lost, identical, accuracy, change)
    second = pairs.after["call"].to_numpy(float)
    flipped = rule.changed(first, second)
    classes = rule.classes(pairs.before.assign(call=np.where(np.isnan(first), second, first)))
    overall = proportion(flipped, sample)
    by_class = {rule.class_names[n]: proportion(flipped, sample.where(classes == n)) for n in rule.required}
    results.add(about, {"flip_rate": overall})
    for name, estimate in by_class.items():
        results.add(about.within("class", name), {"flip_rate": estimate})
    for question in questions(scored.task)[1:]:
        crossed = question.answers(first) != question.answers(second)
        results.add(question.about(about), {"flip_rate": proportion(crossed, sample)})
    if scored.name in scored.thresholds:
        near = sample.where(rule.near_threshold(pairs.before["score"]))
        results.add(about.within("score", "near_threshold"), {"flip_rate": proportion(flipped, near)})
    if not pairs.is_part:
        results.detail("flips", _flips(scored, pairs, before, after)[flipped], scored.about)
    return Outcome(pairs, rule, overall, by_class, lost, identical, accuracy, change)


def _shifts(before: np.ndarray, after: np.ndarray, sample: Sample, about: About, results: Results) -> None:
    if np.isnan(after - before).all():
        return
    shifts = {
        "score_shift": mean(after - before, sample),
        "score_distance": mean(abs(after - before), sample),
    }
    results.add(about, shifts | pair_agreement(after, before, Scale("continuous"), sample, ["icc"]))


def _accuracy(scored: Scored, pairs: Pairs, sample: Sample, about: About, results: Results) -> str:
    """Each metric under the condition, and its change. Returns the name of the leading change, if any.

    A unit's reference may rest on a slide that took no part, so only whole units count.
    """
    task = scored.task
    truth = np.where(pairs.whole, scored.cases["_value"].reindex(pairs.ids).to_numpy(float), np.nan)
    if np.isnan(truth).all():
        return ""
    both = pd.concat([pairs.before, pairs.after], ignore_index=True)
    note = ""
    if task.classes and not has_result(both).all():
        both, note = filled_wrongly(task, np.tile(truth, 2), both), "a unit without a result counts as wrong"
    before, after = (
        predictions_for(task, truth, both.iloc[start : start + len(truth)]) for start in (0, len(truth))
    )
    names = [name for name in ACCURACY[task.type] if name in before.offered and name in after.offered]
    sample = sample.where(~np.isnan(truth))
    results.add(about, evaluate(after, sample, names), note)
    results.add(
        about, {f"{name}_change": e for name, e in compare(after, before, sample, names).items()}, note
    )
    return f"{names[0]}_change"


def _flips(scored: Scored, pairs: Pairs, before: np.ndarray, after: np.ndarray) -> pd.DataFrame:
    def named(values: pd.Series) -> np.ndarray:
        return np.asarray(values.map(scored.task.name_of, na_action="ignore"), object)

    columns = {
        "condition": pairs.condition,
        "id": pairs.ids,
        "reference": named(scored.cases["_value"].reindex(pairs.ids)),
        "call_before": named(pairs.before["call"]),
        "call_after": named(pairs.after["call"]),
        "reason": pairs.after["reason"].to_numpy(),
    }
    return pd.DataFrame(columns, dtype="str").assign(score_before=before, score_after=after)
