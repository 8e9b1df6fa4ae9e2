"""Networks run by ONNX Runtime."""

import numpy as np
import onnxruntime

from slidetrial.models.card import Execution
from slidetrial.models.outputs import Floats
from slidetrial.models.runner import Runner
from slidetrial.models.weights import Weights

CUDA = "CUDAExecutionProvider"
INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(double)": np.float64}


def load_onnx(weights: Weights, execution: Execution, threads: int) -> Runner:
    """The first output is the answer. A model that takes channels last, as Keras does, gets them so."""
    if execution.precision != "fp32":
        raise weights.error("An ONNX file computes in the precision it was saved in.", "Remove `precision`.")
    session = _session(weights, execution, threads)
    device = "cuda" if CUDA in session.get_providers() else "cpu"
    if execution.device == "cuda" and device != "cuda":
        raise weights.error("ONNX Runtime finds no CUDA GPU.", "Install onnxruntime-gpu, or remove `device`.")
    inputs, answer = session.get_inputs(), session.get_outputs()[0]
    if len(inputs) != 1 or inputs[0].type not in INPUT_TYPES:
        raise weights.error(
            f"It takes {', '.join(f'{given.name}: {given.type}' for given in inputs) or 'nothing'}.",
            "Export it with one input of floating-point numbers.",
        )
    name, dtype = inputs[0].name, INPUT_TYPES[inputs[0].type]
    shape = tuple(size if isinstance(size, int) and size > 0 else None for size in inputs[0].shape)
    channels_last = len(shape) == 4 and shape[3] == 3 and shape[1] != 3

    def forward(batch: Floats) -> Floats:
        batch = np.ascontiguousarray(batch.transpose(0, 2, 3, 1) if channels_last else batch, dtype)
        raw = np.asarray(session.run([answer.name], {name: batch})[0])
        return raw.transpose(0, 3, 1, 2) if channels_last and raw.ndim == 4 else raw

    if channels_last:
        shape = (shape[0], shape[3], shape[1], shape[2])
    return Runner(forward, f"ONNX Runtime {onnxruntime.__version__} on {device}", device, shape)


def _session(weights: Weights, execution: Execution, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # Errors come back as exceptions.
    providers: list[object] = ["CPUExecutionProvider"]
    if execution.device != "cpu" and CUDA in onnxruntime.get_available_providers():
        # TF32 keeps 10 bits of each product, and searching for the fastest algorithm differs from run to run.
        providers.insert(0, (CUDA, {"use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"}))
    try:
        return onnxruntime.InferenceSession(weights.path, options, providers)
    except (OSError, MemoryError):
        raise
    except Exception as error:  # Its errors share no other base.
        raise weights.error(f"ONNX Runtime cannot load it: {error}", "Export it again.") from None
