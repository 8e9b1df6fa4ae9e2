"""A slide's heat map, as a picture and as GeoJSON for QuPath."""

from pathlib import Path

import numpy as np

from slidetrial import layout
from slidetrial.files import file_name
from slidetrial.models.card import Card
from slidetrial.models.outputs import Columns, suspicion
from slidetrial.models.scoring import require_numbers
from slidetrial.models.stitching import Frame, HeatMap, stitch
from slidetrial.models.store import read_entry, read_parts
from slidetrial.models.tiling import grid_for
from slidetrial.slides.heat_maps import heat_picture, qupath_origin, write_geojson
from slidetrial.slides.pictures import save_picture
from slidetrial.slides.slide import Slide
from slidetrial.stages.imaging.scans import Archive, Scan

FINE_TILES = 10_000
"""Beyond this many tiles the picture has too few pixels to show a map inside each."""


def heat_map_path(model: str, slide_id: str) -> Path:
    return layout.HEAT_MAPS / file_name(model) / f"{file_name(slide_id)}.jpg"


def frame_of(slide: Slide, card: Card) -> Frame:
    return Frame((slide.width_px, slide.height_px), slide.mpp, grid_for(slide, None, card.tiling).size_px)


def stitched(entry: Path, frame: Frame, tiles: Columns | None = None) -> HeatMap:
    """The map of an entry's tiles, or of some of them. Raises `SlideDefect` where they give none."""
    tiles = read_entry(entry) if tiles is None else tiles
    require_numbers(tiles)
    return stitch(tiles["xy"], read_parts(entry), frame)


def write_heat_map(archive: Archive, scan: Scan, model: str, card: Card, entry: Path) -> None:
    """Embeddings have no heat, and a single central tile makes no map."""
    meaning = card.meaning
    if meaning.output == "embedding" or card.tiling.tiles == "centre":
        return
    xy, means, cells = [], [], []
    for part in read_parts(entry):
        xy.append(part["xy"].copy())
        means.append(suspicion(part["output"], meaning).copy())
        if "cells" in part and sum(map(len, xy)) <= FINE_TILES:
            cells.append(suspicion(part["cells"], meaning).copy())
    corners, values = np.concatenate(xy), np.concatenate(means)
    fine = np.concatenate(cells) if len(cells) == len(xy) else values
    span = (
        (fine.min(), fine.max())
        if meaning.output == "value"
        else (0, meaning.n_classes - 1 if meaning.ordered else 1)
    )
    with archive.open(scan) as slide:
        size_px, path = grid_for(slide, None, card.tiling).size_px, heat_map_path(model, scan.slide_id)
        whole = slide.width_px, slide.height_px
        save_picture(path, heat_picture(archive.thumbnail(scan, slide), whole, corners, size_px, fine, span))
        write_geojson(path.with_suffix(".geojson"), corners, size_px, values, model, qupath_origin(slide))
