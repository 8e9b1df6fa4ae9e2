"""The job that screens the metadata: against the label, and against each model's results."""

import pandas as pd

from slidetrial.stages.audit import confounders, hidden_strata, within_level
from slidetrial.stages.audit.cohort import cohort_table
from slidetrial.stages.audit.scope import scope_of
from slidetrial.stages.audit.sides import SPLIT_ORDER
from slidetrial.stages.cases import load_cases, load_decisions, models_of, predictions_for
from slidetrial.stages.results import About, Results
from slidetrial.study.protocol import Study

DETAILS = ("cohort", "within_levels", "strata")


def run(study: Study) -> None:
    results = Results("audit")
    for name in study.tasks:
        cases = load_cases(study, name)
        decisions = {model: load_decisions(name, model, cases.index) for model in models_of(name)}
        assess(study, name, cases, decisions, results)
    results.write(*DETAILS)


def assess(
    study: Study, name: str, cases: pd.DataFrame, decisions: dict[str, pd.DataFrame], results: Results
) -> None:
    """`cases` is as `load_cases` gives it, and each model's decisions as `load_decisions` does."""
    results.detail("cohort", cohort_table(scope_of(study, name, cases, *SPLIT_ORDER)), About(name))
    test = scope_of(study, name, cases, "test")
    confounders.screen(test, scope_of(study, name, cases, "train", "tune"), results)
    unassessed = {} if decisions else dict.fromkeys((within_level.CHECK, hidden_strata.CHECK), "model")
    if test.cases.empty:
        checks = ("metadata_baseline", within_level.CHECK, hidden_strata.CHECK)
        unassessed, decisions = dict.fromkeys(checks, "labelled test case that did not leak"), {}
    else:
        confounders.baseline(test, results)
    for check, lacking in unassessed.items():
        results.find(check, About(name), "not_assessed", f"This task has no {lacking}.")
    for model, table in decisions.items():
        own = table.reindex(test.cases.index)
        within_level.assess(test, model, predictions_for(test.task, test.truth, own), results)
        hidden_strata.assess(test, model, own, results)
