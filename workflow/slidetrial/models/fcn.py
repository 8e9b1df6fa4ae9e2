"""The reference network: small, fully convolutional, in VGG's style, trained by SGD with momentum."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from torch import nn
from torch.nn import functional
from tqdm import trange

from slidetrial.study.networks import Trained

BATCH_SIZE = 32
LEARNING_RATE = 0.05
MOMENTUM = 0.9
WEIGHT_DECAY = 5e-4
RAREST = 1 / 4
MEAN, STD = 0.7, 0.2


@dataclass(frozen=True)
class Examples:
    """Tiles (tiles, side, side, 3), a little larger than the network's so that training can shift them.

    `targets` has a class for each pixel (tiles, side, side), or a class or number for each tile.
    `n_classes` is 0 for numbers.
    """

    tiles: NDArray[np.uint8]
    targets: NDArray
    n_classes: int


def build(widths: list[int], outputs: int, pixel_map: bool) -> nn.Sequential:
    """Blocks of two 3x3 convolutions and a halving, then a 1x1 classifier; its mean, or a map."""
    layers: list[nn.Module] = []
    channels = 3
    for width in widths:
        for _ in range(2):
            layers += [
                nn.Conv2d(channels, width, 3, padding=1, bias=False),
                nn.BatchNorm2d(width),
                nn.ReLU(True),
            ]
            channels = width
        layers.append(nn.MaxPool2d(2))
    layers.append(nn.Conv2d(channels, outputs, 1))
    return nn.Sequential(*layers, *([] if pixel_map else [nn.AdaptiveAvgPool2d(1), nn.Flatten()]))


def train(examples: Examples, settings: Trained, seed: int) -> tuple[nn.Sequential, list[float]]:
    """The network after a fixed number of epochs, and each epoch's mean loss.

    The learning rate rises and then falls to nothing, so the last weights are the ones to keep and no other
    split is consulted. The same seed, threads and machine give the same weights.
    """
    torch.set_num_threads(settings.threads)
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    network = build(settings.widths, examples.n_classes or 1, pixel_map=examples.targets.ndim == 3)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    centre, spread = (
        (0.0, 1.0) if examples.n_classes else (examples.targets.mean(), examples.targets.std() or 1)
    )
    rate = settings.learning_rate or LEARNING_RATE
    steps = -(-len(examples.tiles) // BATCH_SIZE)
    optimiser = torch.optim.SGD(
        network.parameters(), rate, MOMENTUM, weight_decay=WEIGHT_DECAY, nesterov=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, total_steps=steps * settings.epochs + 1, pct_start=0.2, cycle_momentum=False
    )
    losses, chances = [], _chances(examples) if settings.balance and examples.n_classes else None
    count = len(examples.tiles)
    for _ in trange(settings.epochs, desc="Training", unit="epoch", mininterval=5, delay=5):
        total = 0.0
        order = random.permutation(count) if chances is None else random.choice(count, count, p=chances)
        for chosen in np.array_split(order, steps):
            tiles, targets = _augmented(examples, chosen, settings, random)
            outputs = network(tiles)
            if examples.n_classes:
                loss = _class_loss(outputs, targets, examples.n_classes)
            else:
                loss = functional.smooth_l1_loss(outputs[:, 0], ((targets - centre) / spread).float())
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            total += loss.item()
        losses.append(total / steps)
    last = [layer for layer in network if isinstance(layer, nn.Conv2d)][-1]
    assert last.bias is not None
    last.weight.data.mul_(spread)
    last.bias.data.mul_(spread).add_(centre)
    return network.eval(), losses


def _chances(examples: Examples) -> NDArray | None:
    """How often to draw each tile, so that no class has under a quarter of the commonest one's turns.

    None if none has. A tile with a map belongs to the last class that is in it.
    """
    classes = examples.targets.reshape(len(examples.targets), -1).max(axis=1).astype(int)
    counts = np.bincount(classes)
    weights = np.maximum(1, RAREST * counts.max() / counts[classes])
    return weights / weights.sum() if weights.max() > 1 else None


def _augmented(
    examples: Examples, chosen: NDArray, settings: Trained, random: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each tile shifted, turned and mirrored at random, with each channel's optical density scaled."""
    side = settings.tile_side_px
    tiles, targets = [], []
    for index in chosen:
        top, left = random.integers(examples.tiles.shape[1] - side + 1, size=2)
        turns, step = int(random.integers(4)), random.choice([1, -1])
        window = np.s_[top : top + side, left : left + side]
        tiles.append(np.rot90(examples.tiles[index][window], turns)[::step])
        target = examples.targets[index]
        targets.append(np.rot90(target[window], turns)[::step] if target.ndim else target)
    shared, own = random.uniform(-1, 1, (len(chosen), 1, 1, 1)), random.uniform(-1, 1, (len(chosen), 3, 1, 1))
    density = torch.from_numpy(np.exp(settings.colour_jitter * (shared + own))).float()
    light = (
        torch.from_numpy(np.ascontiguousarray(tiles)).permute(0, 3, 1, 2).float().div_(255).clamp_(min=1e-3)
    )
    return light.log_().mul_(density).exp_().sub_(MEAN).div_(STD), torch.from_numpy(np.array(targets))


def _class_loss(logits: torch.Tensor, targets: torch.Tensor, n_classes: int) -> torch.Tensor:
    """Cross-entropy. A cell of a map is asked for each class's share of its pixels."""
    if targets.ndim == 1:
        return functional.cross_entropy(logits, targets.long())
    masks = (targets[:, None] == torch.arange(n_classes, dtype=targets.dtype)[:, None, None]).float()
    return functional.cross_entropy(logits, functional.avg_pool2d(masks, masks.shape[-1] // logits.shape[-1]))


def save(network: nn.Sequential, path: Path) -> None:
    """Write the layers as an ONNX graph, for tiles of any size. PyTorch's exporter takes seconds to start."""
    nodes, tensors, flowing = [], [], "tiles"
    for index, layer in enumerate(network):
        parameters: list = []
        options: dict = {}
        match layer:
            case nn.Conv2d():
                kind, options = "Conv", {"pads": [*layer.padding, *layer.padding]}
                parameters = list(layer.parameters())
            case nn.BatchNorm2d():
                kind, options = "BatchNormalization", {"epsilon": layer.eps}
                parameters = [layer.weight, layer.bias, layer.running_mean, layer.running_var]
            case nn.MaxPool2d():
                kind, options = "MaxPool", {"kernel_shape": [2, 2], "strides": [2, 2]}
            case _:
                kind = {nn.ReLU: "Relu", nn.AdaptiveAvgPool2d: "GlobalAveragePool", nn.Flatten: "Flatten"}[
                    type(layer)
                ]
        own = [numpy_helper.from_array(p.detach().numpy(), f"{index}.{n}") for n, p in enumerate(parameters)]
        nodes.append(helper.make_node(kind, [flowing, *(t.name for t in own)], [str(index)], **options))
        tensors += own
        flowing = str(index)
    answer = ["n", "outputs"] + ([] if kind == "Flatten" else ["rows", "columns"])
    graph = helper.make_graph(
        nodes,
        "fcn",
        [helper.make_tensor_value_info("tiles", onnx.TensorProto.FLOAT, ["n", 3, "height", "width"])],
        [helper.make_tensor_value_info(flowing, onnx.TensorProto.FLOAT, answer)],
        tensors,
    )
    onnx.save(helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
