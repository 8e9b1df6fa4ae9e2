"""Cross-validation by patient within the train split, and learning curves. Both are internal validation."""

import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from slidetrial import layout
from slidetrial.errors import InputError, Problem
from slidetrial.models.outputs import Floats
from slidetrial.models.store import Store, read_entry
from slidetrial.models.trial import load_head
from slidetrial.slides.defects import SlideDefect
from slidetrial.stages.cases import predictions_for
from slidetrial.stages.imaging.region_training import classifier_of, train_slides
from slidetrial.stages.imaging.scans import Archive, scans_in
from slidetrial.stages.imaging.scoring import Pooler
from slidetrial.stages.imaging.stored import baseline_entry
from slidetrial.stages.imaging.training import fit, tile_scores
from slidetrial.stages.results import About, Results
from slidetrial.stages.units import seeded_rank
from slidetrial.stats import Estimate, Sample, evaluate
from slidetrial.study.networks import Trained
from slidetrial.study.protocol import Study
from slidetrial.study.task import Task

METRIC = {"binary": "auroc", "multiclass": "accuracy", "ordinal": "kappa_quadratic", "continuous": "mae"}
INTERNAL = "internal validation, by slide"


def run(study: Study) -> None:
    archive, results = Archive(study, Store(layout.STORE)), Results("train")
    for model, settings in study.models.items():
        if isinstance(settings, Trained) and settings.folds:
            _validate(archive, model, settings, results)
    results.write("out_of_fold")


def dealt(slides: pd.DataFrame, folds: int, seed: int) -> pd.DataFrame:
    """Each patient's `fold`, dealt in the order of the labels so that the folds are alike.

    `place` is from 0 to 1, and spread evenly over the labels within a fold. A learning curve takes the
    patients below each share, so that a larger training set holds the smaller ones.
    """
    patients = slides.groupby("patient_id")[["value"]].max()
    patients = patients.assign(rank=seeded_rank(patients.index, seed)).sort_values(["value", "rank"])
    turn, fold = np.divmod(np.arange(len(patients)), folds)
    # With its bits reversed, a count runs through every other, then every fourth, and so on.
    spread = pd.Series([int(f"{n:032b}"[::-1], 2) for n in turn], patients.index)
    place = spread.groupby(fold).rank(pct=True)
    return slides.join(pd.DataFrame({"fold": fold + 1, "place": place}), on="patient_id")


def _validate(archive: Archive, model: str, settings: Trained, results: Results) -> None:
    study, name = archive.study, archive.study.task_of(model)
    task, about = study.tasks[name], About(name, model, "out_of_fold")
    patients = pd.read_parquet(layout.SLIDES, columns=["slide_id", "patient_id"])
    slides = dealt(train_slides(study, model).merge(patients), settings.folds, study.seed)
    if slides["fold"].nunique() < settings.folds:
        fault = f"Model '{model}' has fewer train patients than `folds`."
        raise InputError(Problem(str(study.path), fault, "Lower `folds`."))
    sample, metric = Sample(slides["patient_id"], study.draws, study.seed), METRIC[task.type]
    for share in sorted({*settings.learning_curve, 1}):
        answers, taught = dict[str, Floats](), []
        for fold, held_out in slides.groupby("fold"):
            kept = (slides["fold"] != fold) & (slides["place"] <= share)
            answers |= _held_out(archive, model, settings, set(slides.loc[~kept, "slide_id"]), held_out)
            taught.append(slides.loc[kept, "patient_id"].nunique())
        decisions = _decisions(task, answers).reindex(slides["slide_id"])
        predictions = predictions_for(task, slides["value"], decisions)
        pooled = evaluate(predictions, sample, [metric])
        results.add(about.within("train_patients", round(np.mean(taught))), pooled, INTERNAL)
    results.add(about, pooled, f"pooled over folds: {INTERNAL}")
    each = []
    for fold in range(1, settings.folds + 1):
        each.append(evaluate(predictions, sample.where(slides["fold"] == fold), [metric])[metric])
        results.add(about.within("fold", fold), {metric: each[-1]}, INTERNAL)
    values = pd.Series([estimate.estimate for estimate in each]).dropna()
    spread = Estimate(
        values.std(), n=sample.n, n_patients=sample.n_patients, method=f"sd of {len(values)} folds"
    )
    results.add(
        about.within("folds", "sd"), {metric: spread}, "folds share training data, so there is no interval"
    )
    scores = slides[["slide_id", "fold", "value"]].join(decisions[["score", "call"]], on="slide_id")
    results.detail("out_of_fold", scores.assign(model=model))


def _held_out(
    archive: Archive, model: str, settings: Trained, without: Collection[str], held_out: pd.DataFrame
) -> dict[str, Floats]:
    """The whole model, its region classifier too, is trained anew without these slides."""
    answers = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        fit(archive, model, settings, folder, without)
        tiles = tile_scores(archive, model, settings, folder)
        head, classifier = load_head(tiles.card), classifier_of(model, tiles.card)
        for scan in scans_in(held_out):
            with suppress(SlideDefect):
                entry = baseline_entry(tiles, scan)
                answers[scan.slide_id] = Pooler(tiles, head, classifier, scan)(entry, read_entry(entry))
    return answers


def _decisions(task: Task, answers: dict[str, Floats]) -> pd.DataFrame:
    last, likeliest = ([float(pick(a)) for a in answers.values()] for pick in (lambda a: a[-1], np.argmax))
    columns = {
        "score": last if task.type == "binary" else np.nan,
        "call": likeliest if task.classes else last,
        "is_probability": False,
    }
    return pd.DataFrame(columns, list(answers))
