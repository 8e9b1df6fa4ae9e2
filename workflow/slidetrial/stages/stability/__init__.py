"""Whether a model's decisions hold when a slide is run again, scanned again, or changed."""

from collections.abc import Iterator

from slidetrial.stages.results import About, Results
from slidetrial.stages.stability import components, remedies, rescans, verdicts
from slidetrial.stages.stability.measures import measure
from slidetrial.stages.stability.outcome import Outcome
from slidetrial.stages.stability.rule import Rule
from slidetrial.stages.stability.scored import Pairs, Scored
from slidetrial.study.conditions import source_of, stage_of
from slidetrial.study.protocol import Study
from slidetrial.study.stability_settings import Stage

DETAILS = ("conditions", "flips")


def repeatability(study: Study) -> None:
    _run(study, "repeatability")


def reproducibility(study: Study) -> None:
    _run(study, "reproducibility")


def robustness(study: Study) -> None:
    _run(study, "robustness")


def _run(study: Study, stage: Stage) -> None:
    results = Results(stage)
    for name in study.tasks:
        models = list(Scored.load(study, name))
        if not models:
            summary = "No model answers this task. Add one under `models`."
            results.find(stage, About(name), "not_assessed", summary)
        for scored in models:
            assess(scored, stage, results)
    results.write(*DETAILS)


def assess(scored: Scored, stage: Stage, results: Results) -> None:
    """One model on one task: estimates for each condition, and a finding for each source of change."""
    rule = Rule.of(scored, getattr(scored.study, stage))
    outcomes = [Outcome(rule, pairs) for pairs in _comparisons(scored, stage) if len(pairs.ids)]
    changes = {outcome.pairs.condition: measure(outcome, results) for outcome in outcomes}
    sources = dict.fromkeys(map(source_of, changes))
    for source in sources:
        own = [outcome for outcome in outcomes if source_of(outcome.pairs.condition) == source]
        results.find(stage, scored.about.within("condition", source), *verdicts.judge(stage, own, changes))
    for source, remedy in remedies.lacking(scored, stage, set(sources)).items():
        about = scored.about.within("condition", source) if source else scored.about
        results.find(stage, about, "not_assessed", remedy)
    if stage != "robustness":
        components.assess(scored, stage, results)


def _comparisons(scored: Scored, stage: Stage) -> Iterator[Pairs]:
    for condition in scored.conditions:
        if stage_of(condition) == stage:
            yield scored.under(condition)
    if stage != "robustness":
        yield from rescans.comparisons(scored, stage)
