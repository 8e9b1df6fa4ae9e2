"""Write the reference page and the JSON schema of the study file: `python docs/generate.py`."""

import inspect
import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

from slidetrial.study.load import parts_of
from slidetrial.study.protocol import Study

HEAD = """# The study file

Every key of `study.yaml`. An unknown key is an error. Values are read as text until their key says
otherwise, so `classes: [no, yes]` needs no quotes. This page and the [JSON schema](study.schema.json) are
made from the code by `python docs/generate.py`.
"""


def words(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [word for inner in get_args(annotation) for word in words(inner)]


def default(field):
    value = field.get_default(call_default_factory=True) if not field.is_required() else None
    if field.is_required():
        return "required"
    if isinstance(value, BaseModel) or value is None or value in ("", [], {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def page():
    lines, queue = [HEAD], [Study]
    for part in queue:
        lines += [
            f"## {part.__name__}\n",
            f"{inspect.getdoc(part)}\n",
            "| Key | Default | Meaning |",
            "|---|---|---|",
        ]
        for name, field in part.model_fields.items():
            inner = list(dict.fromkeys(parts_of(field.annotation)))
            queue += [found for found in inner if found not in queue]
            told = [field.description or ""]
            if options := words(field.annotation):
                told.append(f"One of {', '.join(f'`{word}`' for word in options)}.")
            if inner:
                told.append(f"See {', '.join(f'[{p.__name__}](#{p.__name__.lower()})' for p in inner)}.")
            meaning = " ".join(told).replace("|", r"\|")
            lines.append(f"| `{field.alias or name}` | {default(field)} | {meaning} |")
        lines.append("")
    return "\n".join(lines)


def files():
    schema = json.dumps(Study.model_json_schema(), indent=1, ensure_ascii=False)
    return {"study-file.md": page(), "study.schema.json": schema + "\n"}


if __name__ == "__main__":
    for name, text in files().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
