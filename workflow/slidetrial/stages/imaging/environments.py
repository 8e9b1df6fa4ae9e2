"""What else decides the scores under a condition: a second software environment, and a user's own code.

Snakemake watches neither, so each is named here by a digest.
"""

import json
import subprocess
from pathlib import Path

from slidetrial.errors import InputError, Problem
from slidetrial.files import digest
from slidetrial.models.weights import content_hash, weights_named
from slidetrial.study.protocol import Study

LIST_PACKAGES = (
    "import importlib.metadata as m, json, sys;"
    "print(json.dumps({'python': sys.version} | {d.name: d.version for d in m.distributions()}))"
)


def python_of(study: Study, name: str) -> Path:
    """Not resolved: a virtual environment's `python` is a link to another, and is known by where it lies."""
    path = study.locate(study.reproducibility.environments[name]).absolute()
    return path / "bin" / "python" if path.is_dir() else path


def run_python(python: Path, typed: str, *arguments: str) -> str:
    """What it prints. A failure is bad input, with the last line of its error."""
    remedy = "Name the folder or the `python` of an environment that has the packages of envs/imaging.yaml."
    try:
        done = subprocess.run([python, "-I", *arguments], capture_output=True, text=True, check=False)
    except OSError as error:
        raise InputError(
            Problem(typed, f"This environment's Python cannot be started: {error}", remedy)
        ) from None
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise InputError(Problem(typed, f"This environment cannot score slides: {cause}", remedy))
    return done.stdout


def packages_in(study: Study, name: str) -> dict[str, str]:
    typed = study.reproducibility.environments[name]
    return dict(json.loads(run_python(python_of(study, name), typed, "-c", LIST_PACKAGES)))


def custom_digest(study: Study, name: str) -> str:
    """A perturbation's settings, but for its levels, and the code that lies with its file."""
    own = study.robustness.custom[name]
    code = content_hash(weights_named(own.function, Path(), study.path.parent))
    return digest(own.model_dump(exclude={"levels", "unit"}), code)


def outside_digest(study: Study) -> str:
    packages = [packages_in(study, name) for name in study.reproducibility.environments]
    return digest(packages, [custom_digest(study, name) for name in study.robustness.custom])
