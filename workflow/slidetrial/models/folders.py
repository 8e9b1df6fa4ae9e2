"""Model folders, which state their own settings: slidetrial's, WSInfer's and Hugging Face's."""

import json
from pathlib import Path
from typing import Any

from slidetrial.errors import InputError, Problem
from slidetrial.models.weights import Weights

OWN_FORMAT = 1
OWN_SETTINGS = "model.json"
OWN_NETWORK = "tiles.onnx"
OWN_ENCODER = "encoder"
OWN_HEAD = "head.onnx"
OWN_REGIONS = "regions.json"
WSINFER_WEIGHTS = "torchscript_model.pt"
IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}

Stated = dict[str, Any]


def read_folder(name: str, folder: Path) -> tuple[Weights, Stated]:
    """The folder's tile network, and what the folder states, as keys of `study.networks.Network`."""
    try:
        weights, stated = _by_content(name, folder)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        problem = Problem(name, f"Its settings cannot be read ({error!r}).", "Copy the model's folder again.")
        raise InputError(problem) from None
    if not weights.path.exists():
        raise weights.error(f"The folder lacks {weights.path.name}.", "Copy the model's whole folder.")
    return weights, stated


def _by_content(name: str, folder: Path) -> tuple[Weights, Stated]:
    if (folder / OWN_SETTINGS).is_file():
        stated = json.loads((folder / OWN_SETTINGS).read_bytes())
        if stated.pop("format") != OWN_FORMAT:
            raise InputError(Problem(name, "A later slidetrial saved this model.", "Upgrade slidetrial."))
        if stated["output"] == "embedding":
            return Weights(name, "encoder", folder / OWN_ENCODER), stated
        return Weights(name, "onnx", folder / OWN_NETWORK), stated
    config = json.loads((folder / "config.json").read_bytes()) if (folder / "config.json").is_file() else {}
    if "patch_size_pixels" in config:
        weights = Weights(name, "torchscript", folder / WSINFER_WEIGHTS)
        return weights, _wsinfer(weights, config)
    if "model_type" in config:
        return Weights(name, "encoder", folder), encoder_settings(folder)
    raise InputError(
        Problem(
            name,
            "This folder is not a model's.",
            f"It needs slidetrial's {OWN_SETTINGS}, or the config.json of WSInfer or of Transformers.",
        )
    )


def _wsinfer(weights: Weights, config: Stated) -> Stated:
    stated = {
        "tile_px": config["patch_size_pixels"],
        "mpp": config["spacing_um_px"],
        "classes": config["class_names"],
        "output": "logits",
    }
    steps = [(step["name"], step.get("arguments", {})) for step in config["transform"]]
    match steps:
        case [("Resize", {"size": int(side), **others}), *steps] if not others:
            stated["resize_px"] = side
        case [("Resize", {"size": [side, width], **others}), *steps] if side == width and not others:
            stated["resize_px"] = side
    match steps:
        case [("ToTensor", _)]:
            return stated
        case [("ToTensor", _), ("Normalize", {"mean": mean, "std": std})]:
            return stated | {"normalize": {"mean": mean, "std": std}}
    raise weights.error(
        "Its transform is not Resize (to a square, optional), ToTensor, Normalize (optional).",
        "Name a `module:function` that applies the transform itself.",
    )


def encoder_settings(folder: Path) -> Stated:
    """An encoder's colour scaling. One that states none is taken to use ImageNet's, as most do."""
    file = folder / "preprocessor_config.json"
    config = json.loads(file.read_bytes()) if file.is_file() else {}
    if not config.get("do_normalize", True):
        return {"output": "embedding"}
    normalize = {key: config.get(f"image_{key}", default) for key, default in IMAGENET.items()}
    return {"output": "embedding", "normalize": normalize}
