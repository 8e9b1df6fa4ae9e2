"""The fast path: Aperio SVS, OME-TIFF and generic TIFF, whose stored tiles are decoded directly."""

import logging
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import ceil, prod
from pathlib import Path

import cv2
import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG, TiffPage

from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.formats.jpeg import decode_tile
from slidetrial.slides.formats.source import (
    MAX_CHUNK_PX,
    NOT_RGB,
    WHITE,
    CorruptChunk,
    Header,
    Level,
    Pixels,
    on_background,
    too_large,
)
from slidetrial.slides.formats.tiff_layout import pyramid, stated_mpp

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MAX_STRIP_WIDTH_PX = 32768

# A damaged file gets a reason of ours, which names it.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


class NeedsOpenSlide(Exception):
    """An Aperio variant that OpenSlide renders properly and a TIFF decoder does not."""


class TiffSource:
    def __init__(self, path: Path) -> None:
        with parsing():
            self._file = tifffile.TiffFile(path, is_ndpi=False, _multifile=False)  # Ignore the file's name.
        try:
            with parsing():
                self._levels = pyramid(self._file)
                self.header = _header(self._file, [pages[0] for pages in self._levels])
                for pages in self._levels:
                    for page in pages:
                        _check(path, self._file, page, len(pages))
        except BaseException:
            self.close()
            raise

    def chunk(self, level: int, column: int, row: int) -> Pixels | None:
        layout = self.header.levels[level]
        index = row * ceil(layout.width_px / layout.chunk_width_px) + column
        height = min(layout.chunk_height_px, layout.height_px - row * layout.chunk_height_px)
        width = min(layout.chunk_width_px, layout.width_px - column * layout.chunk_width_px)
        planes = []
        for page in self._levels[level]:
            count = len(page.dataoffsets)
            for segment in range(index, count, count // page.shaped[0]):
                if (plane := self._segment(page, segment, height, width)) is None:
                    return None
                planes.append(plane)
        pixels = planes[0] if len(planes) == 1 else np.asarray(cv2.merge(planes), np.uint8)
        return on_background(pixels, WHITE) if pixels.shape[2] == 4 else pixels

    def close(self) -> None:
        self._file.close()

    def _segment(self, page: TiffPage, index: int, height_px: int, width_px: int) -> Pixels | None:
        offset, size = page.dataoffsets[index], page.databytecounts[index]
        if not size:
            return None
        if offset + size > self._file.filehandle.size:
            raise CorruptChunk
        data = os.pread(self._file.filehandle.fileno(), size, offset)
        try:
            if page.compression == COMPRESSION.JPEG and page.shaped[-1] == 3:
                pixels = decode_tile(page, data, height_px, width_px)
            else:
                pixels = np.asarray(page.decode(data, index, jpegtables=page.jpegtables)[0])[0]
        except (ValueError, RuntimeError, IndexError) as error:
            raise CorruptChunk from error
        if pixels.shape[0] < height_px or pixels.shape[1] < width_px:
            raise CorruptChunk
        return pixels


@contextmanager
def parsing() -> Iterator[None]:
    """tifffile meets a damaged directory with whichever of these errors comes first."""
    try:
        yield
    except (
        ValueError,
        LookupError,
        TypeError,
        ArithmeticError,
        RuntimeError,
        SyntaxError,
        struct.error,
    ) as e:
        raise SlideDefect("corrupt slide: its TIFF directories cannot be read") from e


def _header(file: tifffile.TiffFile, pages: list[TiffPage]) -> Header:
    base = pages[0]
    levels = []
    for page in pages:
        width, height = page.imagewidth, page.imagelength
        downsample = (base.imagewidth / width + base.imagelength / height) / 2  # As OpenSlide defines it.
        strips = Level(width, height, downsample, width, min(page.rowsperstrip, height))
        tiles = replace(strips, chunk_width_px=page.tilewidth, chunk_height_px=page.tilelength)
        levels.append(tiles if page.is_tiled else strips)
    kind = "ome-tiff" if file.is_ome else "aperio" if file.is_svs else "tiff"
    return Header(kind, tuple(levels), stated_mpp(file, base), base.iccprofile)


def _check(path: Path, file: tifffile.TiffFile, page: TiffPage, pages_a_level: int) -> None:
    # OpenSlide converts Aperio's YCbCr JPEG 2000, and fills a level's empty tiles from the finer one.
    if file.is_svs and (page.compression == COMPRESSION.APERIO_JP2000_YCBC or 0 in page.databytecounts):
        raise NeedsOpenSlide
    jpeg = page.compression == COMPRESSION.JPEG and page.planarconfig == PLANARCONFIG.CONTIG
    colour = page.photometric == PHOTOMETRIC.RGB or (page.photometric == PHOTOMETRIC.YCBCR and jpeg)
    channels = page.samplesperpixel * pages_a_level
    if not (colour or pages_a_level == 3) or page.dtype != np.uint8 or channels not in (3, 4):
        raise SlideDefect(NOT_RGB)
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        raise SlideDefect(f"its TIFF compression ({page.compression}) is not supported")
    if not len(page.dataoffsets) == len(page.databytecounts) == prod(page.chunked):
        raise SlideDefect("corrupt slide: its list of tiles is incomplete")
    wide_strips = not page.is_tiled and page.imagewidth > MAX_STRIP_WIDTH_PX
    if wide_strips or prod(page.chunks) > MAX_CHUNK_PX * page.samplesperpixel:
        raise too_large(path)
