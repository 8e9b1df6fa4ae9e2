"""What can be known to be wrong with the user's own perturbations and second environments before a run."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from slidetrial import bundle
from slidetrial.errors import InputError, Problem
from slidetrial.models.card import read_card
from slidetrial.models.runner import load
from slidetrial.slides.effects.custom import custom_effect
from slidetrial.slides.effects.tile import Tile
from slidetrial.stages.imaging.environments import python_of, run_python
from slidetrial.study.networks import Network
from slidetrial.study.protocol import Study

SIDE_PX = 224
MPP = 0.5


def problems(study: Study) -> Iterator[Problem]:
    for name in study.robustness.custom:
        try:
            _try_perturbation(study, name)
        except InputError as error:
            yield from error.problems
    for name, typed in study.reproducibility.environments.items():
        with tempfile.TemporaryDirectory() as folder:
            job = bundle.PACKAGE / "launch.py", study.path, Path(folder, "log"), "try_environment"
            try:
                run_python(python_of(study, name), typed, *map(str, job))
            except InputError as error:
                yield from error.problems


def _try_perturbation(study: Study, name: str) -> None:
    """Twice at each level. One that draws from another generator would give each job other pixels."""
    own = study.robustness.custom[name]
    effect = custom_effect(own, study.locate)
    for level in own.levels:
        margin = effect.reach_px(level, MPP)
        side = SIDE_PX + 2 * margin
        pixels = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)
        tile = Tile(pixels, margin, (0, 0, side, side), 0, 0, MPP, 0)
        if not np.array_equal(effect.apply(tile, level), effect.apply(tile, level)):
            remedy = "Take random numbers only from the generator that it is given."
            raise InputError(Problem(own.function, "It changes the same tile in two ways.", remedy))


def run(study: Study) -> None:
    """In the second environment: import what scoring needs, and load each network."""
    import slidetrial.stages.imaging.scoring  # noqa: F401

    for model, settings in study.models.items():
        if isinstance(settings, Network):
            card = read_card(study, settings, study.tasks[study.task_of(model)])
            load(card.weights, replace(card.execution, device="cpu"))
