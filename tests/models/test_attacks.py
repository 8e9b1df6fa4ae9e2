import numpy as np
import pytest
import torch

from slidetrial.models.attacks import Attacker
from slidetrial.models.card import Card, Execution, Meaning, Scaling, Tiling
from slidetrial.models.torch_formats import Loaded
from slidetrial.slides.effects.tile import Tile

SIDE = 16
PIXELS = np.random.default_rng(0).integers(0, 256, (SIDE, SIDE, 3), np.uint8)
TILE = Tile(PIXELS, 0, (0, 0, SIDE, SIDE), 0, 0, 0.5, 0)
TWO_LOGITS = Meaning("logits", 2)


def attacks(module, meaning=TWO_LOGITS, side_px=SIDE, shape=()):
    scaling = Scaling(side_px, (0.5, 0.4, 0.3), (0.2, 0.3, 0.1))
    card = Card(None, Tiling(SIDE, 0.5, "tissue", 0.25, False), scaling, meaning, Execution(), None)
    return Attacker(Loaded(module, shape), card, "cpu").effects()


def linear(outputs, gain=1):
    torch.manual_seed(0)
    layer = torch.nn.Linear(3 * SIDE * SIDE, outputs)
    layer.weight.data *= gain
    return torch.nn.Sequential(torch.nn.Flatten(), layer), layer.weight.detach().numpy().reshape(
        -1, 3, SIDE, SIDE
    )


@pytest.mark.parametrize("name", ["fgsm", "pgd"])
@pytest.mark.parametrize(
    ("meaning", "combination"),
    [
        (TWO_LOGITS, [-1, 1]),
        (Meaning("logits", 2, classes=(1, 0)), [1, -1]),
        (TWO_LOGITS, [1]),
        (Meaning("logits", 2, channels=(2,)), [0, 0, 1]),
        (Meaning("logits", 3, ordered=True), [-1, 0, 1]),
        (Meaning("value"), [1]),
    ],
)
def test_against_a_linear_network_an_attack_is_the_known_optimum(name, meaning, combination):
    # The gain saturates the softmax, which must not hide the gradient.
    module, weights = linear(len(combination), gain=1000)
    uphill = np.sign(np.tensordot(combination, weights, 1)).transpose(1, 2, 0)
    for level in (3, -2):
        assert (
            attacks(module, meaning)[name].apply(TILE, level) == (PIXELS + level * uphill).clip(0, 255)
        ).all()


def test_pgd_stays_within_its_level_and_goes_further_than_fgsm():
    torch.manual_seed(0)
    layers = [torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Conv2d(8, 8, 3), torch.nn.ReLU()]
    module = torch.nn.Sequential(*layers, torch.nn.Conv2d(8, 2, 1))
    mean, std = torch.tensor([[0.5, 0.4, 0.3], [0.2, 0.3, 0.1]])

    def evidence(pixels):
        logits = module(((torch.tensor(pixels) / 255 - mean) / std).permute(2, 0, 1)).mean(dim=(1, 2))
        return (logits[1] - logits[0]).item()

    fgsm, pgd = (effect.apply(TILE, 16) for effect in attacks(module).values())
    assert np.abs(pgd - PIXELS.astype(int)).max() == 16
    assert evidence(PIXELS) < evidence(fgsm) < evidence(pgd)


def test_an_exported_network_with_a_fixed_batch_gives_the_same_attack():
    module = linear(2)[0]
    exported = torch.export.export(module, (torch.zeros(3, 3, SIDE, SIDE),)).module()
    fixed = attacks(exported, shape=(3, 3, SIDE, SIDE))["fgsm"]
    assert (fixed.apply(TILE, 2) == attacks(module)["fgsm"].apply(TILE, 2)).all()


@pytest.mark.parametrize(
    "block", [torch.Tensor.detach, torch.round, lambda tiles: torch.tensor(tiles.numpy())]
)
def test_a_network_without_gradients_is_not_attacked(block):
    assert attacks(lambda tiles: linear(2)[0](block(tiles))) == {}
