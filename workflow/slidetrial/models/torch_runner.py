"""Networks run by PyTorch, on a CPU or a CUDA GPU."""

from collections.abc import Mapping

import torch

from slidetrial.models.card import Execution
from slidetrial.models.outputs import Floats, WrongOutput
from slidetrial.models.runner import Runner
from slidetrial.models.torch_formats import Loaded, read_module
from slidetrial.models.weights import Weights

HALF_PRECISIONS = {"bf16": torch.bfloat16, "fp16": torch.float16}


def device_for(weights: Weights, execution: Execution) -> str:
    if execution.device == "cuda" and not torch.cuda.is_available():
        raise weights.error("PyTorch finds no CUDA GPU.", "Run where there is one, or remove `device`.")
    return "cuda" if execution.device != "cpu" and torch.cuda.is_available() else "cpu"


def load_torch(weights: Weights, execution: Execution, threads: int) -> Runner:
    device = device_for(weights, execution)
    return runner_of(read_module(weights, device, execution.allow_pickle), execution, device, threads)


def runner_of(loaded: Loaded, execution: Execution, device: str, threads: int) -> Runner:
    torch.set_num_threads(threads)
    # By default cuDNN's convolutions use TF32, which keeps 10 bits: not the precision that was declared.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.deterministic = True
    half = HALF_PRECISIONS.get(execution.precision)

    def forward(batch: Floats) -> Floats:
        with torch.inference_mode(), torch.autocast(device, half, enabled=half is not None):
            result = loaded.module(torch.from_numpy(batch).to(device))
        return answer_of(result).float().cpu().numpy()

    hardware = torch.cuda.get_device_name() if device == "cuda" else device
    return Runner(forward, f"PyTorch {torch.__version__} on {hardware}", device, loaded.shape)


def answer_of(result: object) -> torch.Tensor:
    """Of several results the first is the answer, as it is for ONNX."""
    if isinstance(result, Mapping):
        result = list(result.values())
    if isinstance(result, list | tuple) and result:
        result = result[0]
    if not isinstance(result, torch.Tensor):
        raise WrongOutput(f"It returns a {type(result).__name__}.", "It must return a tensor.")
    return result
