"""From the outcomes of a source's conditions to one verdict, in words."""

from math import isfinite

import numpy as np

from slidetrial.report import wording
from slidetrial.stages.stability.outcome import Outcome
from slidetrial.stats import Estimate
from slidetrial.study.conditions import condition_label, level_of, source_label, source_of
from slidetrial.study.perturbations import Perturbation
from slidetrial.study.stability_settings import Stage, fewest_patients

FROM_WORST = ("fail", "inconclusive", "pass")
CONSTANT = "The model gives all or nearly all of these the same answer, so few changes show nothing."


def judge(stage: Stage, outcomes: list[Outcome], changes: dict[str, dict[str, Estimate]]) -> tuple[str, str]:
    """A source's verdict is that of its worst condition. `changes` has each one's change in accuracy."""
    rule, source = outcomes[0].rule, source_of(outcomes[0].pairs.condition)
    study = rule.scored.study
    if not rule.decides:
        remedy = "The model makes no calls, so none can change. Give it a `threshold` that can be met."
        return "not_assessed", f"{source_label(study, stage, source)}: {remedy}"
    counted = [o for o in outcomes if not o.pairs.is_part or o.worst[1].estimate > rule.margin]
    status = min((o.status for o in counted), key=FROM_WORST.index)
    alike = [o for o in counted if o.status == status]
    shown = max(reversed(alike), key=lambda o: (not o.pairs.is_part, o.worst[1].estimate))
    opening = f"{condition_label(study, stage, shown.pairs.condition)}:"
    if stage == "robustness":
        kind = study.robustness.kinds[source]
        by_level = {float(level_of(o.pairs.condition)): o for o in outcomes}
        by_level = {level: by_level[level] for level in kind.mildest_first(list(by_level))}
        shown = next((o for o in by_level.values() if o.status == "fail"), shown)
        opening = f"{_levels(kind, by_level)} At {_level(float(level_of(shown.pairs.condition)))},"
    told = [opening, _flips(shown, changes.get(shown.pairs.condition, {})), shown.pairs.caveat]
    return status, " ".join(filter(None, [*told, _why_undecided(shown) if status == "inconclusive" else ""]))


def _level(level: float) -> str:
    return f"{level:g}".replace("-", "−")


def _levels(kind: Perturbation, by_level: dict[float, Outcome]) -> str:
    """Where the margin holds, and on each side of severity zero where it first breaks."""
    broken, undecided, held = ([level for level, o in by_level.items() if o.status == s] for s in FROM_WORST)
    first = {level > kind.neutral: level for level in reversed(broken)}.values()
    parts = {"holds": held, "is undecided": undecided, "first breaks": list(first)}
    told = [
        f"{verb} at {wording.listing([*map(_level, sorted(own))], 8)}" for verb, own in parts.items() if own
    ]
    return f"{kind.label} ({kind.unit}): the margin {'; '.join(told)}."


def _flips(outcome: Outcome, changes: dict[str, Estimate]) -> str:
    rule, (name, worst), flipped = outcome.rule, outcome.worst, outcome.flipped
    text = f"{flipped.sum():,} of {wording.count(len(flipped), 'result')} changed"
    text += f" by more than {rule.tolerance:.3g}" if rule.tolerance and isfinite(rule.tolerance) else ""
    text += f", {outcome.lost:,} of them to or from no result" if outcome.lost else ""
    text += f"; for {name}, " if name else ": "
    text += f"{wording.interval(worst, 'flip_rate')} against a margin of {rule.margin * 100:g}%."
    if not flipped.any():
        return text + " Every score was identical." * np.array_equal(*outcome.scores)
    return " ".join(
        [text, *(f"{wording.label(m)}: {wording.interval(e, m)}." for m, e in list(changes.items())[:1])]
    )


def _why_undecided(outcome: Outcome) -> str:
    if outcome.is_constant:
        return CONSTANT
    if outcome.worst[1].estimate > outcome.rule.margin:
        return ""  # More patients would not bring a pass.
    needed, rates = fewest_patients(outcome.rule.margin), outcome.by_class or {"": outcome.overall}
    short = [f"{rate.n_patients} {name}".strip() for name, rate in rates.items() if rate.n_patients < needed]
    return (
        f"A pass needs {needed} patients a class or more; there are {wording.listing(short)}."
        if short
        else ""
    )
