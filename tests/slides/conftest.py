import cv2
import numpy as np
import pytest
import tifffile

from slidetrial.slides.slide import open_slide
from slidetrial.slides.tiles import read_blocks


@pytest.fixture(scope="session")
def picture():
    """760 by 500 px with no two places alike, so that a shift, a flip or a swap of channels shows."""
    coarse = np.random.default_rng(0).integers(30, 226, (63, 95, 3), np.uint8)
    pixels = cv2.resize(coarse, (760, 500), interpolation=cv2.INTER_CUBIC)
    pixels.flags.writeable = False
    return pixels


@pytest.fixture
def write_slide(tmp_path):
    """Write a tiled pyramid: a lossless SVS unless the options say otherwise."""

    def write(pixels, name="slide.svs", mpp=0.5, downsamples=(1,), **options):
        height, width = pixels.shape[:2]
        options = {"tile": (80, 80), "description": f"Aperio test|MPP = {mpp}", "metadata": None} | options
        with tifffile.TiffWriter(tmp_path / name) as tiff:
            for factor in downsamples:
                level = cv2.resize(pixels, (width // factor, height // factor), interpolation=cv2.INTER_AREA)
                tiff.write(level, subfiletype=int(factor > 1), photometric="rgb", **options)
        return tmp_path / name

    return write


@pytest.fixture
def damage():
    """Overwrite the middle of some stored tiles."""

    def overwrite(path, tiles, page=0, filler=bytes):
        with tifffile.TiffFile(path) as tiff:
            offsets, sizes = tiff.pages[page].dataoffsets, tiff.pages[page].databytecounts
        with path.open("r+b") as stream:
            for tile in tiles:
                stream.seek(offsets[tile] + sizes[tile] // 2)
                stream.write(filler(sizes[tile] // 3))

    return overwrite


@pytest.fixture
def whole():
    """One level's pixels, as our readers give them."""

    def read(path, level=0, mpp=0.5, icc=False):
        with open_slide(path, mpp) as slide:
            mosaic = slide.mosaic(level, icc)
            pixels = np.empty((mosaic.level.height_px, mosaic.level.width_px, 3), np.uint8)
            assert mosaic.read_into(pixels, 0, 0)
        return pixels

    return read


@pytest.fixture
def tiles_of():
    """A grid's tiles, by their place in it."""

    def read(slide, grid, **options):
        blocks = list(read_blocks(slide, grid, **options))
        return {int(i): tile for block in blocks for i, tile in zip(block.index, block.tiles, strict=True)}

    return read
