"""The rows of detection_rates.py for the planted networks.

Each network scores one pool of images once, through the workflow's own reading, perturbing and pooling.
A cohort is then drawn from the pool, and sampled and judged as a study's would be.
"""

import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from planted_study import write_study

from slidetrial.models.acceleration import accelerate
from slidetrial.models.scoring import slide_result
from slidetrial.models.store import Store
from slidetrial.models.tiling import grid_for
from slidetrial.simulate.design import Design
from slidetrial.stages.cases import BASELINE
from slidetrial.stages.imaging.changes import scorer_for, slide_seed, tiles_under
from slidetrial.stages.imaging.orders import Order
from slidetrial.stages.imaging.passes import passes
from slidetrial.stages.imaging.preparation import card_of, trial_tiles
from slidetrial.stages.imaging.scans import Archive, scans_in
from slidetrial.stages.imaging.scoring import View
from slidetrial.stages.stability.outcome import Outcome
from slidetrial.stages.stability.rule import Rule
from slidetrial.stages.stability.sample import sampled_slides
from slidetrial.stages.stability.scored import Pairs, Scored
from slidetrial.stages.stability.verdicts import judge
from slidetrial.stages.units import units
from slidetrial.study.conditions import source_of, stage_of
from slidetrial.study.load import load_study
from slidetrial.study.protocol import ONLY_TASK
from slidetrial.study.tables.slides import read_slides

POOL = 2000
NETWORKS = {
    "stable": None,
    "colour": ("stain", "rotation"),
    "texture": ("blur",),
    "dropout": ("rerun",),
    "batch": ("batch_size",),
    "constant": ("blur",),
}
"""The sources that each is run under. The stable one gets the whole default suite."""


@cache
def pool():
    folder = tempfile.TemporaryDirectory()
    study = load_study(write_study(Path(folder.name), POOL, {name: {} for name in NETWORKS}))
    slides, labels = read_slides(study, [])
    cases = units(slides, study.task).assign(_value=labels.set_index("slide_id")["value"], _leaked=False)
    return folder, study, slides, cases


def _tile_scores(archive, scorer, scan, order):
    views = {condition: View.of(condition, order) for condition in order.conditions}
    seed = slide_seed(0, scan.fingerprint)
    with archive.open(scan) as slide:
        tissue, found = archive.tissue(scan, slide), {}
        for offset in {view.offset for view in views.values()}:
            names = list(dict.fromkeys(view.perturbation for view in views.values() if view.offset == offset))
            grid = grid_for(slide, tissue, scorer.card.tiling, offset)
            # An image is one block.
            found |= {(offset, name): tiles for name, tiles in scorer.over(slide, grid, names, seed)}
    return {c: tiles_under(c, found[view.offset, view.perturbation], seed) for c, view in views.items()}


@cache
def scored_pool(network):
    """The network's baseline, and its pairs of decisions under each condition."""
    folder, study, slides, cases = pool()
    archive, prepared = Archive(study, Store(Path(folder.name, "store"))), Path(folder.name, network)
    scans = [replace(scan, fingerprint=archive.fingerprint(scan)) for scan in scans_in(slides)]
    settings, rows = study.models[network], []
    card = card_of(study, network, settings)
    accelerate(card, trial_tiles(archive, scans, card.tiling), prepared)
    for fields in passes(study, card, prepared):
        sources = NETWORKS[network]
        kept = {
            c: s for c, s in fields["conditions"].items() if not (s and sources) or source_of(c) in sources
        }
        order = Order.model_construct(**fields | {"conditions": kept})
        scorer = kept and scorer_for(study, order, card, prepared)
        for scan in scans if scorer else ():
            for condition, tiles in _tile_scores(archive, scorer, scan, order).items():
                rows.append((scan.slide_id, condition, slide_result(tiles, card.pooling, None)[-1]))
    scores = pd.DataFrame(rows, columns=["id", "condition", "score"])
    scores = scores.assign(model=network, task=ONLY_TASK, level="slide_id", is_probability=True)
    scored = Scored(study, ONLY_TASK, network, slides, cases, scores, {ONLY_TASK: settings.threshold.value})
    pairs = [scored.under(condition) for condition in scored.conditions]
    return replace(scored, scores=scores[scores["condition"] == BASELINE]), pairs


@cache
def statuses(network, stage, patients, seed):
    """By source, for a cohort with as many patients of each class, under the default margin and sample."""
    scored, pairs = scored_pool(network)
    cases = scored.cases.groupby("_value").sample(patients // 2, random_state=seed)
    scored = replace(scored, cases=cases, study=scored.study.model_copy(update={"seed": seed}))
    settings = getattr(scored.study, stage)
    ids = sampled_slides(scored.slides, cases, scored.task, settings.sample_size, seed)
    rule, taken, by_source = Rule.of(scored, settings), np.flatnonzero(pairs[0].ids.isin(ids)), {}
    for own in pairs:
        if stage_of(own.condition) == stage:
            part = Pairs(own.condition, own.before.iloc[taken], own.after.iloc[taken], own.whole[taken])
            by_source.setdefault(source_of(own.condition), []).append(Outcome(rule, part))
    return {source: judge(stage, outcomes, {})[0] for source, outcomes in by_source.items()}


FAILS = ("fail",)
NO_PASS = ("fail", "inconclusive")


@dataclass(frozen=True)
class PlantedRow:
    """A cohort counts when `source` has one of the statuses `counted`; any source, if that is empty."""

    check: str
    cohort: str
    network: str
    source: str = ""
    counted: tuple[str, ...] = FAILS

    def sized(self, patients):
        return Design(patients=patients) if patients <= POOL else None

    def fails(self, trial):
        found = statuses(self.network, self.check, trial.design.patients, trial.design.seed)
        assert found
        return any(found[source] in self.counted for source in ([self.source] if self.source else found))


def _stable(check):
    return PlantedRow(check, "A stable network", "stable"), PlantedRow(
        check, "The same, counting inconclusive too", "stable", counted=NO_PASS
    )


ROWS = (
    PlantedRow("repeatability", "**Dropout left on**", "dropout", "rerun"),
    *_stable("repeatability"),
    PlantedRow("reproducibility", "**Output that depends on the batch**", "batch", "batch_size"),
    *_stable("reproducibility"),
    PlantedRow("robustness", "**Leans on colour, under stain**", "colour", "stain"),
    PlantedRow(
        "robustness", "The same under rotation, counting inconclusive too", "colour", "rotation", NO_PASS
    ),
    PlantedRow("robustness", "**Leans on fine texture, under blur**", "texture", "blur"),
    PlantedRow(
        "robustness", "**Constant, under blur, counting inconclusive too**", "constant", "blur", NO_PASS
    ),
    *_stable("robustness"),
)
