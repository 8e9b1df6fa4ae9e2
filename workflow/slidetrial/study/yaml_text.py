"""YAML read as text, with the line of every key.

A general YAML loader turns `no` into False and `010` into 8. Here every scalar stays text until the
protocol says what type it has.
"""

from dataclasses import dataclass, field
from pathlib import Path

import yaml

from slidetrial.errors import InputError, Problem

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000
NULLS = ("", "~", "null")

Place = tuple[str | int, ...]


@dataclass
class Document:
    """The values of a YAML file and the line on which each stands."""

    file: str
    values: object = None
    lines: dict[Place, int] = field(default_factory=dict)
    count: int = 0

    def line(self, place: Place) -> int | None:
        """The line of a key, or of the nearest key above it that the file has."""
        return next(
            (self.lines[place[:n]] for n in range(len(place), 0, -1) if place[:n] in self.lines), None
        )

    def convert(self, node: yaml.Node, place: Place) -> object:
        self.count += 1
        if len(place) > MAX_DEPTH or self.count > MAX_VALUES:
            raise _too_large(self.file)
        if isinstance(node, yaml.ScalarNode):
            return None if not node.style and node.value in NULLS else node.value
        if isinstance(node, yaml.SequenceNode):
            self.lines |= {(*place, n): item.start_mark.line + 1 for n, item in enumerate(node.value)}
            return [self.convert(item, (*place, n)) for n, item in enumerate(node.value)]
        merged: dict[str, object] = {}
        own: dict[str, object] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                remedy = "Put text with braces or brackets in quotes."
                raise InputError(Problem(self.file, "A key is not plain text.", remedy, line))
            if key.value in own:
                raise InputError(Problem(self.file, f"'{key.value}' is given twice.", "Keep one.", line))
            self.lines[(*place, key.value)] = line
            content = self.convert(value, (*place, key.value))
            if key.value == "<<" and isinstance(content, dict):
                merged |= content
            else:
                own[key.value] = content
        return merged | own


def _too_large(file: str) -> InputError:
    limits = f"{MAX_BYTES:,} bytes, {MAX_VALUES:,} values and {MAX_DEPTH} levels"
    return InputError(Problem(file, "It is too large for a study file.", f"The limits are {limits}."))


def read_yaml(path: Path) -> Document:
    document = Document(str(path))
    if not path.is_file():
        raise InputError(Problem(document.file, "There is no such file.", "Give the path of a study file."))
    if path.stat().st_size > MAX_BYTES:
        raise _too_large(document.file)
    try:
        root = yaml.compose(path.read_bytes(), Loader=yaml.BaseLoader)
    except RecursionError:
        raise _too_large(document.file) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        remedy = "Indent with spaces, and put text that holds a colon or a brace in quotes."
        raise InputError(Problem(document.file, f"Not YAML: {error.problem}.", remedy, line)) from None
    except yaml.YAMLError:
        raise InputError(Problem(document.file, "It is not UTF-8 text.", "Save it as UTF-8.")) from None
    document.values = document.convert(root, ()) if root else {}
    return document
