"""Groups that nobody named, in which a model does worse."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
import pandas as pd

from slidetrial.report import wording
from slidetrial.stages.audit.columns import Column
from slidetrial.stages.audit.confounders import NO_METADATA
from slidetrial.stages.audit.scope import Scope
from slidetrial.stages.cases import predictions_for, questions
from slidetrial.stages.results import About, Results
from slidetrial.stats import Binary, Continuous
from slidetrial.stats.estimate import FEW
from slidetrial.stats.screens.levels import rank_shares
from slidetrial.stats.screens.strata import (
    ALPHA,
    Outcome,
    Stratum,
    hidden_strata,
    largest_gap,
    members_of,
    repeats,
)

CHECK = "hidden_stratum"
WORST_SHARE = 0.2
MOST_REPORTED = 5


def assess(test: Scope, model: str, decisions: pd.DataFrame, results: Results) -> None:
    about, margin = About(test.name, model), test.study.performance.subgroup_margin
    kinds = list(_outcomes(test, decisions))
    outcomes = [kind for kind in kinds if test.sample.patients_among(~np.isnan(kind.wrong)) >= FEW]
    if not test.varying or not outcomes:
        why = f"The search needs results on {FEW} test patients of a class." if test.varying else NO_METADATA
        results.find(CHECK, about, "not_assessed", why)
        return
    numbers, names, flags = zip(
        *((n, *group) for n, column in enumerate(test.varying) for group in _groups(column)), strict=True
    )
    groups = np.array(flags)
    strata = hidden_strata(groups, np.array(numbers), outcomes, test.sample)
    reported: list[tuple[str, np.ndarray]] = []
    rows = []
    # A whole level is the simpler story, so it is told before the pairs that lie inside it.
    for stratum in sorted(strata, key=lambda stratum: len(stratum.groups)):
        parts = [(test.varying[numbers[group]].name, names[group]) for group in stratum.groups]
        own = About(test.name, model, group="; ".join(f"{column}={level}" for column, level in parts))
        weak = stratum.p_value < ALPHA and stratum.gap >= margin
        members = members_of(stratum.groups, groups)
        rows.append(asdict(own) | _row(stratum) | {"confirmed": weak})
        told = any(outcome == stratum.outcome and repeats(members, earlier) for outcome, earlier in reported)
        if weak and not told and len(reported) < MOST_REPORTED:
            reported.append((stratum.outcome, members))
            results.find(CHECK, own, "fail", _describe(stratum, parts))
    if rows:
        results.detail("strata", pd.DataFrame(rows))
    if not reported:
        gaps = [largest_gap(groups, outcome, test.sample) for outcome in outcomes]
        whole = len(outcomes) == len(kinds)
        results.find(CHECK, about, *_none_found(len(test.varying), gaps, whole, margin))


def _groups(column: Column) -> Iterator[tuple[str, np.ndarray]]:
    """Each level, and for numbers and dates also each lower and upper range of up to half the bands."""
    for code, level in enumerate(column.levels):
        yield level, column.codes == code
    bands = len(column.ends)
    for width in range(2, bands // 2 + 1):
        for first in (0, bands - width):
            last = first + width - 1
            yield column.span(first, last), (column.codes >= first) & (column.codes <= last)


def _outcomes(test: Scope, decisions: pd.DataFrame) -> Iterator[Outcome]:
    """Misses and false alarms apart, so that a group's prevalence does not make it look weak."""
    for question in questions(test.task):
        made = predictions_for(question, test.truth, decisions)
        if isinstance(made, Continuous):
            error = np.where(made.present, np.abs(made.value - made.truth), np.nan)
            yield Outcome("large errors (the worst fifth)", _worst(error), error)
        elif not isinstance(made, Binary):
            yield Outcome("wrong calls", np.where(made.present, made.call != made.truth, np.nan))
        else:
            cut = f" at {question.cut}" if question.cut else ""
            for side, sign, errors, scores in (
                (1, -1, "misses among positives", "positives that score in the lowest fifth"),
                (0, 1, "false alarms among negatives", "negatives that score in the highest fifth"),
            ):
                among = made.present & (made.truth == side)
                badness = None if made.score is None else np.where(among, sign * made.score, np.nan)
                if made.call is not None:
                    yield Outcome(errors + cut, np.where(among, made.call != side, np.nan), badness)
                elif badness is not None:
                    yield Outcome(scores, _worst(badness), badness)


def _worst(badness: np.ndarray) -> np.ndarray:
    wrong, given = badness.copy(), ~np.isnan(badness)
    wrong[given] = rank_shares(badness[given]) > 1 - WORST_SHARE
    return wrong


def _row(stratum: Stratum) -> dict[str, object]:
    return {
        "errors": stratum.outcome,
        "rate": stratum.inside.estimate,
        **{name: getattr(stratum.inside, name) for name in ("lower", "upper", "n", "n_patients")},
        "rate_elsewhere": stratum.outside.estimate,
        "adjusted_p": stratum.p_value,
    }


def _describe(stratum: Stratum, parts: list[tuple[str, str]]) -> str:
    where = " and ".join(f"{column} is {level}" for column, level in parts)
    return (
        f"Where {where}, the share of {stratum.outcome} is {wording.interval(stratum.inside, 'accuracy')}, "
        f"against {wording.percent(stratum.outside.estimate)} elsewhere. That is on "
        f"{wording.count(stratum.inside.n_patients, 'patient')} whom the search did not use "
        f"(adjusted p {wording.p_value(stratum.p_value)})."
    )


def _none_found(columns: int, gaps: list[float], whole: bool, margin: float) -> tuple[str, str]:
    searched = wording.count(columns, "column") + " and their pairs" * (columns > 1)
    summary = f"A search of {searched} confirmed no weak group."
    if not whole:
        return "inconclusive", f"{summary} A class with fewer than {FEW} patients was not searched."
    if np.isnan(gaps).any():
        return "inconclusive", f"{summary} No level is common enough to rule one out."
    excess = f"{100 * max(gaps):.1f} percentage points more errors than the rest"
    if max(gaps) <= margin:
        return "pass", f"{summary} Each level with a tenth of the patients has at most {excess}."
    return "inconclusive", f"{summary} A level with a tenth of the patients could still have {excess}."
