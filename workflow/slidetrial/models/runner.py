"""A loaded network, whatever its format, and the step from tiles to its input."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from slidetrial.models.card import Execution, Scaling
from slidetrial.models.outputs import Floats, WrongOutput
from slidetrial.models.weights import Weights

BATCH_SIZES = {"cpu": 4, "cuda": 64}


@dataclass(frozen=True)
class Runner:
    """`shape` is that of the input, channels first, with None where any size will do.

    `runtime` names the library, its version and the device: all that can change a score besides the weights.
    """

    forward: Callable[[Floats], Floats]
    runtime: str
    device: str
    shape: tuple[int | None, ...] = ()

    def batch_size(self, execution: Execution) -> int:
        return (self.shape and self.shape[0]) or execution.batch_size or BATCH_SIZES[self.device]

    def __call__(self, batch: Floats) -> Floats:
        """A network exported for one batch size gets a short batch filled up with its last tile."""
        size = (self.shape and self.shape[0]) or len(batch)
        full = batch if len(batch) == size else batch[np.minimum(np.arange(size), len(batch) - 1)]
        raw = self.forward(full)
        if raw.shape == () or (size == 1 and raw.shape[0] != 1):
            raw = raw[None]  # A network that ends in squeeze() loses the axis of a batch of one.
        if len(raw) != size:
            raise WrongOutput(
                f"For {size} tiles it returns the shape {raw.shape}.", "It must return one row for each tile."
            )
        return raw[: len(batch)]


def load(weights: Weights, execution: Execution, threads: int = 1) -> Runner:
    """Only the library that the format needs is imported."""
    if weights.format == "onnx":
        from slidetrial.models.onnx_runner import load_onnx

        return load_onnx(weights, execution, threads)
    from slidetrial.models.torch_runner import load_torch

    return load_torch(weights, execution, threads)


def run_on_slide(head: Runner, embeddings: Floats) -> Floats:
    """Its outputs, as one row. It gets (tiles, features), or (1, tiles, features) if it asks."""
    return head.forward(embeddings[None] if len(head.shape) == 3 else embeddings).reshape(1, -1)


class Batcher:
    """Turns RGB tiles into float32 (tiles, 3, side, side).

    A table of the 256 possible results for each channel takes one pass over the pixels, and gives the same
    bits as dividing by 255, subtracting the mean and dividing by the deviation in single precision.
    """

    def __init__(self, scaling: Scaling) -> None:
        levels = np.arange(256, dtype=np.float32) / np.float32(255)
        self._tables = [
            (levels - np.float32(mean)) / np.float32(std)
            for mean, std in zip(scaling.mean, scaling.std, strict=True)
        ]
        self._side = scaling.side_px

    def __call__(self, tiles: NDArray[np.uint8]) -> Floats:
        batch = np.empty((len(tiles), 3, self._side, self._side), np.float32)
        for tile, planes in zip(tiles, batch, strict=True):
            if len(tile) != self._side:
                tile = np.asarray(Image.fromarray(tile).resize(planes.shape[1:], Image.Resampling.BILINEAR))
            for channel, table, plane in zip(cv2.split(tile), self._tables, planes, strict=True):
                cv2.LUT(channel, table, dst=plane)
        return batch
