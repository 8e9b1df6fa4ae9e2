"""Negative controls: nothing should be learned from glass, from tissue without a lesion, or from noise."""

import cv2

from slidetrial import layout
from slidetrial.models.store import Store
from slidetrial.stages.cases import models_of, questions
from slidetrial.stages.controls.regions import (
    BACKGROUND,
    LESION_FREE,
    OWN,
    equally_many,
    specimen_of,
    take_tiles,
)
from slidetrial.stages.controls.verdicts import Control
from slidetrial.stages.imaging.annotated import labelled_slides
from slidetrial.stages.imaging.scans import Archive, scans_in
from slidetrial.stages.imaging.stored import Scored, networks_of
from slidetrial.stages.results import About, Results
from slidetrial.study.protocol import Study

NOT_RUN_HERE = "Only a `network` that the workflow runs on a grid of tiles can be shown a part of a slide."


def run(study: Study) -> None:
    cv2.setNumThreads(1)
    archive, results = Archive(study, Store(layout.STORE)), Results("controls")
    for name in study.tasks:
        _assess(archive, name, results)
    results.write()


def _assess(archive: Archive, name: str, results: Results) -> None:
    study, task = archive.study, archive.study.tasks[name]
    asked = [question for question in questions(task, classes=not task.cuts) if question.is_binary]
    if not asked:
        for region in (BACKGROUND, LESION_FREE):
            remedy = "The controls need two classes to tell apart. Give the task one of `cuts`."
            results.find(f"{region}_control", About(name), "not_assessed", remedy)
        return
    slides = labelled_slides(study, name)
    scans = {scan.slide_id: scan for scan in scans_in(slides)}
    loaded = {model: Scored.load(archive, model) for model in networks_of(study, name)}
    networks = {model: scored for model, scored in loaded.items() if scored.card.tiling.tiles == "tissue"}
    taken = take_tiles(
        slides[slides["status"] == "ok"],
        lambda row: specimen_of(archive, task, scans[row.slide_id], row.outlines),
        study.controls,
        study.seed,
        {model: scored.tiles for model, scored in networks.items()},
    )
    analysed = slides[slides["analysed"]].set_index("slide_id")
    for region in (BACKGROUND, LESION_FREE):
        for question in asked:
            control = Control(study, About(name), question, region, analysed, results)
            control.train(equally_many(taken[region, OWN]))
            for model in models_of(name):
                if model in networks:
                    control.score(model, networks[model], equally_many(taken[region, model]))
                else:
                    control.unassessed(model, NOT_RUN_HERE)
