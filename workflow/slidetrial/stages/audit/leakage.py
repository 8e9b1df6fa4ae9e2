"""The job that finds leaks and lists the slides to leave out of every estimate."""

import pandas as pd

from slidetrial import layout
from slidetrial.stages.audit import duplicates, patients, sites
from slidetrial.stages.results import Results
from slidetrial.study.protocol import Study


def run(study: Study) -> None:
    slides = pd.read_parquet(layout.SLIDES)
    images = None
    if slides["path"].notna().any():
        images = pd.read_parquet(layout.IMAGES, columns=["slide_id", "fingerprint", "status", "miniature"])
    folds = pd.read_parquet(layout.PREDICTIONS, columns=["model", "task", "level", "id", "run", "fold"])
    results = Results("audit", "leakage_")
    assess(study, slides, folds, pd.read_parquet(layout.TRAINED_ON), images, results)
    results.write("leaks", "copies")


def assess(
    study: Study,
    slides: pd.DataFrame,
    predictions: pd.DataFrame,
    trained_on: pd.DataFrame,
    images: pd.DataFrame | None,
    results: Results,
) -> None:
    """A slide that leaks for one model is left out for all, so that models meet the same patients."""
    folds = _slide_folds(slides, predictions)
    reasons = patients.assess(study, slides, folds, trained_on, results)
    reasons = reasons.fillna(duplicates.assess(slides, folds, images, results))
    # A rescan goes wherever its first scan goes.
    of_first_scan = slides["rescan_of"].map(reasons.set_axis(slides["slide_id"]))
    reasons = reasons.fillna(of_first_scan.mask(slides["split"] == "train"))
    leaks = slides[["slide_id", "patient_id", "split"]].assign(reason=reasons.astype("str"))
    results.detail("leaks", leaks[reasons.notna()])
    sites.assess(study, slides, reasons.notna(), trained_on, results)


def _slide_folds(slides: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
    """`model`, `scheme`, `fold` and `at`, the slide's position. Each task and run may have its own folds."""
    given = predictions[predictions["fold"].notna() & (predictions["fold"] != "")]
    tables = [given.iloc[:0].assign(at=0)]
    for level, rows in given.groupby("level"):
        tables.append(rows.merge(pd.DataFrame({"id": slides[level], "at": slides.index})))
    folds = pd.concat(tables, ignore_index=True)
    return folds[["model", "fold", "at"]].assign(scheme=folds.groupby(["model", "task", "run"]).ngroup())
