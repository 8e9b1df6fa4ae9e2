"""Inside a scoring job: the network as its order wants it run, with the effects that its conditions need."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from slidetrial.files import digest
from slidetrial.models.acceleration import load_fastest
from slidetrial.models.card import Card
from slidetrial.models.outputs import Columns
from slidetrial.models.scoring import Scorer
from slidetrial.models.variation import varied
from slidetrial.slides.effects.custom import custom_effect
from slidetrial.slides.effects.tile import Effect
from slidetrial.slides.perturbations import EFFECTS
from slidetrial.stages.imaging.orders import MAIN, Order
from slidetrial.study.conditions import level_of, source_of
from slidetrial.study.perturbations import ATTACKS
from slidetrial.study.protocol import Study


def scorer_for(study: Study, order: Order, card: Card, prepared: Path) -> Scorer | None:
    """None if this machine cannot run the order's one condition."""
    if order.name != MAIN:
        (condition,) = order.conditions
        return varied(card, prepared, source_of(condition), level_of(condition))
    scorer = Scorer(card, load_fastest(card, prepared))
    return replace(scorer, effects=effects_for(study, order, card, scorer.runner.device))


def effects_for(study: Study, order: Order, card: Card, device: str) -> dict[str, Effect]:
    """It lacks the attacks if the network gives no gradient."""
    effects = EFFECTS | {name: custom_effect(own, study.locate) for name, own in order.custom.items()}
    if any(source_of(condition) in ATTACKS for condition in order.conditions):
        from slidetrial.models.attacks import Attacker
        from slidetrial.models.torch_formats import read_module

        effects |= Attacker(
            read_module(card.weights, device, card.execution.allow_pickle), card, device
        ).effects()
    return effects


def runnable(order: Order, effects: Mapping[str, Effect]) -> dict[str, str]:
    return {
        c: stage for c, stage in order.conditions.items() if stage != "robustness" or source_of(c) in effects
    }


def slide_seed(seed: int, fingerprint: str) -> int:
    """From the slide's content, so that neither its id nor its shard changes its artefacts."""
    return int(digest(seed, fingerprint)[:15], 16)


def tiles_under(condition: str, tiles: Columns, seed: int) -> Columns:
    """A seeded share of the tiles for `tile_sample`, and otherwise all."""
    if source_of(condition) != "tile_sample" or not tiles:
        return tiles
    shuffled = np.random.default_rng(seed).permutation(np.lexsort(tiles["xy"].T))
    kept = shuffled[: max(1, int(float(level_of(condition)) * len(shuffled) + 1e-9))]
    return {name: column[kept] for name, column in tiles.items()}
