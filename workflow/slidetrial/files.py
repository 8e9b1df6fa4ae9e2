"""Writing results whole or not at all, and naming content by its hash."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

# What a spreadsheet would run as a formula: a leading = + - @, unless the cell is a plain number.
FORMULA = r"^(?![+-]?\d+(?:\.\d+)?$)(?=[=+\-@\t\r])"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary name with the same suffix, and rename it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_parquet(path: Path, table: "pd.DataFrame") -> None:
    with replacing(path) as temporary:
        table.to_parquet(temporary, index=False)


def write_csv(path: Path, table: "pd.DataFrame") -> None:
    """Write a table for people. Text that a spreadsheet would run gets a leading apostrophe."""
    safe = table.copy()
    for column in safe.select_dtypes(include=["object", "str"]):
        safe[column] = safe[column].replace(FORMULA, "'", regex=True)
    safe.columns = safe.columns.astype(object).str.replace(FORMULA, "'", regex=True)
    with replacing(path) as temporary:
        safe.to_csv(temporary, index=False, lineterminator="\n")


def digest(*parts: object) -> str:
    """The SHA-256 of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def file_name(text: str) -> str:
    """Users' text never becomes a path. What is not plain is replaced, and then a hash keeps names apart."""
    plain = re.sub(r"[^a-z0-9_]+", "-", text.lower())[:80].strip("-")
    return plain if plain == text != "" else f"{plain}-{digest(text)[:8]}".lstrip("-")


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
