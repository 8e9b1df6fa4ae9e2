"""One pass of one model over one shard of slides."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import cv2
import pandas as pd

from slidetrial import layout
from slidetrial.bundle import code_digest
from slidetrial.files import digest, file_name, write_parquet
from slidetrial.models.card import Card, as_network, read_card
from slidetrial.models.outputs import Columns, Floats, WrongOutput
from slidetrial.models.region_classifier import RegionClassifier
from slidetrial.models.runner import Runner
from slidetrial.models.scoring import UNCHANGED, Scorer, slide_result, timed
from slidetrial.models.stitching import Frame
from slidetrial.models.store import Store, read_entry
from slidetrial.models.tiling import grid_for
from slidetrial.models.trial import load_head
from slidetrial.slides.defects import SlideDefect
from slidetrial.stages.imaging.changes import runnable, scorer_for, slide_seed, tiles_under
from slidetrial.stages.imaging.heat import frame_of, stitched, write_heat_map
from slidetrial.stages.imaging.orders import MAIN, Order, read_order
from slidetrial.stages.imaging.progress import counted, within_slide
from slidetrial.stages.imaging.scans import Archive, Scan
from slidetrial.study.conditions import level_of, source_of
from slidetrial.study.protocol import Study

TYPES = dict.fromkeys(("slide_id", "model", "task", "condition", "status", "reason"), "str") | {
    "score": "float64",
    "tiles": "Int64",
    "lost_tiles": "Int64",
    "probabilities": "object",
}


def run(study: Study, order_file: str, manifest: str, output: str) -> None:
    cv2.setNumThreads(1)
    order, archive = read_order(Path(order_file)), Archive(study, Store(layout.STORE))
    name = file_name(order.model)
    card = read_card(study, as_network(order.settings, layout.TRAINED / name / "model"), order.task)
    scorer, head, rows = scorer_for(study, order, card, layout.PREPARED / name), load_head(card), []
    # Later passes go backwards, so that a network which seeds its own dropout does not repeat its draws.
    entries = json.loads(Path(manifest).read_bytes())[:: 1 if order.name == MAIN else -1]
    try:
        if scorer:
            tiles = TileScores(archive, scorer, order.weights, order.name, order.seed, bool(order.regions))
            wanted = runnable(order, scorer.effects)
            for entry in counted(entries, f"Scoring with {order.model}, {order.name.replace('_', ' ')}"):
                stages = ("", *entry["stages"].get(order.task_name, ()))
                conditions = {c: stage for c, stage in wanted.items() if stage in stages}
                rows += _score(order, tiles, head, Scan(**entry["scan"]), conditions)
    except WrongOutput as wrong:
        raise card.weights.error(*wrong.args) from None
    write_parquet(Path(output), pd.DataFrame(rows, columns=list(TYPES)).astype(TYPES))


@dataclass(frozen=True)
class View:
    """How a condition changes the tiles: where the grid lies, and what is done to their pixels."""

    offset: float = 0.0
    perturbation: str = UNCHANGED
    depends_on: str = ""

    @classmethod
    def of(cls, condition: str, order: Order) -> "View":
        if source_of(condition) == "grid_offset":
            return cls(offset=float(level_of(condition)))
        outside = order.digests.get(source_of(condition), "")
        if order.conditions[condition] == "robustness":
            return cls(perturbation=condition, depends_on=f"{order.seed} {outside}")
        return cls(depends_on=outside)


@dataclass(frozen=True)
class TileScores:
    """A network's outputs for every tile of a slide, from the store or else computed into it."""

    archive: Archive
    scorer: Scorer
    weights: str
    pass_name: str = MAIN
    seed: int = 0
    pools_regions: bool = False

    @property
    def card(self) -> Card:
        return self.scorer.card

    @cached_property
    def key(self) -> str:
        """All that can change a tile's score, other than the slide and the view. Pooling is not in it."""
        card, scorer = self.card, self.scorer
        how = [asdict(part) for part in (card.tiling, card.scaling, card.meaning)]
        runtime = scorer.runner.runtime, card.execution.precision, scorer.batch_size, cv2.__version__
        return digest(self.weights, how, runtime, self.pass_name, code_digest("models"))

    def _keeps_map(self, offset: float, perturbation: str) -> bool:
        """The cells of pixel maps are large. Only the baseline needs them, unless regions make the score."""
        return self.pools_regions or not (perturbation or offset or self.pass_name != MAIN)

    def entries(self, scan: Scan, views: Sequence[View]) -> dict[View, Path | SlideDefect]:
        """Each view's entry in the store, or the defect that leaves it without one."""
        store, slide_key = self.archive.store, self.archive.key(scan)
        paths = {
            view: store.path(
                "tiles",
                digest(self.key, slide_key, asdict(view), self._keeps_map(view.offset, view.perturbation)),
            )
            for view in views
        }
        found: dict[View, Path | SlideDefect] = dict(paths)
        missing = [view for view, path in paths.items() if not store.has(path)]
        for offset in dict.fromkeys(view.offset for view in missing):
            own = {view.perturbation: paths[view] for view in missing if view.offset == offset}
            try:
                self._compute(scan, offset, own)
            except SlideDefect as defect:
                found |= {view: defect for view in missing if view.offset == offset}
        return found

    def _compute(self, scan: Scan, offset: float, paths: dict[str, Path]) -> None:
        seed = slide_seed(self.seed, scan.fingerprint)
        with self.archive.open(scan) as slide, ExitStack() as entries:
            grid = grid_for(slide, self.archive.tissue(scan, slide), self.card.tiling, offset)
            append = {
                name: entries.enter_context(self.archive.store.appending(p)) for name, p in paths.items()
            }
            tell = within_slide(len(grid) * len(paths))
            for perturbation, columns in timed(self.scorer.over(slide, grid, list(paths), seed)):
                if not self._keeps_map(offset, perturbation):
                    columns.pop("cells", None)
                append[perturbation](columns)
                tell(len(columns["xy"]))


