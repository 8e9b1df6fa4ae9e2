"""Where tiles lie, and what is in them."""

import tracemalloc
from collections import Counter

import imagecodecs
import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image

from slidetrial.slides import mosaic
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.grid import tile_grid
from slidetrial.slides.overview import read_overview
from slidetrial.slides.slide import open_slide
from slidetrial.slides.tiles import read_blocks
from slidetrial.slides.tissue import Tissue, find_tissue


def on_white(pixels, x, y, side):
    padded = np.pad(pixels, [(side, side), (side, side), (0, 0)], constant_values=255)
    return padded[int(y) + side :, int(x) + side :][:side, :side]


@pytest.mark.parametrize("offset", [0, 0.5, 0.3])
def test_tiles_cover_the_image_once_and_equal_openslides(offset, picture, write_slide, tiles_of):
    path = write_slide(picture, mpp=0.499, compression="jpeg")
    with open_slide(path) as slide, openslide.OpenSlide(path) as theirs:
        grid = tile_grid(slide, None, 112, 0.5, offset)
        tiles, covered = tiles_of(slide, grid), 0
        for index, corner in enumerate(grid.xy.astype(int).tolist()):
            region = np.asarray(theirs.read_region(corner, 0, (112, 112)))
            np.testing.assert_array_equal(tiles[index], np.where(region[..., 3:], region[..., :3], 255))
            covered += np.count_nonzero(region[..., 3])
    assert covered == 760 * 500
    assert grid.xy[0].tolist() == [-round(112 * offset)] * 2


def test_an_image_smaller_than_a_tile_is_centred(picture, write_slide, tiles_of):
    with open_slide(write_slide(picture[:40, :60])) as slide:
        (tile,) = tiles_of(slide, tile_grid(slide, None, 100, 0.5, offset=0.5)).values()
    np.testing.assert_array_equal(tile, on_white(picture[:40, :60], -20, -30, 100))


@pytest.mark.parametrize(
    ("slide_mpp", "span"), [(0.25, 128), (0.2521, 128), (0.2271, 141), (0.346, 92), (1, 32)]
)
def test_resampling_agrees_with_an_independent_one(slide_mpp, span, picture, write_slide, tiles_of):
    with open_slide(write_slide(picture, mpp=slide_mpp)) as slide:
        grid = tile_grid(slide, None, 64, 0.5)
        tiles = tiles_of(slide, grid)
    assert (grid.size_px, grid.mpp) == (span, pytest.approx(slide_mpp * span / 64))
    for index, (x, y) in enumerate(grid.xy):
        square = on_white(picture, x, y, span)
        if span > 64:  # Each new pixel is the mean of the old ones, weighted by how much of them it covers.
            weights = np.repeat(np.eye(span), 64, axis=0).reshape(64, span, span).mean(axis=1)
            expected = np.moveaxis(weights @ np.moveaxis(square, 2, 0) @ weights.T, 0, 2)
        else:
            expected = np.asarray(Image.fromarray(square).resize((64, 64), Image.Resampling.BILINEAR), int)
        assert np.abs(tiles[index] - expected).max() <= 1


def test_a_level_just_past_the_wanted_scale_is_used_with_its_exact_factor(
    picture, write_slide, whole, tiles_of
):
    path = write_slide(picture[:499, :759], mpp=0.25, downsamples=(1, 4, 16))
    with open_slide(path) as slide:
        grid = tile_grid(slide, None, 32, 1.0)
        tiles = tiles_of(slide, grid)
        assert [slide.level_for(wanted) for wanted in (0.5, 3.9, 4, 16, 99)] == [0, 0, 1, 2, 2]
    assert (grid.level, grid.span_px) == (1, 32)
    assert grid.xy[5, 0] == pytest.approx(5 * 32 * (759 / 189 + 499 / 124) / 2)
    np.testing.assert_array_equal(tiles[1], whole(path, 1)[:32, 32:64])


def test_a_scan_far_coarser_than_the_model_is_no_result(picture, write_slide):
    with open_slide(write_slide(picture, mpp=4)) as slide, pytest.raises(SlideDefect, match="too coarse"):
        tile_grid(slide, None, 64, 0.5)


