"""The checkpoint: share the slides out among jobs, and say what each model is to do with them."""

import heapq
import json
from collections.abc import Iterator
from dataclasses import asdict
from math import ceil
from pathlib import Path

import pandas as pd

from slidetrial import layout
from slidetrial.files import file_name, write_text
from slidetrial.models.card import Card
from slidetrial.stages.imaging.orders import Order
from slidetrial.stages.imaging.passes import passes, samples, workload
from slidetrial.stages.imaging.preparation import FACTS, card_of, usable_scans
from slidetrial.stages.imaging.region_training import classifier_of
from slidetrial.stages.imaging.scans import scans_in
from slidetrial.study.model_settings import ModelSettings
from slidetrial.study.networks import Network, Trained
from slidetrial.study.protocol import Study
from slidetrial.study.task import Task

# Snakemake compares the content of files under 1 MB, which this many rows stay well within.
MOST_SLIDES = 500
TISSUE_MM2 = 250
MOST_SHARDS_FOR_TISSUE = 400
PLACES = layout.STORE / "shards.json"


def run(study: Study, output: str) -> None:
    table = usable_scans()
    table = table[(table["split"] != "train") | table["rescan_of"].notna()].sort_values("slide_id")
    before = json.loads(PLACES.read_bytes()) if PLACES.exists() else {}
    places = assign(table.set_index("slide_id")["tissue_mm2"], before)
    write_text(PLACES, json.dumps(places))
    sampled = samples(study)
    manifests: dict[int, list[object]] = {}
    for scan in scans_in(table):
        row = {"scan": asdict(scan), "stages": sampled.get(scan.slide_id, {})}
        manifests.setdefault(places[scan.slide_id], []).append(row)
    folder = Path(output)
    for shard, rows in manifests.items():
        write_text(folder / "slides" / f"{shard:04}.json", json.dumps(rows))
    for model, settings in study.models.items():
        if isinstance(settings, Network | Trained):
            card = card_of(study, model, settings)
            orders = list(_orders(study, model, settings, card))
            print(workload(orders, card, table.set_index("slide_id")["tissue_mm2"], sampled), flush=True)
            for order in orders:
                path = folder / "orders" / file_name(model) / f"{file_name(order.name)}.json"
                write_text(path, order.model_dump_json(exclude_unset=True))


def assign(tissue_mm2: pd.Series, before: dict[str, int]) -> dict[str, int]:
    """Slides keep their shard. New ones go, the largest first, to the shard that has least tissue."""
    places = {slide: before[slide] for slide in tissue_mm2.index if slide in before}
    for_tissue = min(ceil(tissue_mm2.sum() / TISSUE_MM2), MOST_SHARDS_FOR_TISSUE)
    count = max(2, for_tissue, ceil(len(tissue_mm2) / MOST_SLIDES), 1 + max(places.values(), default=0))
    kept = tissue_mm2[list(places)].groupby(list(places.values())).agg(["sum", "size"]) if places else None
    loads = pd.DataFrame(kept, columns=["sum", "size"]).reindex(range(count)).fillna(0)
    open_shards = [(area, size, shard) for shard, area, size in loads.itertuples() if size < MOST_SLIDES]
    heapq.heapify(open_shards)
    for slide, area in tissue_mm2.drop(list(places)).sort_values(ascending=False, kind="stable").items():
        load, size, shard = heapq.heappop(open_shards)
        places[slide] = shard
        if size + 1 < MOST_SLIDES:
            heapq.heappush(open_shards, (load + area, size + 1, shard))
    return places


def _orders(study: Study, model: str, settings: Network | Trained, card: Card) -> Iterator[Order]:
    facts = json.loads((layout.PREPARED / file_name(model) / FACTS).read_bytes())
    task_name = study.task_of(model)
    task = study.tasks[task_name]
    own = settings.model_dump(exclude=set(ModelSettings.model_fields), exclude_unset=True)
    for fields in passes(study, card, layout.PREPARED / file_name(model)):
        yield Order(
            model=model,
            task_name=task_name,
            task=Task(type=task.type, classes=task.classes),
            settings=type(settings).model_validate(own),
            weights=facts["weights"],
            head=facts["head"],
            regions=classifier_of(model, card),
            **fields,
        )
