"""Whether a binary model's probabilities can be taken at their word in the clinic."""

from slidetrial.report import wording
from slidetrial.stages.performance.trial import Trial
from slidetrial.stages.results import Results
from slidetrial.stats import verdict

JUDGED = ("calibration_slope", "observed_over_expected")


def assess(trial: Trial, model: str, results: Results) -> None:
    if trial.task.type != "binary":
        return
    clinics = [name for name in trial.inclusion if trial.has_true_prevalence(name)]
    if JUDGED[0] not in trial.predictions(model).offered:
        results.find("calibration", trial.about(model), "not_assessed", "The model gives no probabilities.")
        return
    if not clinics:
        summary = (
            "It depends on the prevalence. Add a `prevalence` test set, or declare `sampling: consecutive`."
        )
        results.find("calibration", trial.about(model), "not_assessed", summary)
    high = 1 + trial.study.performance.calibration_margin
    for test_set in clinics:
        about = trial.about(model, test_set)
        estimates = {metric: results.get(about, metric) for metric in JUDGED}
        verdicts = {verdict(estimate, 1 / high, high) for estimate in estimates.values()}
        status = "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else "inconclusive"
        told = [f"{wording.in_sentence(m)} is {wording.interval(e, m)}" for m, e in estimates.items()]
        summary = (
            f"On '{test_set}', {' and '.join(told)}; both should lie between {1 / high:.2f} and {high:.2f}."
        )
        results.find("calibration", about, status, summary)
