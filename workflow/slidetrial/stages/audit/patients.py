"""Patients on both sides of a split, in two folds, or on a model's list of training patients."""

import pandas as pd

from slidetrial.report import wording
from slidetrial.stages.audit.sides import across_folds, after_earlier_split, counted
from slidetrial.stages.results import About, Results
from slidetrial.study.networks import Trained
from slidetrial.study.protocol import Study

CHECK = "patient_leakage"
EARLIER_SPLIT = "patient also in an earlier split"
TWO_FOLDS = "patient in two folds"
TRAINED_ON = "patient on a model's training list"


def assess(
    study: Study, slides: pd.DataFrame, folds: pd.DataFrame, trained_on: pd.DataFrame, results: Results
) -> pd.Series:
    """One finding for each model. Returns each slide's reason for being left out, if it has one."""
    patient = slides["patient_id"]
    by_split = after_earlier_split(slides, patient)
    reasons = pd.Series(index=slides.index, dtype="str").mask(by_split, EARLIER_SPLIT)
    for name in study.models or [""]:
        seen, own_folds = trained_on[trained_on["model"] == name], folds[folds["model"] == name]
        leaks = {
            EARLIER_SPLIT: by_split,
            TWO_FOLDS: across_folds(own_folds, patient),
            TRAINED_ON: patient.isin(patient[listed(slides, seen)]) & (slides["split"] != "train"),
        }
        found = [f"{counted(slides, mask)} ({reason})" for reason, mask in leaks.items() if mask.any()]
        for reason, mask in leaks.items():
            reasons = reasons.mask(mask & reasons.isna(), reason)
        if found:
            status = "fail"
            summary = f"Left out of every estimate: {'; '.join(found)}. They are listed in audit/leaks.csv."
        else:
            status, summary = _without_leaks(study, name, slides, seen, len(own_folds) > 0)
        results.find(CHECK, About(subject=name), status, summary)
    return reasons


def listed(slides: pd.DataFrame, seen: pd.DataFrame) -> pd.Series:
    """The slides whose own id or patient's id is on a training list, whatever the case of its letters."""
    by_patient, by_slide = (
        slides[column].str.casefold().isin(seen[column].dropna().str.casefold())
        for column in ("patient_id", "slide_id")
    )
    return by_patient | by_slide


def _without_leaks(
    study: Study, name: str, slides: pd.DataFrame, seen: pd.DataFrame, folded: bool
) -> tuple[str, str]:
    divided = slides["split"].nunique() > 1
    checked = "No patient is in two splits. " * divided + "No patient is in two folds. " * folded
    if not name:
        return (
            ("pass", checked.strip())
            if divided
            else ("not_assessed", "The study has one split and no model.")
        )
    theirs, ours = (
        pd.Series(ids.dropna().unique(), dtype="str")
        for ids in (seen["patient_id"], slides.loc[slides["split"] == "test", "patient_id"])
    )
    if ours.empty:
        return "not_assessed", f"{checked}The study has no test split."
    if theirs.empty:
        if isinstance(study.models[name], Trained):
            return "pass", f"{checked}The workflow trains this model on the train split alone."
        return "not_assessed", f"{checked}List the patients that this model has seen under `trained_on`."
    if near := _nearly_listed(ours, theirs):
        return "inconclusive", (
            f"{checked}The ids of {wording.count(near, 'test patient')} differ from ids on the training list "
            "only in punctuation, leading zeros or a prefix. If they are the same people, spell them alike."
        )
    summary = f"{checked}No test patient is among the {len(theirs):,} on its training list."
    if not _styles(ours) & _styles(theirs):
        summary += (
            " The list's ids are written in another style than the study's, so this holds only if "
            "a patient would have the same id in both."
        )
    return "pass", summary


def _nearly_listed(ours: pd.Series, theirs: pd.Series) -> int:
    """`P-007` may be `p7`, and a bare `7` may be either; but `P7` is not `V7`."""
    ours, theirs = (
        ids.str.casefold()
        .str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)
        .str.replace(r"[\s_./#-]", "", regex=True)
        for ids in (ours, theirs)
    )
    our_numbers, their_numbers = (ids.str.replace(r"^\D+(\d+)$", r"\1", regex=True) for ids in (ours, theirs))
    return int((ours.isin(theirs) | our_numbers.isin(theirs) | ours.isin(their_numbers)).sum())


def _styles(ids: pd.Series) -> set[str]:
    """Ids with each run of letters as `a` and each run of digits as `0`."""
    return set(ids.str.replace(r"[A-Za-z]+", "a", regex=True).str.replace(r"\d+", "0", regex=True).unique())
