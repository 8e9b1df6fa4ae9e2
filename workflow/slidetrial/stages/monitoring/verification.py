"""Site verification: this study's figures against the developer's, each with a margin."""

from dataclasses import asdict

import pandas as pd

from slidetrial import layout
from slidetrial.errors import InputError, Problem
from slidetrial.report import wording
from slidetrial.stages.performance import criteria
from slidetrial.stages.performance.trial import Trial
from slidetrial.stages.results import About, Results
from slidetrial.stats import Estimate, proportion
from slidetrial.study.cross_references import applies
from slidetrial.study.monitoring_settings import CASE_MIX, Claim
from slidetrial.study.protocol import Study
from slidetrial.study.tables.claims import read_claims


def verify(study: Study, results: Results) -> None:
    slides, problems = pd.read_parquet(layout.SLIDES), list[Problem]()
    trials = [Trial.load(study, name) for name in study.tasks]
    for model in study.models:
        claims = read_claims(study, slides, model, problems)
        if problems:
            raise InputError(*problems)
        for claim in claims:
            criterion = claim.criterion(model)
            served = [t for t in trials if model in t.decisions and claim.test_set in t.inclusion]
            served = [trial for trial in served if applies(criterion, trial.name, trial.task)]
            for trial in served:
                _judge(claim, criteria.Claim(trial, model, criterion), results)
            if not served:
                summary = f"The model answers no task that has {wording.in_sentence(claim.metric)}."
                results.find("site_verification", About(claim.task or "", model), "not_assessed", summary)


def _judge(claim: Claim, local: criteria.Claim, results: Results) -> None:
    """A claim is a criterion, so missing results and ties count against it in the same way."""
    trial, metric, about = local.trial, claim.metric, local.about
    if metric in CASE_MIX:
        estimate = _case_mix(local)
        status, why = local.verdict(estimate), f"it is {wording.interval(estimate, metric)}."
    else:
        status, why = local.judge()
        offered = metric in trial.predictions(local.model, local.question).offered
        estimate = local.estimate(local.truth, trial.decisions[local.model]) if offered else Estimate()
    limits = {"at_least": local.criterion.at_least, "at_most": local.criterion.at_most}
    needed = " and ".join(
        f"{k.replace('_', ' ')} {wording.number(v, metric)}" for k, v in limits.items() if v is not None
    )
    claimed = wording.number(claim.value, metric)
    where = f"on '{claim.test_set}'" if len(trial.inclusion) > 1 else "here"
    summary = f"{wording.label(metric)} is claimed to be {claimed}, and should be {needed}; {where} {why}"
    results.add(about, {metric: estimate})
    results.find("case_mix" if metric in CASE_MIX else "site_verification", about, status, summary)
    row = {"metric": metric, "claimed": claim.value, **limits, **asdict(estimate), "status": status}
    results.detail("claims", pd.DataFrame([row]).astype(dict.fromkeys(limits, float)), about)


def _case_mix(local: criteria.Claim) -> Estimate:
    sample = local.trial.sample(local.criterion.test_set)
    if local.criterion.metric == "share":
        return proportion(local.subgroup.astype(float), sample)
    return proportion(local.question.answers(local.truth), sample.where(local.subgroup))
