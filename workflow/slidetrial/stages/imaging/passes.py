"""Which conditions each network is run under, in which process, on which slides, and what that will cost."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slidetrial import layout
from slidetrial.files import digest
from slidetrial.models.card import Card
from slidetrial.models.variation import may_vary
from slidetrial.report import wording
from slidetrial.stages.cases import BASELINE, load_cases
from slidetrial.stages.imaging.environments import custom_digest, packages_in
from slidetrial.stages.imaging.orders import MAIN, Order
from slidetrial.stages.stability.sample import sampled_slides
from slidetrial.study.conditions import source_of, stage_of
from slidetrial.study.perturbations import ATTACKS, PGD_STEPS
from slidetrial.study.protocol import Study
from slidetrial.study.stability_settings import RERUN, STAGES

GRADIENT_COST = 3
"""In forward passes, roughly."""


def passes(study: Study, card: Card, prepared: Path) -> Iterator[dict[str, Any]]:
    """The fields of each order. What changes tiles shares the baseline's reading; the rest starts afresh."""
    asked, robustness = study.reproducibility, study.robustness
    shared = [f"grid_offset:{offset:g}" for offset in asked.grid_offsets]
    shared += [f"tile_sample:{share:g}" for share in asked.tile_samples]
    shared = shared if card.tiling.tiles == "tissue" else []
    has_gradients = card.weights.format != "onnx" and not card.pooling.network
    shared += [c for c in robustness.conditions if has_gradients or source_of(c) not in ATTACKS]
    yield {
        "name": MAIN,
        "conditions": {BASELINE: ""} | {condition: stage_of(condition) for condition in shared},
        "seed": study.seed,
        "custom": robustness.custom,
        "digests": {name: custom_digest(study, name) for name in robustness.custom},
    }
    fresh = {
        RERUN: range(2, 2 + study.repeatability.reruns),
        "batch_size": asked.batch_sizes,
        "threads": asked.threads,
        "precision": asked.precisions,
        "runtime": asked.runtimes,
        "device": asked.devices,
        "environment": asked.environments,
    }
    for source, levels in fresh.items():
        for level in dict.fromkeys(map(str, levels)):
            if may_vary(card, prepared, source, level):
                condition = f"{source}:{level}"
                digests = {source: digest(packages_in(study, level))} if source == "environment" else {}
                yield {
                    "name": f"{source}_{level}",
                    "conditions": {condition: stage_of(condition)},
                    "digests": digests,
                }


def samples(study: Study) -> dict[str, dict[str, list[str]]]:
    """By slide and task, the stages whose sample holds that slide."""
    slides, found = pd.read_parquet(layout.SLIDES), dict[str, dict[str, list[str]]]()
    for name in sorted({study.task_of(model) for model in study.models if model not in study.imported}):
        cases = load_cases(study, name)
        for stage in STAGES:
            size = getattr(study, stage).sample_size
            for slide in sampled_slides(slides, cases, study.tasks[name], size, study.seed):
                found.setdefault(slide, {}).setdefault(name, []).append(stage)
    return found


def workload(
    orders: list[Order], card: Card, tissue_mm2: pd.Series, sampled: dict[str, dict[str, list[str]]]
) -> str:
    """One model's inference in words. Tiles are counted from the area of tissue, so they are approximate."""
    tiling, model, task = card.tiling, orders[0].model, orders[0].task_name
    tiles = np.ceil(tissue_mm2 / (tiling.tile_px * tiling.mpp / 1000) ** 2).clip(
        1, 1 if tiling.tiles == "centre" else None
    )
    lines = [f"{model} will score about {tiles.sum():,.0f} tiles of {wording.count(len(tiles), 'slide')}."]
    for stage in STAGES:
        conditions = [c for order in orders for c, own in order.conditions.items() if own == stage]
        own = tiles[[stage in sampled.get(slide, {}).get(task, ()) for slide in tiles.index]]
        if conditions and len(own):
            what = f"{wording.count(len(conditions), 'condition')} on {wording.count(len(own), 'slide')}"
            times = own.sum() * _forward_passes(conditions) / tiles.sum()
            lines.append(f"  {stage}: {what}, up to {times:.1f} times that work.")
    return "\n".join(lines)


def _forward_passes(conditions: list[str]) -> int:
    """A sample of tiles reuses the baseline's scores, and all attacks share their first gradient."""
    sources = [source_of(condition) for condition in conditions]
    gradients = any(name in sources for name in ATTACKS) + (PGD_STEPS - 1) * sources.count("pgd")
    return len(sources) - sources.count("tile_sample") + GRADIENT_COST * gradients
