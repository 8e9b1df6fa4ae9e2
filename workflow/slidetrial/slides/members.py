"""The files that make up a slide, and digests of them. No image library is imported."""

import configparser
from pathlib import Path

from slidetrial.errors import InputError, Problem
from slidetrial.files import digest, file_digest

SINGLE_FILE = {".svs", ".tif", ".tiff", ".ndpi", ".scn", ".bif", ".svslide", ".czi", ".png", ".jpg", ".jpeg"}


def require_file(path: Path) -> None:
    if not path.is_file():
        remedy = "Correct the path. For MIRAX name the .mrxs file; for DICOM, any one file of the series."
        raise InputError(Problem(str(path), "There is no such file.", remedy))


def member_files(path: Path) -> list[Path]:
    """`path`, then the other files that hold its pixels.

    MIRAX keeps them in a folder of the same name, and Hamamatsu's VMS and VMU list them. For DICOM they
    are the other DICOM files in the folder. Only a VMS index or a DICOM signature is ever read.
    """
    require_file(path)
    suffix = path.suffix.lower()
    if suffix == ".mrxs":
        folder = path.with_suffix("")
        require_file(folder / "Slidedat.ini")
        others = [file for file in folder.iterdir() if file.suffix.lower() in (".dat", ".ini")]
    elif suffix in (".vms", ".vmu"):
        others = _listed_in(path)
    elif _is_dicom(path):
        others = [file for file in path.parent.iterdir() if file != path and _is_dicom(file)]
    else:
        others = []
    return [path, *sorted(others)]


def stamp(path: Path) -> str:
    """A digest of the members' sizes and dates: cheap, and changed by a replacement of any date."""
    return digest([(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, member_files(path))])


def fingerprint(path: Path) -> str:
    """A hash of every byte of every member. Moving or renaming the slide does not change it."""
    named, *others = map(file_digest, member_files(path))
    return digest(named, sorted(others))


def _is_dicom(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".dcm":
        return True
    if suffix in SINGLE_FILE or not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(132)[128:] == b"DICM"


def _listed_in(index: Path) -> list[Path]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(index.read_text(encoding="latin-1"))
    except configparser.Error:
        return []  # Opening the slide reports the defect.
    keys = ("imagefile", "mapfile", "optimisationfile")
    names = {name for section in parser.values() for key, name in section.items() if key.startswith(keys)}
    files = [index.parent / name for name in names]
    for file in files:
        require_file(file)
    return files
