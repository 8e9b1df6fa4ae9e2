"""Which pages of a TIFF file are the scan, and the pixel size that the file states."""

import re

from defusedxml import ElementTree
from tifffile import RESUNIT, TiffFile, TiffPage, TiffPages

from slidetrial.slides.defects import SlideDefect

UM_PER_TIFF_UNIT = {
    RESUNIT.INCH: 25400,
    RESUNIT.CENTIMETER: 1e4,
    RESUNIT.MILLIMETER: 1e3,
    RESUNIT.MICROMETER: 1,
}
UM_PER_OME_UNIT = {"µm": 1, "μm": 1, "um": 1, "nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6}
OME_LAYOUTS = {("YX", 1), ("YXS", 1), ("SYX", 1), ("CYX", 3)}
"""The axes of a single picture, and its number of pages."""
NOT_A_SCAN = re.compile("label|macro|thumbnail|overview|preview", re.IGNORECASE)


def pyramid(file: TiffFile) -> list[tuple[TiffPage, ...]]:
    """The scan's levels, finest first, without labels, macro images and thumbnails.

    A level is one page, or in an OME-TIFF perhaps a page each for red, green and blue.
    """
    bases = _ome_scan(file)[1] if file.is_ome else [file.pages.first]
    return list(zip(*(_levels(file, base) for base in bases), strict=True))


def _levels(file: TiffFile, base: TiffPage) -> list[TiffPage]:
    reduced = TiffPages(base) if base.subifds else [] if file.is_ome else file.pages[1:]
    pages = [base]
    for page in sorted((page.aspage() for page in reduced), key=lambda page: -page.imagewidth):
        if page.shape == base.shape and not file.is_svs:
            raise SlideDefect("holds several planes or channels; export one RGB image a file")
        # Rounding down at each halving leaves a level up to a pixel short on either side.
        skew = abs(page.imagewidth * base.imagelength - page.imagelength * base.imagewidth)
        in_proportion = skew <= 2 * (base.imagewidth + base.imagelength)
        alike = page.is_tiled and page.samplesperpixel == base.samplesperpixel
        if alike and in_proportion and page.imagewidth < pages[-1].imagewidth:
            pages.append(page)
    return pages


def stated_mpp(file: TiffFile, base: TiffPage) -> tuple[float, float] | None:
    """Microns per pixel in x and y: from the OME or Aperio description, or else the resolution tags."""
    if file.is_ome:
        said = ElementTree.fromstring(file.ome_metadata).findall("{*}Image/{*}Pixels")[_ome_scan(file)[0]]
        x, y = (
            float(said.get(f"PhysicalSize{axis}", 0))
            * UM_PER_OME_UNIT.get(said.get(f"PhysicalSize{axis}Unit", "µm"), 0)
            for axis in "XY"
        )
        if x and y:
            return x, y
    if file.is_svs and (found := re.search(r"\|\s*MPP\s*=\s*(\d*[.,]?\d+)", base.description)):
        mpp = float(found[1].replace(",", "."))
        return mpp, mpp
    unit_um = UM_PER_TIFF_UNIT.get(RESUNIT(base.resolutionunit))
    if unit_um and "XResolution" in base.tags and all(base.resolution):
        return unit_um / base.resolution[0], unit_um / base.resolution[1]
    return None


def _ome_scan(file: TiffFile) -> tuple[int, list[TiffPage]]:
    """The scan's place among the OME images, and its pages. Scoring one of several would hide the rest."""
    scans = list(enumerate(file.series))
    if len(scans) > 1:
        scans = [(index, series) for index, series in scans if not NOT_A_SCAN.search(series.name)]
    if len(scans) != 1 or (scans[0][1].axes, len(scans[0][1])) not in OME_LAYOUTS:
        raise SlideDefect("holds several scenes, planes or channels; export one RGB image a file")
    index, series = scans[0]
    pages = [page.aspage() for page in series if page is not None]
    if len(pages) != len(series):
        raise SlideDefect("its channels are spread over several files; export one RGB image a file")
    return index, pages
