"""A developer's claims: as the protocol lists them, or read from another study's estimates."""

import pandas as pd
from pydantic import ValidationError

from slidetrial.errors import InputError, Problem, choices
from slidetrial.stats import METRICS
from slidetrial.study.monitoring_settings import Claim, ClaimedResults
from slidetrial.study.protocol import Study
from slidetrial.study.spelling import label_key
from slidetrial.study.tables.cells import Cells
from slidetrial.study.tables.shape import read_long
from slidetrial.study.tables.slides import metadata_columns

COLUMNS = ("stage", "task", "test_set", "subject", "group", "metric", "estimate", "n")
VERIFIED = {
    "binary": ("auroc", "sensitivity", "specificity", "calibration_slope", "observed_over_expected"),
    "multiclass": ("kappa", "accuracy"),
    "ordinal": ("kappa_quadratic", "accuracy"),
    "continuous": ("icc",),
}


def read_claims(study: Study, slides: pd.DataFrame, model: str, problems: list[Problem]) -> list[Claim]:
    named = study.models[model].claims
    if not isinstance(named, ClaimedResults):
        return named
    cells = Cells(named.source, read_long(study, named.source, COLUMNS), problems)
    cells.require(*COLUMNS)
    rows = cells.table.query("stage == 'performance' and test_set == 'all'")
    subject = named.model or model
    known = rows.query("group == '' and not subject.str.contains(' vs ')")["subject"].unique()
    if subject not in known:
        remedy = f"Name it with `model` under `claims`. {choices(subject, known)}"
        raise InputError(Problem(named.source.file, f"It has no results of a model '{subject}'.", remedy))
    rows = rows[rows["subject"] == subject]
    rows = rows.assign(estimate=cells.numbers(rows["estimate"]), n=cells.numbers(rows["n"]))
    try:
        claims = _claims(study, named, rows, slides)
    except ValidationError:
        remedy = "Use the file as that study wrote it."
        raise InputError(Problem(named.source.file, "It holds an impossible figure.", remedy)) from None
    if not claims:
        remedy = "Give the tasks the same names and types in both studies."
        raise InputError(Problem(named.source.file, "None of its results fits a task of this study.", remedy))
    return claims


def _claims(study: Study, named: ClaimedResults, rows: pd.DataFrame, slides: pd.DataFrame) -> list[Claim]:
    claims = []
    for name, task in study.tasks.items():
        own = rows if len(study.tasks) == rows["task"].nunique() == 1 else rows[rows["task"] == name]
        overall = own[(own["group"] == "") & own["metric"].isin(VERIFIED[task.type])].dropna(
            subset="estimate"
        )
        for row in overall.itertuples():
            margin = None if METRICS[row.metric].better == "target" else named.margin
            claims.append(
                Claim(
                    metric=row.metric, value=row.estimate, margin=margin, task=name, test_set=named.test_set
                )
            )
        claims += _case_mix(own, name, task.classes, slides)
    return claims


def _case_mix(rows: pd.DataFrame, task: str, classes: list[str], slides: pd.DataFrame) -> list[Claim]:
    """From the numbers of cases behind the other study's estimates, by class and by its subgroups."""
    sizes = rows.groupby("group", sort=False)["n"].max()
    if not sizes.get("", 0):
        return []
    positives = rows[rows["metric"] == "sensitivity"].set_index("group")["n"] / sizes[""]
    claims = [
        Claim.model_validate({"metric": "prevalence", "value": positives[group], "task": task, "class": name})
        for name, group in ([(None, "")] if len(classes) == 2 else [(c, f"class={c}") for c in classes])
        if group in positives
    ]
    # Another site is the point of verifying, and bands of numbers do not carry over.
    for column in (name for name in metadata_columns(slides) if name != "site"):
        theirs = sizes[
            sizes.index.str.startswith(f"{column}=") & ~sizes.index.str.contains("; ", regex=False)
        ]
        shares = {group.removeprefix(f"{column}="): n / sizes[""] for group, n in theirs.items()}
        if set(map(label_key, shares)) & set(map(label_key, slides[column].dropna().unique())):
            claims += [
                Claim(metric="share", value=share, task=task, subgroup={column: level})
                for level, share in shares.items()
                if not level.startswith("(")
            ]
    return claims