@dataclass(frozen=True)
class Pooler:
    """Makes one slide's result of some or all of an entry's tiles."""

    tiles: TileScores
    head: Runner | None
    classifier: RegionClassifier | None
    scan: Scan

    @cached_property
    def _frame(self) -> Frame:
        with self.tiles.archive.open(self.scan) as slide:
            return frame_of(slide, self.tiles.card)

    def __call__(self, entry: Path, chosen: Columns) -> Floats:
        if self.classifier:
            return self.classifier.slide_result(stitched(entry, self._frame, chosen))
        return slide_result(chosen, self.tiles.card.pooling, self.head)


def _score(
    order: Order, tiles: TileScores, head: Runner | None, scan: Scan, conditions: dict[str, str]
) -> list[dict[str, object]]:
    views = {condition: View.of(condition, order) for condition in conditions}
    seed = slide_seed(order.seed, scan.fingerprint)
    entries, pooling, rows = tiles.entries(scan, list(views.values())), tiles.card.pooling, []
    pooler = Pooler(tiles, head, order.regions, scan)
    for condition, view in views.items():
        row: dict[str, object] = {"slide_id": scan.slide_id, "model": order.model, "task": order.task_name}
        try:
            if isinstance(entry := entries[view], SlideDefect):
                raise entry
            stored = read_entry(entry)
            result = pooler(entry, tiles_under(condition, stored, seed))
            row |= {"tiles": len(stored["of"]), "lost_tiles": stored["of"].item(0) - len(stored["of"])}
        except SlideDefect as defect:
            rows.append(row | {"condition": condition, "status": "no_result", "reason": str(defect)})
            continue
        if order.task.type in ("binary", "continuous"):
            row["score"] = float(result[-1]) * pooling.scale
        else:
            row["probabilities"] = result
        rows.append(row | {"condition": condition, "status": "ok"})
        if not conditions[condition] and order.settings.heat_maps:
            write_heat_map(tiles.archive, scan, order.model, tiles.card, entry)
    return rows
