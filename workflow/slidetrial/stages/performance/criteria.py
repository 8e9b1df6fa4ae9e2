"""The protocol's criteria, each judged by its whole interval and under the worst case."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from slidetrial import layout
from slidetrial.report import wording
from slidetrial.stages.cases import Question, has_result, predictions_for, reference_for
from slidetrial.stages.performance.scenarios import UNBOUNDED, ends_of, filled, filled_wrongly, settlements
from slidetrial.stages.performance.study_size import judge_size
from slidetrial.stages.performance.trial import Trial
from slidetrial.stages.reads import PANEL, panel_metric
from slidetrial.stages.results import About, Results
from slidetrial.stats import METRICS, Estimate, evaluate, verdict
from slidetrial.study.analysis_settings import Criterion
from slidetrial.study.cross_references import applies
from slidetrial.study.protocol import Study
from slidetrial.study.spelling import label_key
from slidetrial.study.tables.cells import per_value

FROM_WORST = ("fail", "inconclusive", "pass")
# They vary with prevalence too, but describe the test set as it is and promise nothing about a clinic.
JUDGED_ANYWHERE = ("accuracy", "f1", "mcc")
LEVELS = ("workload", "ruled_out", "bias", "observed_over_expected")
LACKS = {
    "call": "The model makes no calls. Give it a `threshold` that can be met.",
    "score": "The model gives no scores, only labels.",
    "probabilities": "The model's scores are not probabilities.",
}


def judge_all(study: Study, trials: list[Trial], results: Results) -> None:
    for criterion in study.criteria:
        if METRICS[criterion.metric].needs == "outlines":
            continue
        claims = [
            Claim(trial, model, criterion)
            for trial in trials
            for model in trial.decisions
            if applies(criterion, trial.name, trial.task)
            and criterion.test_set in trial.inclusion
            and criterion.model in (None, model)
        ]
        for claim in claims:
            status, why = claim.judge()
            results.find("criterion", claim.about, status, f"{stated(criterion)}: {why}")
            if status != "not_assessed" and (size := claim.size(status)):
                results.find("study_size", claim.about, size[0], f"{stated(criterion)}: {size[1]}")
        if not claims:
            about = About(criterion.task or "", criterion.model or "", criterion.test_set)
            results.find(
                "criterion", about, "not_assessed", f"{stated(criterion)}: no model answers this task."
            )


def stated(criterion: Criterion) -> str:
    bounds = [("at least", criterion.at_least), ("at most", criterion.at_most)]
    told = [
        f"{word} {wording.number(value, criterion.metric)}" for word, value in bounds if value is not None
    ]
    where = "" if criterion.test_set == "all" else f" on '{criterion.test_set}'"
    return f"{wording.label(criterion.metric)} {' and '.join(told)}{where}"


def disputed_reference(trial: Trial) -> bool:
    """Whether the reference is the consensus of raters whose agreement is under the protocol's minimum."""
    wanted = {"task": trial.name, "subject": PANEL, "group": "", "metric": panel_metric(trial.task)}
    rows = pd.read_parquet(
        layout.table("agreement", "estimates"), filters=[(k, "=", v) for k, v in wanted.items()]
    )
    low = (rows["estimate"] < trial.study.agreement.at_least).any()
    return bool(low and (trial.cases["_source"][trial.tested] == "consensus").any())


