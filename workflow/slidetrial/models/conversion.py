"""A PyTorch network as an ONNX file, which ONNX Runtime runs about twice as fast on a CPU."""

import logging
import warnings
from pathlib import Path

import numpy as np
import torch

from slidetrial.models.outputs import Floats
from slidetrial.models.torch_formats import Loaded

AGREEMENT = 2e-5


def export_onnx(loaded: Loaded, example: Floats, path: Path) -> None:
    """Write the network with a first axis of any length, unless it was exported with a fixed one."""
    inputs = (torch.from_numpy(example),)
    logging.getLogger("torch.onnx").setLevel(logging.CRITICAL)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        if isinstance(loaded.module, torch.jit.ScriptModule):
            axes = {"input": {0: "tiles"}}
            torch.onnx.export(
                loaded.module, inputs, path, dynamo=False, input_names=["input"], dynamic_axes=axes
            )
            return
        program = loaded.program or torch.export.export(
            loaded.module, inputs, dynamic_shapes=({0: torch.export.Dim.AUTO},)
        )
        converted = torch.onnx.export(program, dynamo=True, verbose=False)
    assert converted
    for node in converted.model.graph:
        node.metadata_props.clear()  # Stack traces, with this machine's paths.
    converted.save(path)


def disagreement(original: Floats, converted: Floats) -> float:
    """The largest difference, relative to the largest output if that is over 1. Infinite if shapes differ."""
    if original.shape != converted.shape:
        return float("inf")
    return float(np.abs(original - converted).max() / max(1, np.abs(original).max()))
