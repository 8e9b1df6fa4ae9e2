"""FGSM and PGD: small changes of pixels that push a differentiable network's score up or down.

An attack knows no label and no threshold. So a level has a sign: `fgsm:2` pushes every tile towards disease,
`fgsm:-2` away from it. Attacking each tile's own call would push the healthy tiles of a positive slide up,
and keep it positive.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import torch
from torch.nn import functional

from slidetrial.models.card import Card, Meaning
from slidetrial.models.outputs import interpret, suspicion
from slidetrial.models.runner import BATCH_SIZES
from slidetrial.models.torch_formats import Loaded
from slidetrial.models.torch_runner import answer_of
from slidetrial.slides.effects.tile import Effect, Tile
from slidetrial.slides.tiles import BLOCK_BYTES
from slidetrial.study.perturbations import PGD_STEPS

PGD_STEP = 0.25
"""As a share of the level."""
PROBES = ((225, 160, 200), (170, 110, 170), (90, 60, 130), (240, 240, 240), (128, 128, 128))
"""Several colours, since a sigmoid that is sure of one gives it no gradient."""


class Attacker:
    """Tiles are attacked one at a time, so no batch changes the result. It has whole grey levels."""

    def __init__(self, loaded: Loaded, card: Card, device: str) -> None:
        self._loaded, self._card, self._device = loaded, card, device
        self._mean, self._std = (
            torch.tensor(values, device=device).reshape(3, 1, 1)
            for values in (card.scaling.mean, card.scaling.std)
        )
        # Every level starts from the gradient at the tile itself, and levels take turns on a block of tiles.
        batch = (loaded.shape and loaded.shape[0]) or card.execution.batch_size or BATCH_SIZES[device]
        self._first_uphill = lru_cache(batch + BLOCK_BYTES // (3 * card.tiling.tile_px**2))(self._uphill_at)

    def effects(self) -> dict[str, Effect]:
        """None for a network that gives no gradient: an attack that cannot start would look like a pass."""
        side = self._card.tiling.tile_px
        grain = np.random.default_rng(0).uniform(-12, 12, (side, side, 3))
        try:
            usable = any(self._uphill(grain + colour).any() for colour in PROBES)
        except RuntimeError:
            usable = False
        return {"fgsm": Effect(self.fgsm), "pgd": Effect(self.pgd)} if usable else {}

    def fgsm(self, tile: Tile, level: float) -> np.ndarray:
        """One step of the level's size along the sign of the gradient (Goodfellow et al. 2015)."""
        return _bytes(tile.pixels + level * self._first_uphill(tile.pixels.tobytes()))

    def pgd(self, tile: Tile, level: float) -> np.ndarray:
        """Short steps from the tile itself, each projected back to within the level (Madry et al. 2018)."""
        start = tile.pixels.astype(np.float32)
        low, high = (start - abs(level)).clip(0), (start + abs(level)).clip(max=255)
        pixels = start
        for step in range(PGD_STEPS):
            uphill = self._uphill(pixels) if step else self._first_uphill(tile.pixels.tobytes())
            pixels = (pixels + PGD_STEP * level * uphill).clip(low, high)
        return _bytes(pixels)

    def _uphill_at(self, pixels: bytes) -> np.ndarray:
        side = self._card.tiling.tile_px
        return self._uphill(np.frombuffer(pixels, np.uint8).reshape(side, side, 3))

    def _uphill(self, pixels: np.ndarray) -> np.ndarray:
        """For each pixel, the sign of the change that raises the score."""
        given = torch.tensor(pixels, dtype=torch.float32, device=self._device, requires_grad=True)
        batch, side = given.permute(2, 0, 1)[None] / 255, self._card.scaling.side_px
        if side != len(pixels):
            batch = functional.interpolate(batch, (side, side), mode="bilinear", antialias=True)
        size = (self._loaded.shape and self._loaded.shape[0]) or 1
        raw = answer_of(self._loaded.module(((batch - self._mean) / self._std).repeat(size, 1, 1, 1)))
        raw = raw[None] if raw.ndim == 0 or len(raw) != size else raw
        channels = raw.shape[1] if raw.ndim in (2, 4) else 1
        weights = torch.tensor(_direction(channels, self._card.meaning), device=self._device)
        (gradient,) = torch.autograd.grad(raw[0].reshape(channels, -1).sum(dim=1).double() @ weights, given)
        return np.asarray(gradient.nan_to_num().sign().to(torch.int8).cpu())


@lru_cache
def _direction(channels: int, meaning: Meaning) -> np.ndarray:
    """How much each output raises the score. Before any softmax, whose gradient vanishes when sure."""
    meaning = replace(meaning, output="logits") if meaning.output == "probabilities" else meaning
    scores = suspicion(interpret(np.eye(channels + 1, channels), meaning), meaning)
    return np.asarray(scores[:-1] - scores[-1])


def _bytes(pixels: np.ndarray) -> np.ndarray:
    return pixels.round().clip(0, 255).astype(np.uint8)
