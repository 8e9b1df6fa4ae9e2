"""Where a network's weights and code lie. Light enough to be asked while the workflow is planned."""

import sys
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Literal

from slidetrial.errors import InputError, Problem
from slidetrial.files import digest, file_digest
from slidetrial.study.networks import FUNCTION

Format = Literal["onnx", "pt2", "function", "torchscript", "encoder"]

PICKLE_SUFFIXES = (".pt", ".pth", ".ckpt", ".bin", ".pkl")
CODE_AND_WEIGHT_SUFFIXES = (".py", ".safetensors", ".npy", ".npz", ".pt2", *PICKLE_SUFFIXES)
HOW_TO_EXPORT = (
    "Export it with `torch.export.save(torch.export.export(model.eval(), (tiles,)), 'model.pt2')`, "
    "or name a `module:function` that builds it."
)


@dataclass(frozen=True)
class Weights:
    """One network. `name` is as the user typed it. A function's `path` is the folder that it is called in."""

    name: str
    format: Format
    path: Path
    module: str = ""
    function: str = ""

    def error(self, message: str, remedy: str) -> InputError:
        return InputError(Problem(self.name, message, remedy))


def weights_named(typed: str, path: Path, folder: Path) -> Weights:
    """The file or function that `typed` names. `path` is where it lies if it is a file."""
    if call := FUNCTION.fullmatch(typed):
        return Weights(typed, "function", folder, call["module"], call["function"])
    if not path.is_file():
        raise InputError(
            Problem(typed, "There is no such network.", "Paths start at the study file's folder.")
        )
    match path.suffix.lower():
        case ".onnx":
            return Weights(typed, "onnx", path)
        case ".pt2":
            return Weights(typed, "pt2", path)
        case suffix if suffix in PICKLE_SUFFIXES:
            raise InputError(Problem(typed, "This is a pickle, and loading one can run code.", HOW_TO_EXPORT))
    raise InputError(Problem(typed, "This is neither a .pt2 nor an .onnx file.", HOW_TO_EXPORT))


def module_home(weights: Weights) -> Path | None:
    """The file of a function's module, or the folder of its top package, found without running it."""
    if weights.module.endswith(".py"):
        return weights.path / weights.module
    found = PathFinder.find_spec(weights.module.partition(".")[0], [str(weights.path), *sys.path])
    if found is None:
        return None
    return Path(next(iter(found.submodule_search_locations or [str(found.origin)])))


def members(weights: Weights) -> list[Path]:
    """The files whose change may change the network. For a function, those that lie with its module."""
    match weights.format:
        case "onnx":
            return [weights.path, *_external_data(weights)]
        case "encoder":
            return sorted(path for path in weights.path.iterdir() if path.suffix in (".json", ".safetensors"))
        case "function":
            home = module_home(weights)
            near = [] if home is None else home.rglob("*") if home.is_dir() else home.parent.glob("*")
            return sorted(path for path in near if path.suffix in CODE_AND_WEIGHT_SUFFIXES)
    return [weights.path]


def content_hash(weights: Weights) -> str:
    """A hash of the network's files, whatever their paths and dates."""
    return digest([file_digest(path) for path in members(weights)])


def _external_data(weights: Weights) -> list[Path]:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        graph = onnx.load(weights.path, format="protobuf", load_external_data=False).graph
    except DecodeError:
        raise weights.error("This is not an ONNX model.", "Export or copy it again.") from None
    tensors = [*graph.initializer, *(attribute.t for node in graph.node for attribute in node.attribute)]
    names = sorted({entry.value for t in tensors for entry in t.external_data if entry.key == "location"})
    if missing := [name for name in names if not (weights.path.parent / name).is_file()]:
        raise weights.error(
            f"Its weights are in '{missing[0]}', which is missing.", "Put that file beside it."
        )
    return [weights.path.parent / name for name in names]
