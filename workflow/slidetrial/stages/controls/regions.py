"""One walk over the slides, which takes a few tiles from each control region."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from shapely import Geometry

from slidetrial.files import digest
from slidetrial.models.control_model import describe
from slidetrial.models.outputs import Columns
from slidetrial.models.scoring import UNCHANGED
from slidetrial.models.store import read_entry
from slidetrial.models.tiling import grid_for
from slidetrial.slides.control_tiles import Template, clear_of, glass_grid
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.grid import TileGrid, tile_grid
from slidetrial.slides.slide import Slide
from slidetrial.slides.tiles import read_blocks
from slidetrial.slides.tissue import Tissue
from slidetrial.stages.imaging.annotated import is_known, outlined
from slidetrial.stages.imaging.changes import slide_seed
from slidetrial.stages.imaging.progress import counted
from slidetrial.stages.imaging.scans import Archive, Scan
from slidetrial.stages.imaging.scoring import TileScores
from slidetrial.stages.imaging.stored import baseline_entry
from slidetrial.study.lesion_settings import Controls
from slidetrial.study.task import Task

BACKGROUND, LESION_FREE = "background", "lesion_free"
OWN = ""
"""In place of a network's name: the features that the control models learn from."""

Taken = dict[tuple[str, str], dict[str, Columns]]
"""By region and network, then by slide: tiles in a random order."""


@dataclass(frozen=True)
class Specimen:
    """An open slide. `tissues` has the study's mask first, and after a user's own also the detected one."""

    scan: Scan
    slide: Slide
    tissues: list[Tissue]
    lesions: Geometry


@contextmanager
def specimen_of(archive: Archive, task: Task, scan: Scan, outlines: str) -> Iterator[Specimen]:
    """A user's mask may hold only part of the tissue, so what lies outside it need not be glass."""
    with archive.open(scan) as slide:
        scans = dict.fromkeys([scan, replace(scan, mask=None)])
        tissues = [archive.tissue(each, slide) for each in scans]
        yield Specimen(scan, slide, tissues, outlined(archive.study, task, outlines, slide))


def take_tiles(
    slides: pd.DataFrame,
    opened: Callable[[Any], AbstractContextManager[Specimen]],
    settings: Controls,
    seed: int,
    networks: Mapping[str, TileScores],
) -> Taken:
    """`opened` gives the specimen of a row of `slides`. Networks see only the slides of the test split.

    A slide without a lesion has that of another slide of its split cut out of it. Otherwise only positive
    slides would lose tissue, and what is left would tell the classes apart.
    """
    taken: Taken = defaultdict(dict)
    templates: dict[str, list[Template]] = defaultdict(list)
    outlined_first = slides.sort_values("outlines", key=lambda files: files == "", kind="stable")
    row: Any
    for row in counted(list(outlined_first.itertuples()), "Cutting control tiles"):
        with suppress(SlideDefect), opened(row) as specimen:
            slide, tissue, area = specimen.slide, specimen.tissues[0], specimen.lesions
            own_seed, lent = slide_seed(seed, specimen.scan.fingerprint), templates[row.split]
            has_free_tissue = is_known(row.value, area) and (bool(lent) or not area.is_empty)
            if not area.is_empty:
                lent.append(Template.of(area, slide, tissue))
            elif row.value == 0 and lent:
                random = np.random.default_rng([own_seed, 1])
                area = lent[random.integers(len(lent))].placed(slide, tissue, random)
            cutter = Cutter(specimen, area, settings, own_seed)
            for region in [BACKGROUND] + [LESION_FREE] * has_free_tissue:
                with suppress(SlideDefect):
                    taken[region, OWN][row.slide_id] = cutter.features(region)
                for model, tiles in networks.items() if row.split == "test" else ():
                    with suppress(SlideDefect):
                        taken[region, model][row.slide_id] = cutter.outputs(region, tiles)
    return taken


@dataclass(frozen=True)
class Cutter:
    """Chooses one slide's tiles. None comes within the margin of `cut_out`."""

    specimen: Specimen
    cut_out: Geometry
    settings: Controls
    seed: int

    def _shuffled(self, count: int) -> np.ndarray:
        return np.random.default_rng(self.seed).permutation(count)

    def _chosen(self, xy: np.ndarray, size_px: float) -> np.ndarray:
        order, margin_px = self._shuffled(len(xy)), self.settings.margin_um / self.specimen.slide.mpp
        return order[clear_of(self.cut_out, xy[order], size_px, margin_px)][: self.settings.tiles]

    def _glass(self, tile_px: int, mpp: float) -> TileGrid:
        return glass_grid(self.specimen.slide, self.specimen.tissues, tile_px, mpp, self.settings.margin_um)

    def grid(self, region: str) -> TileGrid:
        """The tiles of the control models. Those of lesion-free tissue hold no glass."""
        tiling, specimen = (self.settings.tile_px, self.settings.mpp), self.specimen
        if region == BACKGROUND:
            grid = self._glass(*tiling)
        else:
            grid = tile_grid(specimen.slide, specimen.tissues[0], *tiling, min_tissue=1)
        return grid.subset(self._chosen(grid.xy, grid.size_px))

    def features(self, region: str) -> Columns:
        grid = self.grid(region)
        blocks = list(read_blocks(self.specimen.slide, grid)) if len(grid) else []
        if not blocks:
            return {}
        order = np.concatenate([block.index for block in blocks]).argsort()
        return {"output": describe(np.concatenate([block.tiles for block in blocks])[order])}

    def outputs(self, region: str, tiles: TileScores) -> Columns:
        """A network's outputs. Which tiles it is run on depends on no label and no outline."""
        slide, tiling = self.specimen.slide, tiles.card.tiling
        if region == LESION_FREE:
            columns = read_entry(baseline_entry(tiles, self.specimen.scan))
        else:
            grid = self._glass(tiling.tile_px, tiling.mpp)
            columns = self._scored(tiles, grid.subset(self._shuffled(len(grid))[: self.settings.tiles]))
        if not columns:
            return {}
        order = np.lexsort(columns["xy"].T)
        chosen = order[self._chosen(columns["xy"][order], grid_for(slide, None, tiling).size_px)]
        return {name: column[chosen] for name, column in columns.items()}

    def _scored(self, tiles: TileScores, grid: TileGrid) -> Columns:
        if not len(grid):
            return {}
        archive = tiles.archive
        key = digest(tiles.key, archive.key(self.specimen.scan), grid.cells.tolist())
        if not archive.store.has(path := archive.store.path("glass", key)):
            with archive.store.appending(path) as append:
                for _, columns in tiles.scorer.over(self.specimen.slide, grid, [UNCHANGED]):
                    append(columns)
        return read_entry(path)


def equally_many(by_slide: Mapping[str, Columns]) -> dict[str, Columns]:
    """As many tiles from each slide as nine in ten of those that have any can give. The rest are left out."""
    counts = {
        slide: len(tiles["output"]) for slide, tiles in by_slide.items() if tiles and len(tiles["output"])
    }
    each = int(np.quantile(list(counts.values()), 0.1, method="lower")) if counts else 0
    return {
        slide: {name: column[:each] for name, column in by_slide[slide].items()}
        for slide, count in counts.items()
        if count >= each
    }
