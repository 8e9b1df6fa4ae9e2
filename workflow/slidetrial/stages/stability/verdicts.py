"""From flip rates to a verdict for each source of change, in words."""

from dataclasses import dataclass
from math import isfinite

from slidetrial.report import wording
from slidetrial.stages.stability.rule import Rule
from slidetrial.stages.stability.scored import Pairs, Scored
from slidetrial.stats import Estimate, verdict
from slidetrial.study.conditions import condition_label, level_of, source_label, source_of
from slidetrial.study.perturbations import PERTURBATIONS
from slidetrial.study.stability_settings import RERUN, RESCAN, RESCAN_COLUMNS, Stage, fewest_patients

FROM_WORST = ("fail", "inconclusive", "pass")


@dataclass(frozen=True)
class Outcome:
    """One condition's flip rates, which a model without calls lacks, and its leading change in accuracy."""

    pairs: Pairs
    rule: Rule
    overall: Estimate | None
    by_class: dict[str, Estimate]
    lost: int
    identical: bool
    change_name: str
    change: Estimate | None

    @property
    def status(self) -> str:
        """Every class must hold. A rate over the margin among all units puts some class over it."""
        if self.overall is None:
            return "not_assessed"
        each = [verdict(e, at_most=self.rule.margin) for e in self.by_class.values() or [self.overall]]
        if "fail" in (*each, verdict(self.overall, at_most=self.rule.margin)):
            return "fail"
        return (
            "pass"
            if set(each) == {"pass"} and not self.rule.is_constant(self.pairs.before)
            else "inconclusive"
        )

    @property
    def worst(self) -> tuple[str, Estimate]:
        """The class that is furthest from holding, among those that were tried."""
        assert self.overall is not None
        tried = [item for item in self.by_class.items() if item[1].n] or [("", self.overall)]
        return max(
            tried, key=lambda item: (item[1].lower > self.rule.margin, item[1].estimate, item[1].upper)
        )


def as_row(outcome: Outcome) -> dict[str, object]:
    name, worst = outcome.worst if outcome.overall else ("", Estimate())
    return {
        "condition": outcome.pairs.condition,
        "status": outcome.status,
        "compared": len(outcome.pairs.ids),
        "flipped": round(outcome.overall.estimate * outcome.overall.n) if outcome.overall else None,
        "lost": outcome.lost,
        "worst_class": name,
        "estimate": worst.estimate,
        "lower": worst.lower,
        "upper": worst.upper,
    }


def judge(scored: Scored, rule: Rule, stage: Stage, outcomes: list[Outcome]) -> tuple[str, str]:
    """The verdict on one source is that of its worst condition. Levels come mildest first."""
    source = source_of(outcomes[0].pairs.condition)
    if not rule.decides:
        remedy = "The model makes no calls, so none can change. Give it a `threshold` that can be met."
        return "not_assessed", f"{source_label(stage, source)}: {remedy}"
    counted = [o for o in outcomes if not o.pairs.is_part or o.worst[1].estimate > rule.margin]
    status = min((o.status for o in counted), key=FROM_WORST.index)
    alike = [o for o in counted if o.status == status]
    first_break = stage == "robustness" and status == "fail"
    shown = (
        alike[0]
        if first_break
        else max(alike, key=lambda o: (not o.pairs.is_part, o.worst[1].estimate, alike.index(o)))
    )
    told = [_levels(source, outcomes)] if stage == "robustness" else []
    told += [_flips(scored, rule, stage, shown), *_caveats(scored, rule, shown, status)]
    return status, " ".join(filter(None, told))


def _levels(source: str, outcomes: list[Outcome]) -> str:
    """As in `Focus blur holds at 0.25, is undecided at 0.5 and first breaks the margin at 1`."""
    held, undecided, broken = (
        [level_of(o.pairs.condition) for o in outcomes if o.status == status] for status in FROM_WORST[::-1]
    )
    parts = [f"holds at {wording.listing(held)}"] * bool(held)
    parts += [f"is undecided at {wording.listing(undecided)}"] * bool(undecided)
    parts += [f"first breaks at {level}" for level in broken[:1]]
    unit = f" ({PERTURBATIONS[source].unit})" if source in PERTURBATIONS else ""
    return f"{source_label('robustness', source)}{unit}: the margin {'; '.join(parts)}."


def _flips(scored: Scored, rule: Rule, stage: Stage, outcome: Outcome) -> str:
    condition, (name, worst) = outcome.pairs.condition, outcome.worst
    where = f"At {level_of(condition)}," if stage == "robustness" else f"{condition_label(stage, condition)}:"
    row = as_row(outcome)
    moved = f" by more than {rule.tolerance:.3g}" if rule.tolerance and isfinite(rule.tolerance) else ""
    text = f"{where} {row['flipped']:,} of {wording.count(len(outcome.pairs.ids), 'result')} changed{moved}"
    text += f", {outcome.lost:,} of them to or from no result" * bool(outcome.lost)
    text += f"; for {name}, " if name else ": "
    text += f"{wording.interval(worst, 'flip_rate')} against a margin of {rule.margin * 100:g}%."
    if outcome.identical:
        return f"{text} Every score was identical."
    if outcome.change and row["flipped"] and isfinite(outcome.change.estimate):
        text += (
            f" {wording.label(outcome.change_name)}: {wording.interval(outcome.change, outcome.change_name)}."
        )
    return text


def _caveats(scored: Scored, rule: Rule, outcome: Outcome, status: str) -> list[str]:
    told = [outcome.pairs.caveat]
    if status != "inconclusive":
        return told
    if rule.is_constant(outcome.pairs.before):
        return [
            *told,
            "The model gives all or nearly all of these the same answer, so few changes show nothing.",
        ]
    needed = fewest_patients(rule.margin)
    counts = {
        name: estimate.n_patients for name, estimate in (outcome.by_class or dict([outcome.worst])).items()
    }
    if short := [f"{count} {name}".strip() for name, count in counts.items() if count < needed]:
        told.append(f"A pass needs {needed} patients a class or more; there are {wording.listing(short)}.")
    return told


def lacking(scored: Scored, stage: Stage, assessed: set[str]) -> dict[str, str]:
    """The sources that could not be assessed, each with what to add."""
    imported = scored.model in scored.study.imported
    rescans = "Add rows to the slides table that name a test slide in `rescan_of`"
    scores = ", and give their scores in the predictions" * imported
    if stage == "robustness":
        remedy = (
            "Its scores were made elsewhere. Give it as a `network`, so that it can be run on changed images."
        )
        if not imported:
            remedy = "No perturbation gave a result. List some under `robustness.levels`."
        return {} if assessed else {"": remedy}
    if stage == "repeatability":
        rerun = "Add rows with `run` 2 to its predictions." if imported else "Set `repeatability.reruns`."
        remedies = {RERUN: f"No rerun. {rerun}", RESCAN: f"No rescan on the same scanner. {rescans}{scores}."}
        return {source: remedy for source, remedy in remedies.items() if source not in assessed}
    if any(set(source.split("+")) <= set(RESCAN_COLUMNS) for source in assessed):
        return {}
    columns = ", ".join(f"`{column}`" for column in RESCAN_COLUMNS)
    return {"scanner": f"No rescan under other conditions. {rescans} and differ in one of {columns}{scores}."}