@pytest.mark.parametrize("mpp", [0.5, 0.7, 0.3])
def test_a_tile_depends_on_no_margin_block_or_neighbour(mpp, picture, write_slide, tiles_of):
    with open_slide(write_slide(picture)) as slide:
        grid = tile_grid(slide, None, 64, mpp)
        plain = tiles_of(slide, grid)
        other = tiles_of(slide, grid.subset(np.arange(0, len(grid), 3)), margin_px=9, block_tiles=5)
        (block,) = read_blocks(slide, grid.subset([0]), margin_px=9)
    assert len(other) == len(range(0, len(grid), 3))
    assert all((tile == plain[3 * index]).all() for index, tile in other.items())
    np.testing.assert_array_equal(block.padded[0, 9:-9, -9:], plain[1][:, :9])
    assert block.inside.tolist() == [[9, 9, 82, 82]]


def test_a_tile_is_kept_by_its_exact_share_of_tissue(picture, write_slide):
    mask = np.random.default_rng(1).random((25, 38)) < 0.3
    full = np.pad(np.kron(mask, np.ones((20, 20))), [(0, 60), (0, 10)])
    shares = full.reshape(8, 70, 11, 70).mean(axis=(1, 3))
    with open_slide(write_slide(picture)) as slide:
        for least in (0, 0.05, 0.3, 0.5):
            grid = tile_grid(slide, Tissue(mask, 1), 70, 0.5, min_tissue=least)
            assert grid.cells[:, ::-1].tolist() == np.argwhere((shares >= least) & (shares > 0)).tolist()


@pytest.mark.parametrize(("mpp", "cache_bytes", "most"), [(0.5, 2**24, 1), (1, 2**24, 1), (0.5, 2**17, 1.25)])
def test_stored_tiles_are_decoded_once(mpp, cache_bytes, most, picture, write_slide, tiles_of, monkeypatch):
    """Only at the seams between bands twice, where a row of the slide is wider than the cache."""
    monkeypatch.setattr(mosaic, "CACHE_BYTES", cache_bytes)
    with open_slide(write_slide(picture, tile=(32, 32))) as slide:
        calls, chunk = Counter(), slide.source.chunk
        monkeypatch.setattr(slide.source, "chunk", lambda *place: calls.update([place]) or chunk(*place))
        tiles_of(slide, tile_grid(slide, None, 28, mpp))
    assert len(calls) == 24 * 16
    assert calls.total() <= most * len(calls)


@pytest.mark.parametrize(("mpp", "tile_px"), [(0.5, 80), (1, 40)])
def test_a_few_lost_tiles_are_left_out_and_many_are_no_result(
    mpp, tile_px, picture, write_slide, damage, tiles_of
):
    path = write_slide(picture, compression="jpeg")
    damage(path, [11, 12, 34])
    with open_slide(path) as slide:
        grid = tile_grid(slide, None, tile_px, mpp)
        assert set(range(70)) - set(tiles_of(slide, grid, margin_px=4)) == {11, 12, 34}
    damage(path, [40])
    with open_slide(path) as slide, pytest.raises(SlideDefect, match="over 5% of its tiles"):
        tiles_of(slide, grid)


def test_memory_does_not_grow_with_the_slide(picture, tmp_path):
    """A band of tissue across a slide of 100,000 by 80,000 px, whose other tiles were never stored."""
    tile = imagecodecs.jpeg8_encode(np.tile(picture[:256, :256], (2, 2, 1)), 50)
    options = {"dtype": "uint8", "tile": (512, 512), "photometric": "rgb", "compression": "jpeg"}
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for factor in (1, 32):
            height, width = 80_000 // factor, 100_000 // factor
            across, down = -(-width // 512), -(-height // 512)
            tiles = (tile if index < 2 * across else b"" for index in range(across * down))
            tiff.write(tiles, shape=(height, width, 3), subfiletype=int(factor > 1), metadata=None, **options)
    tracemalloc.start()
    try:
        with open_slide(tmp_path / "a.tif", 0.25) as slide:
            grid = tile_grid(slide, find_tissue(read_overview(slide)), 224, 0.5)
            count = sum(len(block.index) for block in read_blocks(slide, grid.subset(grid.cells[:, 1] < 2)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count >= 2 * 223
    assert peak < 200e6  # The stored tiles that were decoded come to 300 MB.
