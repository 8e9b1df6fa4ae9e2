"""Each arm's first reads of the test split, and a reference that these readers had no part in."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from slidetrial import layout
from slidetrial.stages.cases import Question, load_cases, load_decisions, models_of, sample_of
from slidetrial.stages.reads import Reads
from slidetrial.stages.units import unit_of_slide
from slidetrial.stats import Binary, Continuous, Graded, Predictions, Sample, evaluate
from slidetrial.study.protocol import Study
from slidetrial.study.reader_settings import AIDED, UNAIDED
from slidetrial.study.tables.ratings import ADJUDICATION
from slidetrial.study.task import Task

SCORED = 0.9
"""The share of each arm's reads that must have a score."""
FOLLOWS_CALL = 0.65
"""The least AUROC of the scores for the readers' own calls. A confidence in either answer has about 0.5."""


@dataclass(frozen=True)
class Arm:
    """Each table has a row per unit and a column per reader, with NaN where nothing was given.

    `unscored` says why its scores were set aside, so that AUROC ranks the calls.
    """

    name: str
    calls: pd.DataFrame
    scores: pd.DataFrame
    seconds: pd.DataFrame
    unscored: str = ""

    @cached_property
    def read(self) -> pd.DataFrame:
        return self.calls.notna() | self.scores.notna()

    @property
    def readers(self) -> list[str]:
        return list(self.read.columns[self.read.any()])

    def only(self, kept: pd.DataFrame) -> "Arm":
        calls, scores, seconds = (table.where(kept) for table in (self.calls, self.scores, self.seconds))
        return replace(self, calls=calls, scores=scores, seconds=seconds)

    def without_scores(self, why: str) -> "Arm":
        return replace(self, scores=self.scores * np.nan, unscored=why)

    def answers(self, question: Question, truth: np.ndarray, ranked: bool = False) -> dict[str, Predictions]:
        """`ranked` asks for what AUROC ranks: the reader's confidence, or else the answer itself."""
        task, truth = question.task, question.answers(truth)
        table = self.scores if ranked and self.scores.notna().any(axis=None) else self.calls

        def of(given: np.ndarray) -> Predictions:
            if question.is_binary:
                return Binary(truth, score=given) if ranked else Binary(truth, call=question.answers(given))
            if task.classes:
                return Graded(truth, given, len(task.classes), task.type == "ordinal")
            return Continuous(truth, given)

        return {reader: of(table[reader].to_numpy(float)) for reader in self.readers}


def paired(a: Arm, b: Arm) -> tuple[Arm, Arm]:
    """The reads on which two arms are compared.

    A reader who read mostly the same cases twice is compared on those alone, since the cases read in only
    one arm may be of another kind. One who read different cases in each arm keeps them all.
    """
    # A score ranks better than a call does, so it would favour whichever arm happens to have them.
    if why := a.unscored or b.unscored:
        a, b = a.without_scores(why), b.without_scores(why)
    both = a.read & b.read
    repeated = both.any() & (2 * both.sum() >= np.minimum(a.read.sum(), b.read.sum()))
    kept = both | ~repeated
    if (crossed := a.read.any() & b.read.any()).sum() > 1:
        kept &= crossed
    # A score that is missing in one arm, perhaps of a hard case, must not count in the other.
    lopsided = both & repeated & (a.scores.isna() != b.scores.isna())
    a, b = (replace(arm, scores=arm.scores.mask(lopsided)) for arm in (a, b))
    return a.only(kept), b.only(kept)


