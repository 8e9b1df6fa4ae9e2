"""The same network, computed another way: another batch size, threads, precision, runtime or device."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from slidetrial.models.acceleration import CONVERTED, load_fastest
from slidetrial.models.card import Card
from slidetrial.models.runner import Runner, load
from slidetrial.models.scoring import Scorer
from slidetrial.models.weights import Weights


def may_vary(card: Card, prepared: Path, source: str, level: str) -> bool:
    """False where it is plain, without loading the network, that the condition is impossible or no change."""
    execution, is_onnx = card.execution, card.weights.format == "onnx"
    match source:
        case "batch_size":
            return int(level) != execution.batch_size
        case "threads":
            return int(level) != 1 and execution.device != "cuda"
        case "precision":
            return not is_onnx and level != execution.precision
        case "runtime":
            possible = not is_onnx and execution.precision == "fp32" and execution.device != "cuda"
            return possible and (prepared / CONVERTED).exists() == (level == "pytorch")
        case "device":
            return level != execution.device
    return True


def varied(card: Card, prepared: Path, source: str, level: str) -> Scorer | None:
    """None if, on this machine, the network cannot be run that way or already is. That is no pass."""

    def changed(**settings: object) -> Scorer:
        other = replace(card, execution=replace(card.execution, **settings))  # type: ignore[arg-type]
        return Scorer(other, load_fastest(other, prepared))

    if source == "precision":
        return changed(precision=level)
    if source == "environment":
        return changed(accelerate=False)  # A converted copy would carry this environment's arithmetic along.
    usual = Scorer(card, load_fastest(card, prepared, int(level) if source == "threads" else 1))
    on_cpu = usual.runner.device == "cpu"
    match source:
        case "threads":
            return usual if on_cpu else None
        case "batch_size":
            other = Scorer(
                replace(card, execution=replace(card.execution, batch_size=int(level))), usual.runner
            )
            return other if other.batch_size != usual.batch_size else None
        case "device":
            return (
                changed(device=level, batch_size=usual.batch_size) if level != usual.runner.device else None
            )
        case "runtime" if on_cpu:
            runner = load(card.weights, card.execution) if level == "pytorch" else _converted(usual)
            return Scorer(card, runner) if runner else None
        case "runtime":
            return None
    return usual


def _converted(usual: Scorer) -> Runner | None:
    """In ONNX Runtime whether or not it agrees with the original, since that is what is being asked."""
    from slidetrial.models.conversion import export_onnx
    from slidetrial.models.torch_formats import read_module

    card, side = usual.card, usual.card.scaling.side_px
    loaded = read_module(card.weights, "cpu", card.execution.allow_pickle)
    example = np.zeros(((loaded.shape and loaded.shape[0]) or 2, 3, side, side), np.float32)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tiles.onnx")
        try:
            export_onnx(loaded, example, path)
            return load(Weights(card.weights.name, "onnx", path), replace(card.execution, device="cpu"))
        except (OSError, MemoryError):
            raise
        except Exception:  # The exporter's errors share no other base.
            return None
