"""Everything that can be known to be wrong with the images, outlines and networks before a run."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from slidetrial import layout
from slidetrial.errors import InputError, Problem
from slidetrial.models.card import read_card
from slidetrial.models.runner import load
from slidetrial.models.scoring import Scorer
from slidetrial.models.store import Store
from slidetrial.models.trial import try_network
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.masks import own_tissue
from slidetrial.slides.outlines import by_class, read_outlines
from slidetrial.stages.imaging import stability_check
from slidetrial.stages.imaging.preparation import trial_tiles
from slidetrial.stages.imaging.progress import counted
from slidetrial.stages.imaging.scans import Archive, Scan, scans_in
from slidetrial.study.networks import Network, Trained
from slidetrial.study.protocol import Study


def problems(study: Study, slides: pd.DataFrame) -> list[Problem]:
    """It writes nothing. An unchanged slide that an earlier run inspected is not opened."""
    assert study.slides is not None
    archive = Archive(study, Store(study.path.parent / layout.STORE))
    listed = slides[slides["path"].notna()]
    found, sound = [], []
    rows = list(zip(scans_in(listed), listed["row"], listed["outlines"], strict=True))
    for scan, row, outlines in counted(rows, "Checking"):
        try:
            _check_image(archive, scan, outlines if isinstance(outlines, str) else None)
            sound.append(scan)
        except InputError as error:
            found += [
                Problem(study.slides.file, f"{p.file}: {p.message}", p.remedy, row) for p in error.problems
            ]
    return [*found, *_model_problems(archive, slides, sound), *stability_check.problems(study)]


def _check_image(archive: Archive, scan: Scan, outlines: str | None) -> None:
    study = archive.study
    if scan.mask and not study.locate(scan.mask).is_file():
        raise InputError(Problem(scan.mask, "There is no such mask.", "Correct the path, or clear it."))
    if not outlines and archive.was_inspected(scan):
        return
    try:
        with archive.open(scan) as slide:
            if scan.mask:
                own_tissue(study.locate(scan.mask), slide)
            if outlines:
                named = read_outlines(study.locate(outlines), slide)
                for name in study.outlined_tasks:
                    by_class(named, study.tasks[name].classes, study.outlines, outlines)
                for model, settings in study.models.items():
                    task = study.tasks[study.task_of(model)]
                    if isinstance(settings, Trained) and task.classes and settings.learn_from != "labels":
                        by_class(named, task.classes, study.outlines, outlines)
    except SlideDefect:
        return  # It will have no result, with this reason, and the study goes on.


def _model_problems(archive: Archive, slides: pd.DataFrame, sound: list[Scan]) -> Iterator[Problem]:
    study, file = archive.study, str(archive.study.path)
    for model, settings in study.models.items():
        if isinstance(settings, Network | Trained) and slides["path"].isna().all():
            yield Problem(file, f"Model '{model}' needs images.", "Add a `path` column to the slides table.")
        elif (
            isinstance(settings, Trained)
            and not (slides["path"].notna() & (slides["split"] == "train")).any()
        ):
            remedy = "Mark some patients `train` in the `split` column."
            yield Problem(file, f"Model '{model}' is trained on the train split, which has no image.", remedy)
        elif isinstance(settings, Network):
            try:
                card = read_card(study, settings, study.tasks[study.task_of(model)])
                # The GPU that it asks for may be on another machine than this one.
                card = replace(card, execution=replace(card.execution, device="cpu"))
                tiles = trial_tiles(archive, sound, card.tiling, inspected=False)
                try_network(Scorer(card, load(card.weights, card.execution)), tiles)
            except InputError as error:
                yield from (replace(p, file=f"{p.file} (model '{model}')") for p in error.problems)
