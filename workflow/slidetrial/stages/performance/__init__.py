"""How well each model does: metrics, criteria, calibration, subgroups, and its standing among the raters."""

from slidetrial.stages.performance import (
    calibration,
    clinic,
    criteria,
    drawings,
    folds,
    metrics,
    raters,
    subgroups,
)
from slidetrial.stages.performance.trial import Trial
from slidetrial.stages.results import About, Results
from slidetrial.study.protocol import Study

DETAILS = (
    "evaluated",
    "curves",
    "confusion",
    "points",
    "subgroups",
    "clinic",
    "clinic_replicates",
    "prevalences",
)


def run(study: Study) -> None:
    results = Results("performance")
    trials = [Trial.load(study, name) for name in study.tasks]
    criteria.judge_all(study, trials, results)
    for trial in trials:
        if not trial.decisions:
            summary = "No model answers this task. Add one under `models`."
            results.find("performance", About(trial.name), "not_assessed", summary)
        for model in trial.decisions:
            for analysis in (metrics, calibration, subgroups, raters, folds, clinic, drawings):
                analysis.assess(trial, model, results)
        metrics.compare_models(trial, results)
    results.write(*DETAILS)