@dataclass(frozen=True)
class Claim:
    """One criterion for one model on one task."""

    trial: Trial
    model: str
    criterion: Criterion

    @property
    def question(self) -> Question:
        return Question(self.trial.task, self.criterion.cut, self.criterion.class_)

    @property
    def about(self) -> About:
        about = self.question.about(self.trial.about(self.model, self.criterion.test_set))
        for column, level in self.criterion.subgroup.items():
            about = about.within(column, level)
        return about

    @property
    def subgroup(self) -> np.ndarray:
        within = np.ones(len(self.trial.cases), bool)
        for column, level in self.criterion.subgroup.items():
            within &= per_value(self.trial.cases[column].astype("str").fillna(""), label_key) == label_key(
                level
            )
        return np.asarray(within)

    @cached_property
    def truth(self) -> np.ndarray:
        return reference_for(self.question, self.trial.cases)

    def estimate(self, truth: np.ndarray, decisions: pd.DataFrame) -> Estimate:
        predictions = predictions_for(self.question, truth, decisions, self.trial.study.performance.recall)
        settled = None if truth is self.truth else truth
        sample = self.trial.sample(self.criterion.test_set, settled).where(self.subgroup)
        return evaluate(predictions, sample, [self.criterion.metric])[self.criterion.metric]

    def verdict(self, estimate: Estimate) -> str:
        return verdict(estimate, self.criterion.at_least, self.criterion.at_most)

    def size(self, status: str) -> tuple[str, str] | None:
        if not self.question.is_binary:
            return None
        trial = self.trial
        sample = trial.sample(self.criterion.test_set).where(self.subgroup)
        observed = self.estimate(self.truth, trial.decisions[self.model])
        return judge_size(self.criterion, self.question.answers(self.truth), sample, observed, status)

    def judge(self) -> tuple[str, str]:
        trial, metric = self.trial, self.criterion.metric
        decisions = trial.decisions[self.model]
        if not has_result(decisions)[trial.tested].any():
            return "not_assessed", f"the model has no result for any test {trial.task.unit}."
        if metric not in trial.predictions(self.model, self.question).offered:
            return "not_assessed", f"it cannot be computed. {LACKS[METRICS[metric].needs]}"
        observed = self.estimate(self.truth, decisions)
        why = f"it is {wording.interval(observed, metric)}."
        if np.isnan(observed.lower):
            why += f" {wording.sentence(observed.note)}"
        needs_clinic = METRICS[metric].prevalence_dependent and metric not in JUDGED_ANYWHERE
        if needs_clinic and not trial.has_true_prevalence(self.criterion.test_set):
            remedy = "Judge it on a `prevalence` test set, or declare `sampling: consecutive`."
            return "not_assessed", f"{why} That depends on a prevalence which may not be a clinic's. {remedy}"
        status, caveats = self._under_every_scenario(observed)
        if disputed_reference(trial):
            status = "inconclusive" if status == "pass" else status
            caveats.append("The raters agree too little for their consensus to support a pass.")
        return status, " ".join([why, *caveats])

    def _under_every_scenario(self, observed: Estimate) -> tuple[str, list[str]]:
        """Missing results count against the model. Ties decide nothing unless every settlement agrees."""
        trial, metric, decisions = self.trial, self.criterion.metric, self.trial.decisions[self.model]
        members = ~np.isnan(trial.inclusion[self.criterion.test_set]) & self.subgroup
        tied = int(np.isnan(self.truth)[members].sum())
        lacking = int((~has_result(decisions))[members].sum())
        if not tied and not lacking:
            return self.verdict(observed), []
        outcomes = [
            min((self.estimate(truth, case) for case in self._fillings(truth, lacking)), key=self._badness)
            for truth in settlements(self.question, trial.cases, decisions)
        ]
        verdicts = set(map(self.verdict, outcomes))
        status = verdicts.pop() if len(verdicts) == 1 else "inconclusive"
        worst = wording.interval(min(outcomes, key=self._badness), metric)
        causes = [f"{lacking:,} without a result"] * bool(lacking) + [f"{tied:,} tied"] * bool(tied)
        if lacking and not self._has_worst_case:
            caveat = f"With {wording.listing(causes)}, the worst case has no bound."
            return "inconclusive" if status == "pass" else status, [caveat]
        return status, [f"With {wording.listing(causes)}, the worst case is {worst}."]

    @property
    def _has_worst_case(self) -> bool:
        """One confident error can move a number, or a fit on the logit scale, by any distance."""
        return bool(self.trial.task.classes or self.question.cut) and self.criterion.metric not in UNBOUNDED

    def _fillings(self, truth: np.ndarray, lacking: int) -> Iterator[pd.DataFrame]:
        """The missing results left out, all wrong, and for some metrics all low and all high."""
        task, decisions = self.trial.task, self.trial.decisions[self.model]
        yield decisions
        if not lacking or not self._has_worst_case:
            return
        yield filled_wrongly(self.question, truth, decisions)
        if self.criterion.metric in LEVELS:
            for call in ends_of(self.question, decisions):
                yield filled(task, decisions, np.full(len(truth), call))

    def _badness(self, estimate: Estimate) -> tuple[int, float]:
        low, high = self.criterion.at_least, self.criterion.at_most
        room = min(
            np.inf if low is None else estimate.lower - low, np.inf if high is None else high - estimate.upper
        )
        return FROM_WORST.index(self.verdict(estimate)), float(np.nan_to_num(room))
