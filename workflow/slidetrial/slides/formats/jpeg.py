"""Decoding the JPEG tiles of a TIFF page, and noticing damage that the decoder passes over in silence.

libjpeg only warns of damage, and the Python libraries around it drop its warnings.
"""

import re

import imagecodecs
from tifffile import PHOTOMETRIC, TiffPage

from slidetrial.slides.formats.source import CorruptChunk, Pixels

START_OF_SCAN, END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"
ZEROED = bytes(128)
# A Huffman table in which zero bits mean "end of block", so that a flat area is a run of zeros.
ZEROS_ARE_FLAT = re.compile(rb"\xff\xc4..\x10.{16}\x00", re.DOTALL)
FILLER_GREY = 128


def decode_tile(page: TiffPage, data: bytes, height_px: int, width_px: int) -> Pixels:
    """`height_px` by `width_px` of the tile lie in the image. Raises `CorruptChunk` or libjpeg's error."""
    scan, end = data.find(START_OF_SCAN), data.rfind(END_OF_IMAGE)
    if not 0 <= scan < end:
        raise CorruptChunk
    if data.find(ZEROED, scan, end) >= 0 and not ZEROS_ARE_FLAT.search(
        (page.jpegtables or b"") + data[:scan]
    ):
        raise CorruptChunk
    # Aperio stores RGB in its JPEG tiles and says so only in the TIFF tags.
    stored = "RGB" if page.photometric == PHOTOMETRIC.RGB and not page.is_jfif else None
    pixels = imagecodecs.jpeg8_decode(data, tables=page.jpegtables, colorspace=stored, outcolorspace="RGB")
    # Once the data runs out, libjpeg fills the rest with one grey.
    last = pixels[:height_px, :width_px][-4:, -8:]
    if last.item(-1) == FILLER_GREY and (last == FILLER_GREY).all() and (pixels[0] != FILLER_GREY).any():
        raise CorruptChunk
    return pixels
