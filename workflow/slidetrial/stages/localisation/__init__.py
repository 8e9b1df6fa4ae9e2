"""Whether a network finds the lesions, outlines them as people do, and what its errors look like."""

import shutil

import cv2
import pandas as pd

from slidetrial import layout
from slidetrial.models.store import Store
from slidetrial.report import wording
from slidetrial.stages.cases import models_of
from slidetrial.stages.imaging.annotated import labelled_slides
from slidetrial.stages.imaging.scans import Archive
from slidetrial.stages.imaging.stored import Scored, networks_of
from slidetrial.stages.localisation import measures
from slidetrial.stages.localisation.gallery import draw_errors
from slidetrial.stages.localisation.survey import COLUMNS, survey
from slidetrial.stages.localisation.timing import time_per_slide
from slidetrial.stages.results import About, Results
from slidetrial.stages.without_images import NO_HEAT, judge_criteria
from slidetrial.study.protocol import Study


def run(study: Study) -> None:
    cv2.setNumThreads(1)
    archive, results = Archive(study, Store(layout.STORE)), Results("localisation")
    shutil.rmtree(layout.GALLERY, ignore_errors=True)
    for name in study.tasks:
        slides = labelled_slides(study, name)
        tested = slides[slides["analysed"] & (slides["split"] == "test")]
        networks = {model: Scored.load(archive, model) for model in networks_of(study, name)}
        mapped = {model: scored for model, scored in networks.items() if scored.has_heat}
        _assess(archive, name, tested, mapped, results)
        for model, scored in networks.items():
            results.detail("timing", time_per_slide(model, scored, tested))
        for model in models_of(name) if study.tasks[name].classes else ():
            results.detail("errors", draw_errors(archive, name, model, tested, mapped.get(model)))
    judge_criteria(study, results)
    results.write("froc", "timing", "errors", *COLUMNS)


def _assess(
    archive: Archive, name: str, tested: pd.DataFrame, mapped: dict[str, Scored], results: Results
) -> None:
    study, found = archive.study, survey(archive, name, tested, mapped)
    tables = {kind: found.table(kind) for kind in COLUMNS}
    for kind, table in tables.items():
        if len(table):
            results.detail(kind, table.assign(task=name))
    if not mapped:
        results.find("localisation", About(name), "not_assessed", NO_HEAT)
    for model in mapped:
        own = {kind: table[table["model"] == model] for kind, table in tables.items()}
        about, slides = About(name, model), own["slides"]
        if own["lesions"].empty:
            remedy = "No test slide has an outlined lesion. Add their files to the slides' `outlines` column."
            results.find("localisation", about, "not_assessed", remedy)
            continue
        counts = {
            "without a result, whose lesions are misses": int((~slides["scored"]).sum()),
            "left out, with a lesion that is not outlined": len(tested) - len(slides),
        }
        note = "; ".join(f"{wording.count(n, 'slide')} {why}" for why, n in counts.items() if n)
        measures.finding_lesions(study, about, own, note, results)
        measures.outlining(study, about, slides, note, results)
    measures.against_raters(study, name, tables["overlaps"], results)
