"""A picture of every slide of a missed or falsely called case: its outlines, beside the model's heat map."""

from contextlib import suppress
from typing import Any

import cv2
import numpy as np
import pandas as pd
import shapely

from slidetrial import layout
from slidetrial.files import file_name
from slidetrial.models.stitching import HeatMap
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.formats.source import Pixels
from slidetrial.slides.heat_maps import heat_picture
from slidetrial.slides.pictures import OUTLINE_COLOUR, fitted, save_picture
from slidetrial.stages.cases import class_scores, load_cases, load_decisions
from slidetrial.stages.imaging.annotated import outlined
from slidetrial.stages.imaging.heat import frame_of, stitched
from slidetrial.stages.imaging.progress import counted
from slidetrial.stages.imaging.scans import Archive, scans_in
from slidetrial.stages.imaging.stored import Scored, baseline_entry
from slidetrial.study.task import Task

PANEL_PX = 400
ON_HEAT = (255, 80, 60)
COLUMNS = ["task", "model", "kind", "rank", "unit", "slide_id", "reference", "call", "score", "picture"]


def errors_of(task: Task, reference: pd.Series, decisions: pd.DataFrame) -> pd.DataFrame:
    """The wrongly called units, worst first: by how many grades, and then by how sure the model was.

    `kind` is `missed` where the call is lower than the reference, or is the first of unordered classes.
    """
    table = decisions[["call", "score"]].assign(reference=reference)
    chances = class_scores(decisions["probabilities"], len(task.classes))
    of_reference = chances[np.arange(len(table)), table["reference"].fillna(0).astype(int)]
    gap = table["call"] - table["reference"]
    table = table.assign(
        kind=np.where(table["call"] == 0 if task.type == "multiclass" else gap < 0, "missed", "false"),
        grades=gap.abs() if task.type == "ordinal" else 1,
        sureness=table["score"] * gap if task.type == "binary" else -of_reference,
    )[gap.notna() & (gap != 0)]
    table = table.sort_values(["grades", "sureness"], ascending=False, kind="stable")
    names = {column: table[column].map(dict(enumerate(task.classes))) for column in ("reference", "call")}
    return table.assign(rank=table.groupby("kind").cumcount() + 1, **names).reset_index(names="unit")


def draw_errors(
    archive: Archive, name: str, model: str, tested: pd.DataFrame, scored: Scored | None
) -> pd.DataFrame:
    """A row for each picture. A model without heat maps gets the slide and its outlines alone."""
    study, task = archive.study, archive.study.tasks[name]
    reference = load_cases(study, name)["_value"]
    reference = reference[reference.index.isin(tested["unit"])]
    errors = errors_of(task, reference, load_decisions(name, model, reference.index))
    table = errors.merge(tested[tested["status"] == "ok"], on="unit").assign(task=name, model=model)
    folder = layout.GALLERY / file_name(name) / file_name(model)
    paths = []
    row: Any
    for row, scan in counted(list(zip(table.itertuples(), scans_in(table), strict=True)), "Drawing errors"):
        with archive.open(scan) as slide:
            heat_map = None
            with suppress(SlideDefect):
                if scored:
                    heat_map = stitched(baseline_entry(scored.tiles, scan), frame_of(slide, scored.card))
            area, pixels = outlined(study, task, row.outlines, slide), archive.thumbnail(scan, slide)
            picture = _panels(fitted(pixels, PANEL_PX), slide.width_px, area, heat_map)
        paths.append(folder / f"{row.kind}_{row.rank:04}_{file_name(row.slide_id)}.jpg")
        save_picture(paths[-1], picture)
    return table.assign(picture=list(map(str, paths)))[COLUMNS]


def _panels(pixels: Pixels, width_px: int, area: shapely.Geometry, heat_map: HeatMap | None) -> Pixels:
    panels = [(pixels, OUTLINE_COLOUR)]
    if heat_map:
        side = max(heat_map.heat.shape)
        square = np.pad(heat_map.heat, [(0, side - length) for length in heat_map.heat.shape])
        cold_is_clear = np.where(square > 0, square, np.nan)[None]
        size_px, frame = side * heat_map.cell_px, heat_map.frame
        panels.append((heat_picture(pixels, frame.size_px, heat_map.corner, size_px, cold_is_clear), ON_HEAT))
    scale = pixels.shape[1] / width_px
    rings = shapely.get_rings(shapely.get_parts(area))
    lines = [np.round(shapely.get_coordinates(ring) * scale).astype(np.int32) for ring in rings]
    drawn = [cv2.polylines(panel.copy(), lines, True, colour, 2, cv2.LINE_AA) for panel, colour in panels]
    return np.hstack(drawn).astype(np.uint8)
