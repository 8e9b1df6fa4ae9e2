"""Every format that OpenSlide reads."""

from pathlib import Path

import numpy as np
import openslide

from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.formats.source import CorruptChunk, Header, Level, Pixels, on_background
from slidetrial.slides.members import fingerprint

# OpenSlide interpolates where a region starts between a level's pixels. Asking only for these fixed
# squares makes a pixel's value independent of the tile that it is read for.
CHUNK_PX = 512


class VendorSource:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._disk_checked = False
        try:
            self._handle = openslide.OpenSlide(path)
        except openslide.OpenSlideError as error:
            self._check_disk()
            raise SlideDefect("corrupt slide: OpenSlide knows the format and cannot open it") from error
        self.header = _header(self._handle)

    def chunk(self, level: int, column: int, row: int) -> Pixels:
        downsample = self.header.levels[level].downsample
        corner = round(column * CHUNK_PX * downsample), round(row * CHUNK_PX * downsample)
        for _attempt in range(2):
            try:
                region = self._handle.read_region(corner, level, (CHUNK_PX, CHUNK_PX))
                return on_background(np.asarray(region), self.header.background)
            except openslide.OpenSlideError:
                self._check_disk()
                self._handle.close()  # After one error a handle refuses every read.
                self._handle = openslide.OpenSlide(self._path)
        raise CorruptChunk

    def close(self) -> None:
        self._handle.close()

    def _check_disk(self) -> None:
        """OpenSlide reports a failing disk as it does bad content. Reading every byte tells them apart."""
        if not self._disk_checked:
            fingerprint(self._path)
            self._disk_checked = True


def _header(handle: openslide.OpenSlide) -> Header:
    said = handle.properties
    mpp_x, mpp_y = said.get("openslide.mpp-x"), said.get("openslide.mpp-y")
    red, green, blue = bytes.fromhex(said.get("openslide.background-color", "FFFFFF"))
    sizes = zip(handle.level_dimensions, handle.level_downsamples, strict=True)
    return Header(
        format=said["openslide.vendor"],
        levels=tuple(Level(*size, downsample, CHUNK_PX, CHUNK_PX) for size, downsample in sizes),
        mpp=(float(mpp_x), float(mpp_y)) if mpp_x and mpp_y else None,
        icc_profile=handle.color_profile.tobytes() if handle.color_profile else None,
        bounds=(int(said.get("openslide.bounds-x", 0)), int(said.get("openslide.bounds-y", 0))),
        background=(red, green, blue),
    )
