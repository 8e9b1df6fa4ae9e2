"""All of a study's tables, checked against each other and against the protocol."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd

from slidetrial.errors import InputError, Problem, choices
from slidetrial.study.monitoring_dates import date_problems
from slidetrial.study.protocol import Study
from slidetrial.study.reader_references import reader_problems
from slidetrial.study.spelling import label_key
from slidetrial.study.tables.claims import read_claims
from slidetrial.study.tables.predictions import SEEN, no_predictions, read_predictions, read_trained_on
from slidetrial.study.tables.ratings import read_ratings
from slidetrial.study.tables.slides import metadata_columns, named_columns, read_slides

Read = TypeVar("Read")


@dataclass(frozen=True)
class Inputs:
    slides: pd.DataFrame
    labels: pd.DataFrame
    ratings: pd.DataFrame
    predictions: pd.DataFrame
    trained_on: pd.DataFrame


def read_inputs(study: Study, more: Callable[[pd.DataFrame], list[Problem]] = lambda _: []) -> Inputs:
    """Raises one InputError with every problem, including those that `more` finds given the slides."""
    problems: list[Problem] = []

    def attempt(read: Callable[..., Read], *arguments: object) -> list[Read]:
        try:
            return [read(study, *arguments, problems)]
        except InputError as error:
            problems.extend(error.problems)
            return []

    try:
        slides, labels = read_slides(study, problems)
    except InputError as error:
        absent = [s.file for s in study.sources if not study.locate(s.file).is_file()]
        remedy = "Relative paths start in the study file's folder."
        missing = [Problem(file, "There is no such file.", remedy) for file in absent]
        raise InputError(*dict.fromkeys([*problems, *error.problems, *missing])) from None
    ratings = attempt(read_ratings, slides)
    predictions = [table for name in study.imported for table in attempt(read_predictions, slides, name)]
    seen = [t for name, m in study.models.items() if m.trained_on for t in attempt(read_trained_on, name)]
    problems += _against_protocol(study, slides)
    if not problems:
        problems += _lacking(study, slides, labels, ratings[0].dropna(subset="value"))
        problems += [problem for table in predictions for problem in _scale_problems(study, table)]
        problems += reader_problems(study, ratings[0])
        problems += date_problems(study, slides)
    for name in study.models:
        attempt(read_claims, slides, name)
    problems += more(slides)
    if problems:
        raise InputError(*dict.fromkeys(problems))
    nothing_seen = pd.DataFrame(columns=["model", *SEEN], dtype="str")
    return Inputs(
        slides,
        labels,
        ratings[0],
        pd.concat([no_predictions(), *predictions], ignore_index=True),
        pd.concat([nothing_seen, *seen], ignore_index=True).astype("str"),
    )


def _against_protocol(study: Study, slides: pd.DataFrame) -> Iterator[Problem]:
    file = str(study.path)
    columns = [*metadata_columns(slides), *(["date"] if slides["date"].notna().any() else [])]
    for name in named_columns(study):
        if name not in columns:
            yield Problem(file, f"The slides table has no metadata column '{name}'.", choices(name, columns))
    if study.monitoring and "date" not in columns:
        yield Problem(file, "`monitoring` needs dates.", "Add a `date` column to the slides table.")
    named = [(s.by, level) for s in study.test_sets.values() if s.by for level in s.prevalence or ()]
    for column, level in named + [pair for c in study.criteria for pair in c.subgroup.items()]:
        levels = slides[column].dropna().astype("str").unique() if column in columns else [level]
        if label_key(level) not in map(label_key, levels):
            yield Problem(file, f"No slide has {column} '{level}'.", choices(level, levels))
    for name, model in study.models.items():
        if model.threshold and model.threshold.rule != "value" and not (slides["split"] == "tune").any():
            remedy = "Mark some patients `tune` in the `split` column, or give the threshold as a number."
            yield Problem(
                file, f"The threshold of '{name}' is chosen on the tune split, which is empty.", remedy
            )


def _scale_problems(study: Study, predictions: pd.DataFrame) -> Iterator[Problem]:
    """A threshold on one scale and scores on another would call every slide the same."""
    for name, scores in predictions.dropna(subset="score").groupby("model")["score"]:
        model = study.imported[name]
        threshold = model.threshold.value if model.threshold else None
        if threshold is None or model.probabilities is False or scores.min() < 0:
            continue
        percentages = 0 < threshold < 1 and 10 < scores.max() <= 100
        if percentages or scores.max() <= 1 < threshold:
            message = f"Its scores reach {scores.max():g}, but the threshold of '{name}' is {threshold:g}."
            remedy = "Put both on one scale. If they are, set `probabilities: false`."
            yield Problem(model.predictions.file, message, remedy)


def _lacking(
    study: Study, slides: pd.DataFrame, labels: pd.DataFrame, ratings: pd.DataFrame
) -> Iterator[Problem]:
    answered = {*labels["task"], *ratings["task"].unique()}
    for name, task in study.tasks.items():
        if name not in answered and not task.sum_of:
            column = name if study.named_tasks else "label"
            remedy = (
                f"Add a '{column}' column to the slides table (or map yours with `columns`), or add ratings."
            )
            yield Problem(str(study.path), f"Nothing gives the task '{name}' a label.", remedy)
