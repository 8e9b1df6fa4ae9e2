"""A sheet of one tile under every perturbation, so that readers can judge how real the levels look."""

import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from slidetrial import layout
from slidetrial.files import file_name
from slidetrial.models.card import Card, as_network, read_card
from slidetrial.models.store import Store
from slidetrial.models.tiling import grid_for
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.effects.tile import Effect
from slidetrial.slides.formats.source import Pixels
from slidetrial.slides.grid import TileGrid, tile_grid
from slidetrial.slides.perturbations import margin_px, perturb
from slidetrial.slides.pictures import contact_sheet, save_picture
from slidetrial.slides.slide import Slide
from slidetrial.slides.tiles import Block, read_blocks
from slidetrial.stages.imaging.changes import effects_for, runnable
from slidetrial.stages.imaging.orders import MAIN, read_order
from slidetrial.stages.imaging.scans import Archive, Scan
from slidetrial.study.conditions import source_of
from slidetrial.study.perturbations import ARTEFACTS
from slidetrial.study.protocol import Study

CELL_PX = 128
COLUMNS = 7
FIELD_UM = 1000
CANDIDATES = 24
MOST_SEEDS = 3000
PLAIN_TO_SEE = 30

Pictures = list[tuple[str, Pixels]]


def run(study: Study, shards: str, name: str, output: str) -> None:
    """The tile is from the first slide of the sample that has one. Without any, the folder stays empty."""
    order, archive = (
        read_order(Path(shards, "orders", name, f"{MAIN}.json")),
        Archive(study, Store(layout.STORE)),
    )
    card = read_card(
        study, as_network(order.settings, layout.TRAINED / file_name(order.model) / "model"), order.task
    )
    effects = effects_for(study, order, card, "cpu")
    conditions = [c for c, stage in runnable(order, effects).items() if stage == "robustness"]
    Path(output).mkdir(parents=True, exist_ok=True)
    for scan in _sample(Path(shards), order.task_name) if conditions else ():
        try:
            pictures = _pictures(archive, scan, card, conditions, effects)
        except SlideDefect:
            continue
        save_picture(Path(output, layout.GALLERY_SHEET), contact_sheet(pictures, COLUMNS, CELL_PX))
        return


def _sample(shards: Path, task: str) -> Iterator[Scan]:
    entries = [entry for path in shards.glob("slides/*.json") for entry in json.loads(path.read_bytes())]
    for entry in sorted(entries, key=lambda entry: entry["scan"]["fingerprint"]):
        if "robustness" in entry["stages"].get(task, ()):
            yield Scan(**entry["scan"])


def _pictures(
    archive: Archive, scan: Scan, card: Card, conditions: list[str], effects: dict[str, Effect]
) -> Pictures:
    """An artefact's level is how much of a slide it covers, which only a wide field can show."""
    strewn = [condition for condition in conditions if source_of(condition) in ARTEFACTS]
    with archive.open(scan) as slide:
        tissue = archive.tissue(scan, slide)
        tile = _richest(slide, grid_for(slide, tissue, card.tiling), conditions, effects, card.tiling.icc)
        side_um = min(FIELD_UM, slide.mpp * min(slide.width_px, slide.height_px))
        wide = tile_grid(slide, tissue, CELL_PX, max(side_um / CELL_PX, slide.mpp), min_tissue=0)
        field = _richest(slide, wide, strewn, effects, card.tiling.icc)
    pictures = [("unchanged", _cell(tile.tiles[0]))]
    pictures += [(c, _cell(perturb(tile, c, 0, effects)[0])) for c in conditions if c not in strewn]
    for source in dict.fromkeys(map(source_of, strewn)):
        levels = [condition for condition in strewn if source_of(condition) == source]
        pictures.append(
            (f"{source}, one tile", _cell(perturb(tile, levels[-1], _crossing(tile, levels[-1]))[0]))
        )
        seed = _crossing(field, levels[0])
        pictures += [
            (f"{c}, {field.mpp * CELL_PX / 1000:.2g} mm", perturb(field, c, seed)[0]) for c in levels
        ]
    return pictures


def _richest(
    slide: Slide, grid: TileGrid, conditions: list[str], effects: dict[str, Effect], icc: bool
) -> Block:
    """Of some tiles across the slide, the one with most detail."""
    some = grid.subset(
        np.unique(np.linspace(0, len(grid), CANDIDATES, endpoint=False).astype(int))[: len(grid)]
    )
    blocks = list(read_blocks(slide, some, margin_px(conditions, grid.mpp, effects), icc, block_tiles=1))
    if not blocks:
        raise SlideDefect("no tile")
    return max(blocks, key=lambda block: np.abs(np.diff(_cell(block.tiles[0]).astype(int), axis=0)).mean())


def _crossing(block: Block, condition: str) -> int:
    """A seed with which the artefact covers a part of the picture."""
    plain = _cell(block.tiles[0])
    changed = (_cell(perturb(block, condition, seed)[0]) for seed in range(MOST_SEEDS))
    shares = ((cv2.absdiff(picture, plain).max(axis=2) > PLAIN_TO_SEE).mean() for picture in changed)
    return next((seed for seed, share in enumerate(shares) if 0.001 < share < 0.6), 0)


def _cell(tile: Pixels) -> Pixels:
    """The middle of a large tile, or a small one enlarged. Shrinking would hide blur and noise."""
    if len(tile) < CELL_PX:
        return np.asarray(cv2.resize(tile, (CELL_PX, CELL_PX), interpolation=cv2.INTER_NEAREST), np.uint8)
    start = (len(tile) - CELL_PX) // 2
    return tile[start : start + CELL_PX, start : start + CELL_PX]
