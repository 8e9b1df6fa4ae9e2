"""Reading a file of outlines, in whichever format its content shows."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import ParseError

import shapely
from defusedxml import ElementTree
from shapely import Geometry

from slidetrial.errors import InputError, Problem
from slidetrial.slides.formats.tiff import TIFF_SIGNATURES
from slidetrial.slides.heat_maps import qupath_origin
from slidetrial.slides.outlines.asap import read_asap
from slidetrial.slides.outlines.histomics import is_histomics, read_histomics
from slidetrial.slides.outlines.imagescope import read_imagescope
from slidetrial.slides.outlines.painted import read_painted
from slidetrial.slides.outlines.qupath import MAX_DEPTH, read_qupath
from slidetrial.slides.outlines.shapes import Named, merged
from slidetrial.slides.slide import Slide

MAX_BYTES = 64 * 2**20
IMAGE_SIGNATURES = (b"\x89PNG", b"\xff\xd8", b"BM", *TIFF_SIGNATURES)
XML_READERS = {"ASAP_Annotations": read_asap, "Annotations": read_imagescope}
EXPORT = "Export the outlines as QuPath GeoJSON, ASAP or ImageScope XML, HistomicsUI JSON or a mask image."
ANNOTATIONS_ONLY = "Export the annotations alone, without cells or other detections."


def read_outlines(path: Path, slide: Slide) -> dict[str, Geometry]:
    """The valid area under each name in the file ("" for none), in the slide's level-0 pixels.

    Dots, rulers and open lines have no area and are left out. A file of nothing else is refused, since it
    would pass for a slide without a lesion.
    """
    if not path.is_file():
        raise _refusal(path, "There is no such file.", "Correct the path in the `outlines` column.")
    areas = defaultdict(list)
    try:
        for name, area in _read(path, slide):
            areas[name.strip()].append(area)
    except RecursionError:
        raise _refusal(path, f"It is nested more than {MAX_DEPTH} deep.", ANNOTATIONS_ONLY) from None
    except KeyError as error:
        raise _refusal(path, f"It cannot be read as outlines: {error} is missing.", EXPORT) from error
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, ParseError) as error:
        raise _refusal(path, f"It cannot be read as outlines: {error}.", EXPORT) from error
    outlines = {name: area for name, parts in areas.items() if not (area := merged(parts)).is_empty}
    if areas and not outlines:
        raise _refusal(path, "It holds only dots and lines, which have no area.", "Draw closed outlines.")
    return outlines


def _read(path: Path, slide: Slide) -> Iterable[Named]:
    with path.open("rb") as stream:
        start = stream.read(256)
    if start.startswith(IMAGE_SIGNATURES):
        return read_painted(path, slide)
    if path.stat().st_size > MAX_BYTES:
        raise _refusal(path, f"It is larger than {MAX_BYTES >> 20} MB.", ANNOTATIONS_ONLY)
    if start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<"):
        root = ElementTree.parse(path).getroot()
        if root.tag not in XML_READERS:
            raise ValueError(f"<{root.tag}> starts neither ASAP's XML nor ImageScope's")
        return XML_READERS[root.tag](root)
    document = json.loads(path.read_bytes())
    if is_histomics(document):
        drawn, origin = list(read_histomics(document)), slide.header.bounds
    else:
        drawn, origin = read_qupath(document), qupath_origin(slide)
    return [(name, shapely.transform(area, lambda points: points + origin)) for name, area in drawn]


def _refusal(path: Path, fault: str, remedy: str) -> InputError:
    return InputError(Problem(str(path), fault, remedy))