@dataclass(frozen=True)
class ReaderStudy:
    """One task's arms, the baseline first, on the test units that were read in any of them.

    `truth` is NaN without an independent reference, and `dependent` says that these readers helped to make
    some of it. `advice` is the call of the model that aided them, if it is known.
    """

    study: Study
    name: str
    cases: pd.DataFrame
    arms: list[Arm]
    truth: np.ndarray
    dependent: bool
    advice: np.ndarray | None

    @classmethod
    def load(
        cls, study: Study, name: str, ratings: pd.DataFrame, baseline: str, others: list[str]
    ) -> "ReaderStudy":
        task, cases, slides = study.tasks[name], load_cases(study, name), pd.read_parquet(layout.SLIDES)
        ratings = ratings[ratings["task"].isin(task.sum_of or [name])]
        ratings = ratings[
            (ratings["level"] != "slide_id") | ratings["id"].isin(unit_of_slide(slides, task).index)
        ]
        cases = cases[(cases["split"] == "test") & ~cases["_leaked"]]
        arms = _arms(study, name, slides, ratings, [baseline, *others], cases.index)
        read = np.any([arm.read.any(axis=1) for arm in arms], axis=0)
        cases = cases[read]
        arms = [Arm(arm.name, arm.calls[read], arm.scores[read], arm.seconds[read]) for arm in arms]
        if task.type == "binary":
            arms = [arm.without_scores(why) if (why := _why_unscored(arm)) else arm for arm in arms]
        dependent = _dependent(study, cases, ratings, set(arms[0].calls))
        models = [model for model in models_of(name) if study.readers.model in (None, model)]
        advice = load_decisions(name, models[0], cases.index)["call"] if len(models) == 1 else pd.Series()
        truth = cases["_value"].mask(dependent).to_numpy(float)
        known = advice.to_numpy() if advice.count() else None
        return cls(study, name, cases, arms, truth, bool(dependent.any()), known)

    @property
    def task(self) -> Task:
        return self.study.tasks[self.name]

    @cached_property
    def sample(self) -> Sample:
        return sample_of(self.study, self.cases)


def _arms(
    study: Study, name: str, slides: pd.DataFrame, ratings: pd.DataFrame, keys: list[str], ids: pd.Index
) -> list[Arm]:
    task, threshold = study.tasks[name], study.readers.threshold
    first = ratings[(ratings["read"] == 1) & ratings["arm"].isin(keys)]
    if threshold is not None and task.type == "binary":
        first = first.assign(value=first["value"].fillna((first["score"] >= threshold).astype(float)))
    readers, unit = sorted(first["rater"].unique()), unit_of_slide(slides, task)

    def numbers(rows: pd.DataFrame, column: str, combination: str) -> pd.DataFrame:
        """A reader who skipped a rated slide has not read its unit."""
        table = rows[rows["task"] == name].pivot(index="id", columns="rater", values=column)
        if task.unit == "slide" or (rows["level"] != "slide_id").any():
            return table
        owner = unit[table.index].to_numpy()
        return table.groupby(owner).agg(combination).where(table.notna().groupby(owner).all())

    arms = []
    for key in keys:
        rows = first[first["arm"] == key]
        as_own = rows.dropna(subset="value").assign(arm=study.agreement.arm.casefold())
        calls = Reads(study, slides, as_own).of_units(name)
        tables = calls, numbers(rows, "score", task.combination), numbers(rows, "seconds", "sum")
        spelled = key if key in (AIDED, UNAIDED) or rows.empty else rows["arm_as_typed"].iloc[0]
        arms.append(
            Arm(spelled, *(table.reindex(index=ids, columns=readers).astype(float) for table in tables))
        )
    return arms


def _why_unscored(arm: Arm) -> str:
    """Why AUROC must rank the calls; empty if it can rank the scores."""
    calls, scores = np.ravel(arm.calls), np.ravel(arm.scores)
    if np.isnan(calls).all():
        return ""
    if arm.scores.count().sum() < SCORED * arm.read.sum().sum():
        return f"reads in '{arm.name}' lack a score"
    follows = evaluate(Binary(calls, scores), metrics=["auroc"])["auroc"].estimate
    return f"the score in '{arm.name}' does not rise with a positive call" * (follows < FOLLOWS_CALL)


def _dependent(study: Study, cases: pd.DataFrame, ratings: pd.DataFrame, readers: set[str]) -> pd.Series:
    """Against their own consensus readers look better the more they agree, even on a harmful model's errors.

    Rulings alone are no reference either: they are made on the cases where the readers split.
    """
    voted, ruled = (
        ratings.loc[ratings["arm"] == arm, "rater"].isin(readers).any()
        for arm in (study.agreement.arm.casefold(), ADJUDICATION)
    )
    tainted = ruled or (voted and (cases["_source"] == "consensus").any())
    return cases["_source"].isin(["consensus", ADJUDICATION]) & tainted
