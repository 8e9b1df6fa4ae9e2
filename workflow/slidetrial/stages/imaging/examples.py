"""The tiles that the reference network learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from slidetrial.errors import InputError, Problem
from slidetrial.models.card import Tiling
from slidetrial.models.tiling import grid_for
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.grid import TileGrid
from slidetrial.slides.outlines import by_class, rasterise, read_outlines, share_off_tissue
from slidetrial.slides.tiles import read_blocks
from slidetrial.stages.imaging.progress import counted
from slidetrial.stages.imaging.scans import Archive, Scan
from slidetrial.study.task import Task

MOST_BYTES = 2 * 2**30
MOST_OFF_TISSUE = 0.5
SHIFT = 1 / 8
"""How far training may move a tile, as a share of its side."""


@dataclass(frozen=True)
class Lesson:
    """A train slide with its label, and the file of its outlines if it is to be learned from those."""

    scan: Scan
    label: float
    outlines: str | None


def gather_examples(
    archive: Archive, lessons: Sequence[Lesson], task: Task, tiling: Tiling, per_slide: int, seed: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Tiles and their targets. With outlines each pixel has a class: the first, where none is outlined."""
    by_pixel = any(lesson.outlines for lesson in lessons)
    margin = round(tiling.tile_px * SHIFT)
    side = tiling.tile_px + 2 * margin
    per_slide = max(1, min(per_slide, MOST_BYTES // (4 * side * side * len(lessons))))
    tiles, targets = [], []
    for lesson in counted(lessons, "Cutting training tiles"):
        random = np.random.default_rng([seed, int(lesson.scan.fingerprint[:12], 16)])
        try:
            with archive.open(lesson.scan) as slide:
                shapes = {}
                if lesson.outlines:
                    named = read_outlines(archive.study.locate(lesson.outlines), slide)
                    shapes = by_class(named, task.classes, archive.study.outlines, lesson.outlines)
                tissue = archive.tissue(lesson.scan, slide)
                if (astray := share_off_tissue(shapes, tissue, slide)) > MOST_OFF_TISSUE:
                    message = f"{astray:.0%} of what it outlines lies off the tissue."
                    remedy = "Check that it is this slide's, and in pixels at full resolution."
                    raise InputError(Problem(str(lesson.outlines), message, remedy))
                grid = grid_for(slide, tissue, tiling)
                grid = grid.subset(_chosen(grid, shapes, per_slide, random))
                blocks = list(read_blocks(slide, grid, margin, tiling.icc))
        except SlideDefect:
            continue
        scale = grid.size_px / grid.tile_px
        for block in blocks:
            tiles.append(block.padded)
            for x, y in block.xy - margin * scale:
                targets.append(rasterise(shapes, x, y, side * scale, side) if by_pixel else lesson.label)
    return (np.concatenate(tiles), np.array(targets)) if tiles else None


def _chosen(
    grid: TileGrid, shapes: dict[int, shapely.Geometry], most: int, random: np.random.Generator
) -> np.ndarray:
    """Up to half of a slide's tiles are those that touch a lesion, however little of it is lesion."""
    order = random.permutation(len(grid))
    boxes = shapely.box(*grid.xy[order].T, *(grid.xy[order] + grid.size_px).T)
    touches = np.zeros(len(grid), bool)
    for shape in (shape for level, shape in shapes.items() if level):
        shapely.prepare(shape)
        touches |= shapely.intersects(shape, boxes)
    first = touches & (touches.cumsum() <= (most + 1) // 2)
    return np.sort(np.concatenate([order[first], order[~first]])[:most])
