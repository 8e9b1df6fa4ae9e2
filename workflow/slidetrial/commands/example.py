"""`slidetrial example`."""

import tempfile
from pathlib import Path

from slidetrial import bundle
from slidetrial.commands.folder import fill_once
from slidetrial.errors import InputError, Problem, choices
from slidetrial.examples.catalogue import EXAMPLES
from slidetrial.examples.upstream import fetch


def write_example(name: str, folder: Path, data: Path | None = None) -> Path:
    if name not in EXAMPLES:
        raise InputError(Problem("The command", f"'{name}' is not an example.", choices(name, EXAMPLES)))
    example = EXAMPLES[name]

    def fill(target: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            upstream = data or fetch(example.upstream, Path(scratch))
            if not (upstream / example.table).is_file():
                remedy = f"Give the top folder of a copy of {example.upstream.url}."
                raise InputError(Problem(str(upstream), f"It has no {example.table}.", remedy))
            example.prepare(upstream / example.table, target)

    return fill_once(folder, (bundle.EXAMPLES / f"{name}.yaml").read_text(encoding="utf-8"), fill)
