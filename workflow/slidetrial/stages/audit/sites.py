"""Whether the test split holds a site that the model has never seen."""

import pandas as pd

from slidetrial.report import wording
from slidetrial.stages.audit.patients import listed
from slidetrial.stages.results import About, Results
from slidetrial.stats.estimate import HANDFUL
from slidetrial.study.networks import Trained
from slidetrial.study.protocol import Study
from slidetrial.study.spelling import MISSING, column_key, label_key
from slidetrial.study.tables.cells import per_value

CHECK = "external_site"


def assess(
    study: Study, slides: pd.DataFrame, leaked: pd.Series, trained_on: pd.DataFrame, results: Results
) -> None:
    for name, model in study.models.items():
        seen = trained_on[trained_on["model"] == name]
        results.find(CHECK, About(subject=name), *_judge(slides, leaked, seen, isinstance(model, Trained)))
    if not study.models:
        results.find(CHECK, About(), "not_assessed", "The study has no model.")


def _judge(
    slides: pd.DataFrame, leaked: pd.Series, seen: pd.DataFrame, trained_here: bool
) -> tuple[str, str]:
    """A site is seen if it is on the model's list, in the train or tune split, or gave a leaked slide."""
    site = _keys(slides["site"]) if "site" in slides else pd.Series(index=slides.index, dtype="str")
    tested = (slides["split"] == "test") & slides["rescan_of"].isna() & ~leaked & site.notna()
    if not tested.any():
        return "not_assessed", "Give the test slides a `site` in the slides table."
    theirs = _keys(seen["site"])
    if not trained_here and theirs.isna().all():
        return "not_assessed", "Add a `site` column to this model's `trained_on` list."
    developed = site[(slides["split"] != "test") | leaked | listed(slides, seen)]
    external = tested & ~site.isin({*theirs.dropna(), *developed.dropna()})
    if not external.any():
        return "fail", "Every test site was seen in training or tuning, so this validation is internal."
    patients = slides[external].groupby("site")["patient_id"].nunique().sort_values(ascending=False)
    names = [f"{name} ({count:,})" for name, count in patients.items() if count > HANDFUL]
    summary = (
        f"{slides.loc[external, 'patient_id'].nunique():,} of {slides.loc[tested, 'patient_id'].nunique():,} "
        f"test patients come from {wording.count(len(patients), 'site')} not seen in training or tuning"
        + (f": {wording.listing(names)}." if names else ".")
    )
    if unknown := int(theirs.isna().sum() + site[slides["split"] != "test"].isna().sum()):
        return (
            "inconclusive",
            f"{summary} But {wording.count(unknown, 'row')} of what it has seen name no site.",
        )
    if not names:
        return "inconclusive", f"{summary} None of them has more than {HANDFUL} patients."
    if len(theirs) and not theirs.isin(site).any():
        summary += " Its list names none of the study's sites; check that no site goes by two names."
    return "pass", summary


def _keys(names: pd.Series) -> pd.Series:
    """`St Mary`, `st-mary` and `StMary` are one site, and so are `1` and `1.0`."""
    keys = per_value(names.fillna(""), lambda name: column_key(label_key(name))).astype("str")
    return keys.mask(keys.isin(MISSING))
