"""Networks that a user's own Python function builds."""

import contextlib
import hashlib
import importlib
import sys
from dataclasses import replace
from pathlib import Path

import torch

from slidetrial import bundle
from slidetrial.files import digest, file_digest
from slidetrial.models.weights import Weights, module_home


def call_function(weights: Weights) -> torch.nn.Module:
    """Call the function in the study's folder, so that it finds its files by relative paths."""
    home = module_home(weights)
    if weights.module.endswith(".py"):
        assert home
        folder, name = home.parent, home.stem
    else:
        folder, name = weights.path, weights.module
    if (entry := str(folder.absolute())) not in sys.path:
        sys.path.insert(0, entry)
    expected = home.resolve() if home else None
    sys.dont_write_bytecode = True  # Python's cache would miss an edit that keeps a file's size and second.
    with contextlib.chdir(weights.path):
        module = importlib.import_module(name)
        if expected and not Path(str(module.__file__)).resolve().is_relative_to(expected):
            raise weights.error(f"Another module is already called '{name}'.", "Rename your file.")
        network = getattr(module, weights.function)()
    if not isinstance(network, torch.nn.Module):
        raise weights.error(f"It returns a {type(network).__name__}.", "It must return a torch.nn.Module.")
    return network


def built_hash(weights: Weights, network: torch.nn.Module) -> str:
    """A hash of what the function built: its tensors and its plain settings.

    A function can read its weights from anywhere, so its result is hashed rather than files.
    """
    tensors = hashlib.sha256()
    settings = []
    for name, part in network.named_modules():
        own = {key: value for key, value in vars(part).items() if not key.startswith("_")}
        own |= dict(part.named_parameters(recurse=False)) | dict(part.named_buffers(recurse=False))
        for key, value in own.items():
            if isinstance(value, torch.Tensor):
                tensors.update(value.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data)
                settings.append((name, key, str(value.shape)))
            elif _plain(value):
                settings.append((name, key, repr(value)))
    return digest(weights.function, tensors.hexdigest(), settings)


def _plain(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(_plain(item) for item in value)
    return isinstance(value, int | float | str)


def code_hashes(weights: Weights, network: torch.nn.Module) -> dict[str, str]:
    """The source files that may be behind a network that has just been built and run, with their hashes.

    They are the function's package, those of its layers other than PyTorch, and every imported module that
    was not installed, wherever it lies.
    """
    packages = {type(part).__module__.partition(".")[0] for part in network.modules()} - {"torch"}
    homes = [module_home(weights), *(module_home(replace(weights, module=name)) for name in packages)]
    files = {path for home in homes if home for path in (home.rglob("*.py") if home.is_dir() else [home])}
    ours = [Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix, bundle.PACKAGE)]
    imported = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    files |= {
        path
        for path in (Path(name).resolve() for name in imported if name and Path(name).is_absolute())
        if not any(map(path.is_relative_to, ours))
        and not {"site-packages", "dist-packages"} & set(path.parts)
    }
    return {str(path.resolve()): file_digest(path) for path in files if path.is_file()}
