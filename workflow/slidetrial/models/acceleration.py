"""ONNX Runtime in place of PyTorch on a CPU, where it gives the same numbers on the study's own tiles."""

import ctypes
import shutil
from dataclasses import replace
from pathlib import Path

from slidetrial.models.card import Card
from slidetrial.models.runner import Runner, load
from slidetrial.models.scoring import Scorer
from slidetrial.models.weights import Weights
from slidetrial.slides.formats.source import Pixels

CONVERTED = Path("converted") / "tiles.onnx"


def accelerate(card: Card, tiles: Pixels, folder: Path) -> str:
    """Leave a converted network in `folder` if it may stand in for the original, and say what was decided."""
    execution = replace(card.execution, device="cpu")
    if card.weights.format == "onnx":
        return "It is an ONNX file."
    if not execution.accelerate or execution.precision != "fp32" or card.execution.device == "cuda":
        return "It runs in PyTorch, as the study asks."
    from slidetrial.models.conversion import AGREEMENT, disagreement, export_onnx
    from slidetrial.models.torch_formats import read_module
    from slidetrial.models.torch_runner import runner_of

    loaded = read_module(card.weights, "cpu", execution.allow_pickle)
    original = Scorer(card, runner_of(loaded, execution, "cpu", 1))
    path = folder / CONVERTED
    path.parent.mkdir(parents=True)
    try:
        example = original.batcher(tiles[[n % len(tiles) for n in range(max(2, original.batch_size))]])
        export_onnx(loaded, example[: (loaded.shape and loaded.shape[0]) or None], path)
        converted = Scorer(card, load(_converted(card, folder), execution))
        # A lone tile too, since the last batch of a slide may be one.
        gap = max(disagreement(original.raw(some), converted.raw(some)) for some in (tiles, tiles[:1]))
    except (OSError, MemoryError):
        raise
    except Exception as error:  # The exporter's errors share no other base.
        shutil.rmtree(path.parent)
        return f"It runs in PyTorch: it could not be converted to ONNX ({type(error).__name__})."
    if not gap <= AGREEMENT:
        shutil.rmtree(path.parent)
        return f"It runs in PyTorch: on the study's tiles, ONNX Runtime differed by {gap:.2g}."
    return (
        f"On a CPU it runs in ONNX Runtime, which on {len(tiles)} of the study's tiles differed by {gap:.2g}."
    )


def load_fastest(card: Card, folder: Path, threads: int = 1) -> Runner:
    """The original on a GPU; on a CPU, the converted network if `accelerate` left one in `folder`."""
    execution = card.execution
    suits = execution.accelerate and execution.precision == "fp32" and (folder / CONVERTED).exists()
    if suits and (execution.device == "cpu" or not _has_gpu()):
        return load(_converted(card, folder), replace(execution, device="cpu"), threads)
    return load(card.weights, execution, threads)


def _converted(card: Card, folder: Path) -> Weights:
    return Weights(card.weights.name, "onnx", folder / CONVERTED)


def _has_gpu() -> bool:
    """Without NVIDIA's driver there is none, and PyTorch need not be imported to ask."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
