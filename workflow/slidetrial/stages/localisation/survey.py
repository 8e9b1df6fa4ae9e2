"""One walk over a task's test slides, which holds each network's answers against the outlines."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from shapely import Geometry

from slidetrial import layout
from slidetrial.errors import InputError, Problem
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.lesions import lesions_in
from slidetrial.slides.slide import Slide
from slidetrial.stages.imaging.annotated import is_known, outlined
from slidetrial.stages.imaging.heat import frame_of, stitched
from slidetrial.stages.imaging.progress import counted
from slidetrial.stages.imaging.scans import Archive, Scan, scans_in
from slidetrial.stages.imaging.stored import Scored, baseline_entry
from slidetrial.stages.localisation.answers import Answer, answer_of
from slidetrial.study.lesion_settings import Localisation
from slidetrial.study.protocol import Study

COLUMNS = {
    "slides": ["model", "slide_id", "patient_id", "scored", "shared_mm2", "outlined_mm2", "model_mm2"],
    "lesions": ["model", "slide_id", "x_px", "y_px", "size_um", "counts", "score"],
    "false_marks": ["model", "slide_id", "x_px", "y_px", "score"],
    "overlaps": ["model", "slide_id", "patient_id", "rater", "other", "shared_mm2", "total_mm2"],
}


@dataclass
class Survey:
    """Rows of the tables in `COLUMNS`. Overlaps between two raters have no `model`."""

    settings: Localisation
    rows: dict[str, list[tuple]] = field(default_factory=lambda: {name: [] for name in COLUMNS})

    def table(self, name: str) -> pd.DataFrame:
        return pd.DataFrame(self.rows[name], columns=COLUMNS[name])

    def add(
        self, ids: tuple[str, str], area: Geometry, mpp: float, answers: dict[str, Answer | None]
    ) -> None:
        """`ids` are the slide's and its patient's. A model without an answer has missed every lesion."""
        lesions, pixel_mm2 = lesions_in(area, mpp, self.settings.margin_um), (mpp / 1000) ** 2
        places = [shape.point_on_surface().coords[0] for shape in lesions.shapes]
        for model, answer in answers.items():
            marks, scores = (answer.marks, answer.scores) if answer else (np.empty((0, 2)), np.empty(0))
            highest, false = lesions.match(marks, scores)
            self.rows["lesions"] += [
                (model, ids[0], *place, size, size >= self.settings.smallest_um, score)
                for place, size, score in zip(places, lesions.sizes_um, highest, strict=True)
            ]
            self.rows["false_marks"] += [
                (model, ids[0], *mark) for mark in np.column_stack([marks, scores])[false].tolist()
            ]
            shared, own = _areas_px(answer, area)
            areas = np.array([shared, area.area, own]) * pixel_mm2
            self.rows["slides"].append((model, *ids, answer is not None, *areas))

    def add_raters(
        self, ids: tuple[str, str], drawn: dict[str, Geometry], mpp: float, answers: dict[str, Answer | None]
    ) -> None:
        overlaps = [
            ("", one, other, a.intersection(b).area, a.area + b.area)
            for (one, a), (other, b) in combinations(sorted(drawn.items()), 2)
        ]
        for model, answer in answers.items():
            for rater, area in drawn.items():
                shared, own = _areas_px(answer, area)
                overlaps.append((model, rater, "", shared, own + area.area))
        self.rows["overlaps"] += [
            (model, *ids, one, other, *(np.array(areas) * (mpp / 1000) ** 2))
            for model, one, other, *areas in overlaps
        ]


def _areas_px(answer: Answer | None, area: Geometry) -> tuple[float, float]:
    """What the model's outline shares with an area, and its own size."""
    if answer is None:
        return 0.0, 0.0
    return answer.heat_map.shared_px(answer.outline, area), answer.heat_map.area_px(answer.outline)


def rater_outlines(study: Study, name: str) -> dict[str, dict[str, str]]:
    """By slide and rater, the file of a first read; empty text where an outlining rater saw no lesion.

    A file that several raters name is nobody's own, and is dropped.
    """
    wanted = {"task": name, "level": "slide_id", "arm": study.agreement.arm.casefold(), "read": 1}
    reads = pd.read_parquet(layout.RATINGS, filters=[(key, "=", value) for key, value in wanted.items()])
    reads = reads[(reads["outlines"] == "") | ~reads.duplicated(["id", "outlines"], keep=False)]
    draws = reads["rater"].isin(reads.loc[reads["outlines"] != "", "rater"])
    reads = reads[draws & ((reads["outlines"] != "") | (reads["value"] == 0))]
    return {str(slide): dict(own[["rater", "outlines"]].to_numpy()) for slide, own in reads.groupby("id")}


def survey(archive: Archive, name: str, tested: pd.DataFrame, networks: dict[str, Scored]) -> Survey:
    study, task = archive.study, archive.study.tasks[name]
    found, raters = Survey(study.localisation), rater_outlines(study, name)
    has_reference = bool(networks) and (tested["outlines"] != "").any()
    if name not in study.outlined_tasks or not (has_reference or raters):
        return found
    scans = {scan.slide_id: scan for scan in scans_in(tested)}
    readable = [scans[slide_id] for slide_id in tested.loc[tested["status"] == "ok", "slide_id"]]
    row: Any
    for row in counted(list(tested.itertuples()), "Comparing outlines") if readable else ():
        with ExitStack() as stack:
            slide = _opened(archive, scans.get(row.slide_id), readable[0], row.mpp, stack)
            answers = {
                model: _answer(scored, scans[row.slide_id], slide) if row.status == "ok" else None
                for model, scored in networks.items()
            }
            ids, area = (row.slide_id, row.patient_id), outlined(study, task, row.outlines, slide)
            if has_reference and is_known(row.value, area):
                found.add(ids, area, slide.mpp, answers)
            drawn = {r: _drawn(study, name, file, slide) for r, file in raters.get(row.slide_id, {}).items()}
            found.add_raters(ids, drawn, slide.mpp, answers)
    return found


def _drawn(study: Study, name: str, file: str, slide: Slide) -> Geometry:
    try:
        return outlined(study, study.tasks[name], file, slide)
    except InputError as error:
        assert study.ratings is not None
        told = (Problem(study.ratings.file, f"{p.file}: {p.message}", p.remedy) for p in error.problems)
        raise InputError(*told) from None


def _opened(archive: Archive, scan: Scan | None, stand_in: Scan, mpp: float, stack: ExitStack) -> Slide:
    """The lesions of a slide that cannot be opened are misses. Another slide lends them its pixel size."""
    if scan:
        with suppress(SlideDefect):
            return stack.enter_context(archive.open(scan))
    return stack.enter_context(archive.open(stand_in if pd.isna(mpp) else replace(stand_in, mpp=mpp)))


def _answer(scored: Scored, scan: Scan, slide: Slide) -> Answer | None:
    try:
        heat_map = stitched(baseline_entry(scored.tiles, scan), frame_of(slide, scored.card))
    except SlideDefect:
        return None
    return answer_of(heat_map, scored.tiles.archive.study.localisation, scored.order.regions)
