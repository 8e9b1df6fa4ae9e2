"""Mask images that users bring: of their tissue, or of their outlines."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from slidetrial.errors import InputError, Problem
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.formats.plain import load_image
from slidetrial.slides.formats.source import MAX_CHUNK_PX
from slidetrial.slides.formats.tiff import TIFF_SIGNATURES, parsing
from slidetrial.slides.slide import Slide
from slidetrial.slides.tissue import Tissue

MAX_VALUES = 32
MAX_SKEW = 0.005
PREFERRED_PX = 16_000_000
WHITES = ("255", "65535", "#ffffff")
LOSSLESS = "Save it as a PNG or a TIFF, without JPEG compression or smoothing, with 0 for the background."


def own_tissue(path: Path, slide: Slide) -> Tissue:
    """The tissue that a user's mask shows: every pixel that is not black or transparent."""
    labels, names = read_mask(path, slide)
    if not names:
        raise SlideDefect("its own tissue mask is empty")
    return Tissue(labels != 0, slide.width_px * slide.height_px * (slide.mpp / 1000) ** 2)


def read_mask(path: Path, slide: Slide) -> tuple[NDArray[Any], dict[int, str]]:
    """A mask of the whole slide at any scale, and a name for each of its values but 0.

    The name is the number (or palette index), or a colour as in `#ff0000`; "" if white is the only one.
    """
    if not path.is_file():
        raise InputError(Problem(str(path), "There is no such file.", "Correct the path of the mask."))
    try:
        pixels = _decoded(path)
    except SlideDefect as defect:
        raise InputError(Problem(str(path), f"The mask cannot be read ({defect}).", LOSSLESS)) from defect
    _check_shape(path, pixels, slide)
    labels, pattern = _one_number_a_pixel(pixels)
    # A value first appears where a row starts or changes, which spares sorting every pixel.
    values = np.union1d(labels[:, 0], labels[:, 1:][labels[:, 1:] != labels[:, :-1]])
    if len(values) > MAX_VALUES or (values % 1).any():
        fault = f"A mask has up to {MAX_VALUES} whole values, and this image has {len(values):,} values."
        raise InputError(Problem(str(path), fault, LOSSLESS))
    names = {int(value): pattern.format(int(value)) for value in values if value}
    return labels, {
        value: "" if len(names) == 1 and name in WHITES else name for value, name in names.items()
    }


def _decoded(path: Path) -> NDArray[Any]:
    with path.open("rb") as stream:
        signature = stream.read(4)
    if signature not in TIFF_SIGNATURES:
        pixels = np.asarray(load_image(path, ("PNG", "BMP")))
    else:
        with parsing(), tifffile.TiffFile(path) as file:
            levels = [level.keyframe for level in file.series[0].levels]
            page = next((p for p in levels if p.imagewidth * p.imagelength <= PREFERRED_PX), levels[-1])
            if page.imagewidth * page.imagelength > MAX_CHUNK_PX:
                raise SlideDefect(f"it has over {MAX_CHUNK_PX >> 20} megapixels and no smaller level")
            pixels = np.moveaxis(page.asarray(), 0, -1) if page.axes[0] == "S" else page.asarray()
    return np.where(pixels, np.uint8(255), np.uint8(0)) if pixels.dtype == bool else pixels


def _one_number_a_pixel(pixels: NDArray[Any]) -> tuple[NDArray[Any], str]:
    if pixels.ndim == 2:
        return pixels, "{}"
    if pixels.shape[2] in (2, 4):
        pixels = pixels[..., :-1] * (pixels[..., -1:] > 0)
    if (pixels == pixels[..., :1]).all():
        return pixels[..., 0], "{}"
    red, green, blue = np.moveaxis(pixels, -1, 0)[:3]
    return red.astype(np.uint32) << 16 | green.astype(np.uint32) << 8 | blue, "#{:06x}"


def _check_shape(path: Path, pixels: NDArray[Any], slide: Slide) -> None:
    height, width = pixels.shape[:2]
    rounding = 1 / width + 1 / height
    if abs(width * slide.height_px / (height * slide.width_px) - 1) > rounding + MAX_SKEW:
        fault = f"The mask, {width} by {height} px, is not the shape of its slide, "
        remedy = "Give a mask of the whole slide, at any scale, neither cropped nor turned."
        raise InputError(Problem(str(path), f"{fault}{slide.width_px} by {slide.height_px} px.", remedy))
