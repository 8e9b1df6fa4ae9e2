"""From a study file to a checked protocol, or to a list of everything wrong with it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from slidetrial.errors import InputError, Problem, choices
from slidetrial.study.cross_references import broken_references
from slidetrial.study.protocol import Study
from slidetrial.study.yaml_text import Document, Place, read_yaml


def load_study(path: Path | str) -> Study:
    """Read and check a study file. Raises InputError."""
    path = Path(path)
    path = path / "study.yaml" if path.is_dir() else path
    document = read_yaml(path)
    values = document.values
    if not isinstance(values, dict):
        raise InputError(Problem(document.file, "This is not a study file.", "It needs `task` and `slides`."))
    try:
        study = Study.model_validate({key: value for key, value in values.items() if value is not None})
    except ValidationError as error:
        raise InputError(*(_explain(document, dict(fault)) for fault in error.errors())) from None
    study._path = path
    if problems := [_at(document, place, text) for place, text in broken_references(study)]:
        raise InputError(*problems)
    return study


def _at(document: Document, place: Place, text: str) -> Problem:
    where = ".".join(str(part + 1 if isinstance(part, int) else part) for part in place)
    return Problem(document.file, f"In `{where}`:" if where else "At the top:", text, document.line(place))


def _explain(document: Document, fault: dict[str, Any]) -> Problem:
    place = tuple(part for part in fault["loc"] if not str(part).startswith("<"))
    if fault["type"] == "extra_forbidden":
        text = f"Unknown key. {choices(str(place[-1]), _keys_beside(fault['loc']))}"
    elif fault["type"] == "missing":
        text = "This is required. Add it."
    elif fault["type"] == "value_error":
        text = str(fault["ctx"]["error"])
    else:
        found = f", not '{fault['input']}'" if isinstance(fault["input"], str) else ""
        text = f"{fault['msg']}{found}."
    return _at(document, place, text)


def parts_of(annotation: object) -> Iterator[type[BaseModel]]:
    """The parts of the protocol that a field's type names."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from parts_of(inner)


def _keys_beside(place: Place) -> list[str]:
    """The keys that are allowed where an unknown one stands."""
    parts: list[type[BaseModel]] = [Study]
    for step in place[:-1]:
        fields = [f for part in parts for name, f in part.model_fields.items() if step == (f.alias or name)]
        inner = [found for field in fields for found in parts_of(field.annotation)]
        parts = inner or [part for part in parts if str(step).strip("<>") in part.model_fields] or parts
    return list(dict.fromkeys(f.alias or name for part in parts for name, f in part.model_fields.items()))
