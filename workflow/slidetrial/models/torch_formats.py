"""Reading the formats that PyTorch runs: exported programs, functions, TorchScript and encoders."""

import io
import json
import pickle
import warnings
import zipfile
from dataclasses import dataclass

import torch
from torch.export.passes import move_to_device_pass

from slidetrial.errors import InputError
from slidetrial.models.functions import call_function
from slidetrial.models.weights import HOW_TO_EXPORT, Weights


@dataclass(frozen=True)
class Loaded:
    """A module that is ready for inference. An exported one also has its program and its input's shape."""

    module: torch.nn.Module
    shape: tuple[int | None, ...] = ()
    program: torch.export.ExportedProgram | None = None


def read_module(weights: Weights, device: str, allow_pickle: bool) -> Loaded:
    try:
        if weights.format == "pt2":
            return _exported(weights, device, allow_pickle)
        read = {"function": call_function, "torchscript": _torchscript, "encoder": _encoder}[weights.format]
        return Loaded(read(weights).eval().to(device))
    except (InputError, MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:  # A user's code and files can raise anything.
        raise weights.error(
            f"It cannot be loaded: {type(error).__name__}: {error}", "Check that it loads in Python here."
        ) from None


def _exported(weights: Weights, device: str, allow_pickle: bool) -> Loaded:
    if not allow_pickle and (entry := _pickled_entry(weights)):
        raise weights.error(
            f"Its part '{entry}' is a pickle or compiled code, which runs when it is loaded.",
            "Export it again with plain tensors, or set `allow_pickle: true` if you trust its source.",
        )
    with weights.path.open("rb") as stream:
        program = move_to_device_pass(torch.export.load(stream), device)
    names = program.graph_signature.user_inputs
    if len(names) != 1:
        raise weights.error(f"It takes {len(names)} inputs.", "Export it with one.")
    example = next(node for node in program.graph.nodes if node.name == names[0]).meta["val"]
    shape = tuple(size if isinstance(size, int) else None for size in example.shape)
    return Loaded(program.module(), shape, program)


def _pickled_entry(weights: Weights) -> str | None:
    """The first part that `torch.export.load` would unpickle without limits, or link as a library.

    It does so for payloads marked `use_pickle`, for constants that are not tensors, and for any `.pt` part
    that its restricted unpickler refuses. Archives from before PyTorch 2.8 are pickles throughout.
    """
    with zipfile.ZipFile(weights.path) as archive:
        for entry in archive.infolist():
            name = entry.filename.lower()
            if "/aotinductor/" in name or name.startswith("serialized_") or name.endswith("/data.pkl"):
                return entry.filename
            if name.endswith("_config.json"):
                for part, payload in json.loads(archive.read(entry))["config"].items():
                    if payload["use_pickle"] or not payload["path_name"].startswith(("weight_", "tensor_")):
                        return part
            elif name.endswith(".pt") and entry.file_size:
                try:
                    torch.load(io.BytesIO(archive.read(entry)), weights_only=True)
                except pickle.UnpicklingError:
                    return entry.filename
    return None


def _torchscript(weights: Weights) -> torch.nn.Module:
    if not hasattr(torch.jit, "load"):
        raise weights.error(
            f"It is TorchScript, which PyTorch {torch.__version__} no longer reads.",
            "With PyTorch 2.13 or older, run `torch.onnx.export(torch.jit.load('torchscript_model.pt'), "
            "(tiles,), 'model.onnx', dynamo=False)`, and name that file.",
        )
    with warnings.catch_warnings(action="ignore"):
        try:
            return torch.jit.load(weights.path, map_location="cpu")
        except RuntimeError:
            raise weights.error(f"{weights.path.name} is not TorchScript.", HOW_TO_EXPORT) from None


class Embedder(torch.nn.Module):
    """An encoder's class token, or where it has none the mean of its last features."""

    def __init__(self, encoder: torch.nn.Module) -> None:
        super().__init__()
        self.encoder = encoder
        names = [name for name, _ in encoder.named_parameters()]
        self.has_class_token = any(name.endswith(("cls_token", "class_embedding")) for name in names)

    def forward(self, tiles: torch.Tensor) -> torch.Tensor:
        features = self.encoder(pixel_values=tiles).last_hidden_state
        if features.ndim == 4:
            return features.mean(dim=(2, 3))
        return features[:, 0] if self.has_class_token else features.mean(dim=1)


def _encoder(weights: Weights) -> torch.nn.Module:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    encoder, report = transformers.AutoModel.from_pretrained(
        weights.path,
        use_safetensors=True,
        trust_remote_code=False,
        dtype=torch.float32,
        output_loading_info=True,
    )
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise weights.error(
            f"It lacks {len(missing)} weights, such as {missing[0]}, which would be random.",
            "Copy the encoder's folder again.",
        )
    return Embedder(encoder)
