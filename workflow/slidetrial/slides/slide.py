"""Opening a slide: the reader that suits its content, and a pixel size that can be believed."""

import io
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import openslide
from PIL import Image, ImageCms

from slidetrial.errors import InputError, Problem
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.formats.plain import PlainSource
from slidetrial.slides.formats.source import Header, Pixels, Source
from slidetrial.slides.formats.tiff import TIFF_SIGNATURES, NeedsOpenSlide, TiffSource
from slidetrial.slides.formats.vendor import VendorSource
from slidetrial.slides.members import member_files
from slidetrial.slides.mosaic import Mosaic

# From a 100x oil objective with a fine camera to a 1x objective. Print resolutions start at 10.6 (2400 dpi).
MPP_RANGE = (0.05, 10.0)
# Pixel sizes this close count as equal: a 20x scan at 0.499 serves a model made for 0.5 as it is.
MPP_TOLERANCE = 0.02
MPP_REMEDY = (
    "Give its microns per pixel in the `mpp` column of the slides table (about 0.25 at 40x, 0.5 at 20x)."
)


@dataclass(frozen=True)
class Slide:
    """An open slide or plain image. It belongs to one thread of the process that opened it."""

    source: Source
    mpp: float

    @property
    def header(self) -> Header:
        return self.source.header

    @property
    def width_px(self) -> int:
        return self.header.levels[0].width_px

    @property
    def height_px(self) -> int:
        return self.header.levels[0].height_px

    def level_for(self, downsample: float) -> int:
        """The coarsest level that is fine enough. A level at 4.0003 serves a request for 4."""
        limit = downsample * (1 + MPP_TOLERANCE)
        return max((i for i, level in enumerate(self.header.levels) if level.downsample <= limit), default=0)

    def mosaic(self, level: int, icc: bool = False) -> Mosaic:
        """One level's pixels. With `icc` they go from the file's colour profile, if it has one, to sRGB."""
        profile = self.header.icc_profile
        convert = _to_srgb(profile) if icc and profile else None

        def decode(column: int, row: int) -> Pixels | None:
            chunk = self.source.chunk(level, column, row)
            return convert(chunk) if convert and chunk is not None else chunk

        return Mosaic(self.header.levels[level], decode, self.header.background)


@contextmanager
def open_slide(path: Path, mpp: float | None = None) -> Iterator[Slide]:
    """Open a whole slide or a plain image, by its content. `mpp` overrides the file's pixel size.

    Raises `InputError` for a missing file or a missing or impossible pixel size, and `SlideDefect` for
    content that cannot be scored. I/O and memory errors pass through.
    """
    member_files(path)  # A missing member is bad input, not a defect.
    with closing(_source(path)) as source:
        yield Slide(source, _believable_mpp(path, source.header.mpp if mpp is None else (mpp, mpp)))


def _source(path: Path) -> Source:
    with path.open("rb") as stream:
        signature = stream.read(4)
    if signature == b"\x89PNG":  # Spares a folder of small crops OpenSlide's round of guesses.
        return PlainSource(path)
    vendor = openslide.OpenSlide.detect_format(path)
    if signature in TIFF_SIGNATURES and vendor in (None, "aperio", "generic-tiff"):
        try:
            return TiffSource(path)
        except NeedsOpenSlide:
            return VendorSource(path)
    return VendorSource(path) if vendor else PlainSource(path)


def _believable_mpp(path: Path, mpp: tuple[float, float] | None) -> float:
    low, high = MPP_RANGE
    if mpp is None:
        fault = "The file states no pixel size."
    elif not all(low <= size <= high for size in mpp):
        fault = f"No microscope gives a pixel size of {mpp[0]:.4g} µm (expected {low:g} to {high:g})."
    elif max(mpp) / min(mpp) > 1 + MPP_TOLERANCE:
        fault = f"The file states pixels that are not square: {mpp[0]:.4g} by {mpp[1]:.4g} µm."
    else:
        return sum(mpp) / 2
    raise InputError(Problem(str(path), fault, MPP_REMEDY))


def _to_srgb(profile: bytes) -> Callable[[Pixels], Pixels]:
    try:
        own = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        intent = ImageCms.Intent(ImageCms.getDefaultIntent(own))
        transform = ImageCms.buildTransform(own, ImageCms.createProfile("sRGB"), "RGB", "RGB", intent)
    except (OSError, ImageCms.PyCMSError) as error:
        raise SlideDefect("its ICC colour profile cannot be applied") from error
    return lambda pixels: np.asarray(transform.apply(Image.fromarray(pixels)))
