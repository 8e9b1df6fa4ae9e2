"""The rows of detection_rates.py for the negative controls. Every slide is drawn, and its tissue found."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import tiny_slides as tiny

from slidetrial.simulate.cohort import make_cohort
from slidetrial.simulate.design import CLASSES, Design
from slidetrial.slides.formats.source import Header, Level
from slidetrial.slides.overview import Overview
from slidetrial.slides.slide import Slide
from slidetrial.slides.tissue import find_tissue
from slidetrial.stages.cases import Question
from slidetrial.stages.controls.regions import (
    BACKGROUND,
    LESION_FREE,
    OWN,
    Specimen,
    equally_many,
    take_tiles,
)
from slidetrial.stages.controls.verdicts import Control
from slidetrial.stages.imaging.scans import Scan
from slidetrial.stages.results import About, Results
from slidetrial.study.protocol import Study

DRAWN = Design(raters=0, rescan_share=0, train_share=0.3, tune_share=0, slides_per_patient=1)
COHORTS = 50


@dataclass(frozen=True)
class InMemory:
    pixels: np.ndarray
    header = Header("drawn", (Level(*[tiny.SIDE_PX] * 2, 1, *[tiny.SIDE_PX] * 2),), None, None)

    def chunk(self, level, column, row):
        return self.pixels


@lru_cache(8)
def findings(design, faults):
    study = Study(
        seed=design.seed, task={"type": "binary", "classes": CLASSES}, slides="s", controls=tiny.CONTROLS
    )
    slides = make_cohort(design).slides
    slides = slides.assign(value=(slides["label"] == CLASSES[1]) * 1.0)
    slides["outlines"] = np.where(slides["value"], "drawn", "")

    def opened(row):
        pixels, lesion = tiny.draw(row.value, faults, np.random.default_rng([design.seed, row.Index]))
        scan, tissue = (
            Scan(row.slide_id, "", fingerprint=row.slide_id),
            find_tissue(Overview(pixels, tiny.MPP, 0)),
        )
        return nullcontext(Specimen(scan, Slide(InMemory(pixels), tiny.MPP), [tissue], lesion))

    taken, results = take_tiles(slides, opened, study.controls, study.seed, {}), Results("controls")
    for region in (BACKGROUND, LESION_FREE):
        control = Control(study, About(), Question(study.task), region, slides.set_index("slide_id"), results)
        control.train(equally_many(taken[region, OWN]))
    return results.findings


@dataclass(frozen=True)
class ControlRow:
    """A cohort counts when a finding of `check` has `status`."""

    check: str
    cohort: str
    faults: tiny.Faults
    status: str = "fail"

    def sized(self, patients):
        most = 500 if self.faults == CLEAN else 200
        return replace(DRAWN, patients=patients) if patients <= most else None

    def fails(self, trial):
        if trial.design.seed % 10_000 > COHORTS:
            return np.nan
        own = [f["status"] for f in findings(trial.design, self.faults) if f["check"] == self.check]
        assert own and "not_assessed" not in own
        return self.status in own


CLEAN, TINTED, SHIFTED = tiny.Faults(), tiny.Faults(glass_tint=3), tiny.Faults(tissue_shift=9)
ROWS = (
    ControlRow("background_control", "**Glass tinted by class**", TINTED),
    ControlRow("background_control", "Normal tissue differs by class", SHIFTED),
    ControlRow("background_control", "Clean", CLEAN),
    ControlRow("background_control", "Clean: the share that *passes*", CLEAN, "pass"),
    ControlRow("lesion_free_control", "**Normal tissue differs by class**", SHIFTED),
    ControlRow("lesion_free_control", "Glass tinted by class", TINTED),
    ControlRow("lesion_free_control", "Clean", CLEAN),
    ControlRow("lesion_free_control", "Clean: the share that *passes*", CLEAN, "pass"),
    ControlRow("shuffled_control", "Glass tinted by class", TINTED),
    ControlRow("shuffled_control", "Clean", CLEAN),
)
