"""Train a model on the train split, into a folder that any study can name as its `network`."""

import json
import os
import shutil
from collections.abc import Collection
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

import cv2
import pandas as pd

from slidetrial import layout
from slidetrial.bundle import code_digest
from slidetrial.errors import InputError, Problem
from slidetrial.files import digest, file_digest, write_csv, write_text
from slidetrial.models.card import Tiling, as_network, read_card
from slidetrial.models.folders import OWN_FORMAT, OWN_NETWORK, OWN_REGIONS, OWN_SETTINGS, Stated
from slidetrial.models.runner import load
from slidetrial.models.scoring import Scorer
from slidetrial.models.store import Store
from slidetrial.models.weights import content_hash
from slidetrial.stages.imaging.examples import Lesson, gather_examples
from slidetrial.stages.imaging.preparation import model_named
from slidetrial.stages.imaging.probing import find_encoder, train_probe
from slidetrial.stages.imaging.region_training import teach, train_slides
from slidetrial.stages.imaging.scans import Archive, scans_in
from slidetrial.stages.imaging.scoring import TileScores
from slidetrial.study.model_settings import ModelSettings
from slidetrial.study.networks import Trained
from slidetrial.study.protocol import Study
from slidetrial.study.task import Task

TRAINING_CODE = [f"stages/imaging/{name}.py" for name in ("examples", "probing", "training")]
AFTER_TRAINING = {*ModelSettings.model_fields, "aggregate", "top_k", "heat_maps", "folds", "learning_curve"}


def run(study: Study, name: str, output: str) -> None:
    model, settings = model_named(study, name)
    assert isinstance(settings, Trained)
    fit(Archive(study, Store(layout.STORE)), model, settings, Path(output))


def fit(archive: Archive, model: str, settings: Trained, folder: Path, without: Collection[str] = ()) -> None:
    """The weights are kept in the store under all that decides them, so nothing else retrains the model."""
    cv2.setNumThreads(1)
    # Threads that spin while they wait slow training many times over on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    study = archive.study
    task, lessons = study.tasks[study.task_of(model)], _lessons(study, model, settings, without)
    taught = [
        (archive.key(x.scan), x.label, x.outlines and file_digest(study.locate(x.outlines))) for x in lessons
    ]
    how = settings.model_dump(exclude=AFTER_TRAINING), task.type, task.classes, study.outlines, study.seed
    code = [code_digest(part) for part in ("models", *TRAINING_CODE)]
    encoder = settings.encoder and content_hash(find_encoder(study, settings))
    kept = archive.store.path("trained", digest(taught, how, code, encoder, metadata.version("torch")))
    if archive.store.has(kept):
        shutil.copytree(kept, folder)
    else:
        _train(archive, lessons, model, settings, folder)
        archive.store.keep_folder(kept, folder)
    # Pooling is no part of training, but a study that names this folder should pool as this one does.
    pooling = settings.model_dump(include={"aggregate", "top_k"}, exclude_unset=True)
    write_text(
        folder / OWN_SETTINGS,
        json.dumps(json.loads((folder / OWN_SETTINGS).read_bytes()) | pooling, indent=1),
    )
    if settings.aggregate == "regions":
        classifier = teach(tile_scores(archive, model, settings, folder), model, without)
        write_text(folder / OWN_REGIONS, classifier.model_dump_json(indent=1))


def tile_scores(archive: Archive, model: str, settings: Trained, folder: Path) -> TileScores:
    study = archive.study
    card = read_card(study, as_network(settings, folder), study.tasks[study.task_of(model)])
    return TileScores(archive, Scorer(card, load(card.weights, card.execution)), content_hash(card.weights))


def _lessons(study: Study, model: str, settings: Trained, without: Collection[str]) -> list[Lesson]:
    """In the order of their content, so that neither ids nor the order of rows changes the weights."""
    name, table = study.task_of(model), train_slides(study, model)
    table = table[~table["slide_id"].isin(without)]
    outlined = settings.train == "fcn" and bool(study.tasks[name].classes) and table["outlines"].notna().any()
    if settings.learn_from == "outlines" and not outlined:
        raise _untrainable(study, model, "no train slide has outlines of its classes")
    if outlined and settings.learn_from != "labels":
        # Where a lesion is not outlined, no pixel of its slide can be trusted to be free of it.
        table = table[table["outlines"].notna() | (table["value"] == 0)]
    else:
        table = table.assign(outlines=None)
    if table.empty or (table["value"].nunique() < 2 and table["outlines"].isna().all()):
        raise _untrainable(study, model, "the usable train slides do not have two different labels")
    outlines = [path if isinstance(path, str) else None for path in table["outlines"]]
    return list(map(Lesson, scans_in(table), table["value"], outlines))


def _untrainable(study: Study, model: str, why: str) -> InputError:
    remedy = "Mark labelled slides of each class `train` in the `split` column."
    return InputError(Problem(str(study.path), f"Model '{model}' cannot be trained: {why}.", remedy))


def _train(archive: Archive, lessons: list[Lesson], model: str, settings: Trained, folder: Path) -> None:
    task = archive.study.tasks[archive.study.task_of(model)]
    tiling = Tiling(
        settings.tile_side_px, settings.tile_mpp, settings.tiles, settings.min_tissue, settings.icc
    )
    folder.mkdir(parents=True)
    trained = (_train_fcn if settings.train == "fcn" else train_probe)(
        archive, lessons, task, settings, tiling, folder
    )
    if trained is None:
        raise _untrainable(archive.study, model, "no train slide has a tile of tissue")
    stated, losses = trained
    write_csv(folder / "losses.csv", pd.DataFrame({"epoch": range(1, len(losses) + 1), "loss": losses}))
    stated = {"format": OWN_FORMAT, "classes": task.classes} | asdict(tiling) | stated
    write_text(folder / OWN_SETTINGS, json.dumps(stated))


def _train_fcn(
    archive: Archive, lessons: list[Lesson], task: Task, settings: Trained, tiling: Tiling, folder: Path
) -> tuple[Stated, list[float]] | None:
    from slidetrial.models import fcn

    taught = gather_examples(archive, lessons, task, tiling, settings.tiles_per_slide, archive.study.seed)
    if taught is None:
        return None
    network, losses = fcn.train(fcn.Examples(*taught, len(task.classes)), settings, archive.study.seed)
    fcn.save(network, folder / OWN_NETWORK)
    normalize = {"mean": [fcn.MEAN] * 3, "std": [fcn.STD] * 3}
    return {"normalize": normalize, "output": "logits" if task.classes else "value"}, losses
