"""Once for each network: try it on the study's tiles, name it by its content, and pick its runtime."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from slidetrial import layout
from slidetrial.files import digest, file_digest, file_name, write_text
from slidetrial.models.acceleration import accelerate
from slidetrial.models.card import Card, Tiling, as_network, read_card
from slidetrial.models.runner import load
from slidetrial.models.scoring import Scorer
from slidetrial.models.store import Store
from slidetrial.models.tiling import grid_for
from slidetrial.models.trial import try_network
from slidetrial.models.weights import Weights, content_hash
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.formats.source import Pixels
from slidetrial.slides.tiles import read_blocks
from slidetrial.stages.imaging.scans import Archive, Scan, scans_in
from slidetrial.study.networks import Network, Trained
from slidetrial.study.protocol import Study

FACTS = "prepared.json"
TRIAL_SLIDES = 8
TILES_EACH = 2


def model_named(study: Study, name: str) -> tuple[str, Network | Trained]:
    """The network whose folders are called `name`."""
    return next(
        (n, m) for n, m in study.models.items() if file_name(n) == name and isinstance(m, Network | Trained)
    )


def card_of(study: Study, model: str, settings: Network | Trained) -> Card:
    network = as_network(settings, layout.TRAINED / file_name(model) / "model")
    return read_card(study, network, study.tasks[study.task_of(model)])


def usable_scans() -> pd.DataFrame:
    """The slides table, with the fingerprint, status and tissue area of each image."""
    images = pd.read_parquet(layout.IMAGES, columns=["slide_id", "fingerprint", "status", "tissue_mm2"])
    slides = pd.read_parquet(
        layout.SLIDES, columns=["slide_id", "path", "mpp", "mask", "split", "rescan_of", "outlines"]
    )
    return slides.merge(images[images["status"] == "ok"])


def run(study: Study, name: str, output: str) -> None:
    model, settings = model_named(study, name)
    card, folder = card_of(study, model, settings), Path(output)
    scans = scans_in(usable_scans().sort_values("fingerprint"))
    tiles = trial_tiles(Archive(study, Store(layout.STORE)), scans, card.tiling)
    try_network(Scorer(card, load(card.weights, card.execution)), tiles)
    named = {part: _identity(card, weights) for part, weights in _parts(card).items()}
    facts = {"head": None} | {part: _joined(*hashes) for part, hashes in named.items()}
    record = facts | {"runtime": accelerate(card, tiles, folder), "made_from": named}
    write_text(folder / FACTS, json.dumps(record, indent=1))


def functions_changed(study: Study) -> bool:
    """Whether a function now builds another network than it did, from files that no rule watches."""
    for model, settings in study.models.items():
        record = study.path.parent / layout.PREPARED / file_name(model) / FACTS
        if isinstance(settings, Network) and record.exists():
            card, before = card_of(study, model, settings), json.loads(record.read_bytes())["made_from"]
            for part, weights in _parts(card).items():
                if weights.format == "function" and part in before:
                    built, code = before[part]
                    edited = any(
                        not Path(p).is_file() or file_digest(Path(p)) != sha for p, sha in code.items()
                    )
                    if edited or _identity(card, weights)[0] != built:
                        return True
    return False


def identity(card: Card, weights: Weights) -> str:
    return _joined(*_identity(card, weights))


def _joined(built: str, code: dict[str, str]) -> str:
    return digest(built, sorted(code.values()))


def _parts(card: Card) -> dict[str, Weights]:
    return {"weights": card.weights} | ({"head": card.pooling.network} if card.pooling.network else {})


def _identity(card: Card, weights: Weights) -> tuple[str, dict[str, str]]:
    """The hash of a network's content, and for a function those of its source files."""
    if weights.format != "function":
        return content_hash(weights), {}
    from slidetrial.models.functions import built_hash, code_hashes
    from slidetrial.models.torch_formats import read_module

    network = read_module(weights, "cpu", card.execution.allow_pickle).module
    return built_hash(weights, network), code_hashes(weights, network)


def trial_tiles(archive: Archive, scans: Sequence[Scan], tiling: Tiling, inspected: bool = True) -> Pixels:
    """A few tiles from each of a few slides; blank ones if no slide has any.

    Before the slides are `inspected` their tissue is not known, and the tiles come from their middles.
    """
    found = []
    for scan in scans[:TRIAL_SLIDES]:
        try:
            with archive.open(scan) as slide:
                grid = grid_for(slide, archive.tissue(scan, slide) if inspected else None, tiling)
                some = grid.subset(np.unique(np.linspace(0, len(grid), TILES_EACH + 2)[1:-1].astype(int)))
                found += [block.tiles for block in read_blocks(slide, some, icc=tiling.icc)]
        except SlideDefect:
            continue
    return np.concatenate(found or [np.full((1, tiling.tile_px, tiling.tile_px, 3), 255, np.uint8)])
