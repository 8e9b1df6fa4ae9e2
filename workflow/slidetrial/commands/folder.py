"""A study folder that a command fills. Nothing of the user's is ever overwritten."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from slidetrial.errors import InputError, Problem
from slidetrial.files import write_text

STUDY_FILE = "study.yaml"


def fill_once(folder: Path, protocol: str, fill: Callable[[Path], object]) -> Path:
    """Write the data and the protocol, unless this study is there already. Returns the study file.

    The data are written aside and moved in whole, so an interrupted command can simply be repeated.
    """
    study = folder / STUDY_FILE
    heading = protocol.partition("\n")[0].encode()
    if study.is_file() and study.read_bytes().startswith(heading):
        return study
    aside = ".unfinished-"
    if folder.is_file() or any(not entry.name.startswith(aside) for entry in folder.glob("*")):
        raise InputError(Problem(str(folder), "It holds other files.", "Name a new or empty folder."))
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=aside, dir=folder) as temporary:
        fill(Path(temporary))
        for entry in Path(temporary).iterdir():
            entry.rename(folder / entry.name)
    write_text(study, protocol)
    return study
