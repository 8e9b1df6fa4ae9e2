"""Opening files, and getting the pixels that OpenSlide gets."""

import errno
import os

import numpy as np
import openslide
import psutil
import pytest
import tifffile
from PIL import Image, ImageCms

from slidetrial.errors import InputError
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.formats.tiff import TiffSource
from slidetrial.slides.formats.vendor import VendorSource
from slidetrial.slides.slide import Slide, open_slide

STORAGE = {
    "raw": {"tile": (96, 96)},
    "lzw": {"compression": "lzw", "predictor": True},
    "deflate": {"compression": "zlib"},
    "jpeg 4:2:0": {"compression": "jpeg"},
    "jpeg 4:2:2": {"compression": "jpeg", "subsampling": (2, 1)},
    "jpeg rgb": {"compression": "jpeg", "subsampling": (1, 1), "compressionargs": {"outcolorspace": "rgb"}},
}


def mpp_of(path, mpp=None):
    with open_slide(path, mpp) as slide:
        return slide.mpp


@pytest.mark.parametrize("description", ["Aperio test", "generic"])
@pytest.mark.parametrize("storage", STORAGE)
def test_stored_tiles_give_openslides_pixels(storage, description, picture, write_slide, whole):
    path = write_slide(picture, downsamples=(1, 2, 8), description=description, **STORAGE[storage])
    with openslide.OpenSlide(path) as theirs, open_slide(path, 0.5) as slide:
        assert isinstance(slide.source, TiffSource)
        assert [level.downsample for level in slide.header.levels] == pytest.approx(theirs.level_downsamples)
        for level, size in enumerate(theirs.level_dimensions):
            expected = theirs.read_region((0, 0), level, size).convert("RGB")
            np.testing.assert_array_equal(whole(path, level), expected)


@pytest.mark.parametrize("layout", ["interleaved", "planar", "a page a channel"])
def test_an_ome_pyramid_with_a_label_and_nanometres(layout, picture, tmp_path, whole):
    options = {
        "interleaved": {"photometric": "rgb"},
        "planar": {"photometric": "rgb", "planarconfig": "separate"},
        "a page a channel": {"photometric": "minisblack"},
    }[layout] | {"tile": (128, 128), "compression": "zlib"}
    size = {"PhysicalSizeX": 250, "PhysicalSizeY": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeYUnit": "nm"}
    levels = [picture, picture[::2, ::2]]
    full, half = levels if layout == "interleaved" else [np.moveaxis(level, 2, 0) for level in levels]
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(picture[:50, :50], metadata={"Name": "label"})
        tiff.write(full, subifds=1, metadata=size, **options)
        tiff.write(half, subfiletype=1, **options)
    assert mpp_of(tmp_path / "a.ome.tif") == 0.25
    for index, level in enumerate(levels):
        np.testing.assert_array_equal(whole(tmp_path / "a.ome.tif", index), level)


def test_several_scenes_or_planes_are_not_scored_as_one(picture, tmp_path):
    with tifffile.TiffWriter(tmp_path / "scenes.ome.tif") as tiff:
        tiff.write(picture)
        tiff.write(picture[:300])
    tifffile.imwrite(tmp_path / "stack.ome.tif", np.stack([picture] * 3), metadata={"axes": "ZYXS"})
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([picture] * 2))
    for path in tmp_path.iterdir():
        with pytest.raises(SlideDefect, match="several"):
            mpp_of(path, 0.5)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.bmp", "a.webp", "a.tif"])
def test_plain_images_are_known_by_content(name, picture, tmp_path, whole):
    Image.fromarray(picture).save(tmp_path / name)
    with Image.open(tmp_path / name) as image:
        expected = np.asarray(image)
    np.testing.assert_array_equal(whole((tmp_path / name).rename(tmp_path / "b.svs")), expected)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_transparent_pixels_are_background(name, tmp_path, whole):
    Image.fromarray(np.array([[[0, 0, 0, 0], [0, 100, 200, 128], [9, 8, 7, 255]]], np.uint8)).save(
        tmp_path / name
    )
    assert whole(tmp_path / name).tolist() == [[[255, 255, 255], [127, 177, 227], [9, 8, 7]]]


@pytest.mark.parametrize("description", ["Aperio test", "generic"])
def test_a_tile_that_was_never_stored_is_background(description, tmp_path, whole):
    tiles = iter([np.full((16, 16, 3), 90, np.uint8), None])
    options = {"shape": (16, 32, 3), "dtype": "uint8", "tile": (16, 16), "metadata": None}
    tifffile.imwrite(tmp_path / "a.tif", tiles, description=description, compression="zlib", **options)
    assert whole(tmp_path / "a.tif")[5, [0, 31], 0].tolist() == [90, 255]


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_greyscale_is_no_result(name, dtype, picture, tmp_path):
    Image.fromarray(picture[..., 0].astype(dtype)).save(tmp_path / name)
    with pytest.raises(SlideDefect, match="not an 8-bit RGB"):
        mpp_of(tmp_path / name, 0.5)


@pytest.mark.parametrize(
    ("name", "dpi", "fault"),
    [
        ("a.png", None, "states no pixel size"),
        ("a.png", (72, 72), "No microscope gives a pixel size of 352"),
        ("a.jpg", (300, 300), "No microscope"),
        ("a.tif", (2400, 2400), "No microscope"),
        ("a.tif", (50800, 101600), "not square"),
    ],
)
def test_an_unbelievable_pixel_size_asks_for_mpp(name, dpi, fault, picture, tmp_path):
    Image.fromarray(picture).save(tmp_path / name, **({"dpi": dpi} if dpi else {}))
    with pytest.raises(InputError, match=f"{name}: .*{fault}.*`mpp` column"):
        mpp_of(tmp_path / name)
    assert mpp_of(tmp_path / name, 0.25) == 0.25


def test_the_table_overrides_the_file_within_reason(picture, write_slide):
    path = write_slide(picture, mpp="0,2521")
    assert (mpp_of(path), mpp_of(path, 0.5)) == (0.2521, 0.5)
    with pytest.raises(InputError, match="No microscope"):
        mpp_of(path, 40)


def test_a_colour_profile_is_applied_only_on_request(picture, write_slide, whole):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    path = write_slide(picture, iccprofile=swapped)
    np.testing.assert_array_equal(whole(path), picture)
    np.testing.assert_allclose(whole(path, icc=True).astype(int), picture[..., ::-1], atol=1)
    with pytest.raises(SlideDefect, match="ICC"):
        whole(write_slide(picture, iccprofile=b"not a profile"), icc=True)


def cut_off(size):
    return b"\xff\xd9" * (size // 2)


# OpenSlide does not notice this tile's zeroes.
@pytest.mark.parametrize(
    ("reader", "filler"), [(TiffSource, bytes), (TiffSource, cut_off), (VendorSource, cut_off)]
)
def test_a_corrupt_tile_spoils_no_later_read(reader, filler, picture, write_slide, damage, whole):
    path = write_slide(picture, compression="jpeg")
    expected = whole(path)
    damage(path, [0], filler=filler)
    slide = Slide(reader(path), 0.5)
    mosaic, out = slide.mosaic(0), np.empty((100, 100, 3), np.uint8)
    assert not mosaic.read_into(out, 0, 0)
    assert (out[:80, :80] == 255).all()
    assert mosaic.read_into(out, 600, 300)
    np.testing.assert_array_equal(out, expected[300:400, 600:700])
    assert mosaic.lost == {(0, 0)}
    slide.source.close()


@pytest.mark.parametrize("grey", [0, 128, 255])
@pytest.mark.parametrize("optimize", [False, True])
def test_a_flat_jpeg_tile_is_not_taken_for_a_damaged_one(grey, optimize, write_slide, whole):
    options = {"tile": (512, 512), "compression": "jpeg", "compressionargs": {"optimize": optimize}}
    assert (whole(write_slide(np.full((512, 1024, 3), grey, np.uint8), **options)) == grey).all()


@pytest.mark.parametrize("kind", ["svs", "ome.tif", "png"])
def test_any_damage_to_a_header_is_a_defect_or_bad_input(kind, picture, write_slide, tmp_path):
    small, path = picture[:64, :96].copy(), tmp_path / f"slide.{kind}"
    if kind == "svs":
        write_slide(small, downsamples=(1, 2), tile=(32, 32), compression="jpeg")
    elif kind == "png":
        Image.fromarray(small).save(path)
    else:
        tifffile.imwrite(path, small, tile=(32, 32), compression="zlib")
    good, random, refused = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0), 0
    for trial in range(150):
        bad = good.copy()
        bad[random.integers(-300, 300, 3)] = random.integers(0, 256, 3)
        path.write_bytes(bad[: random.integers(len(bad)) if trial % 5 == 0 else None].tobytes())
        try:
            with open_slide(path, 0.5) as slide:
                slide.mosaic(0).read_into(np.empty((64, 96, 3), np.uint8), 0, 0)
        except (SlideDefect, InputError):
            refused += 1
    assert refused > 15


def test_a_missing_file_is_bad_input_and_an_empty_one_a_defect(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        mpp_of(tmp_path / "a.svs")
    (tmp_path / "a.svs").touch()
    with pytest.raises(SlideDefect, match="any known format"):
        mpp_of(tmp_path / "a.svs")


def test_a_failing_disk_is_not_blamed_on_the_slide(picture, write_slide, whole, monkeypatch):
    def fail(*_):
        raise OSError(errno.EIO, "Input/output error")

    path = write_slide(picture)
    monkeypatch.setattr(os, "pread", fail)
    with pytest.raises(OSError, match="Input/output"):
        whole(path)


def test_a_huge_image_without_tiles_is_refused_before_it_is_decoded(tmp_path):
    Image.new("1", (9000, 9000)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="Convert it to a tiled pyramid"):
        mpp_of(tmp_path / "a.png", 0.5)


def test_no_file_stays_open(picture, write_slide):
    good, refused = write_slide(picture), write_slide(picture, "b.svs", mpp=1000)
    with open_slide(good) as kept:
        assert len([file for file in psutil.Process().open_files() if file.path == str(good)]) == 1
    with pytest.raises(InputError) as held:
        mpp_of(refused)
    assert kept and held  # Both still refer to their readers, so no collector has closed them.
    assert not {file.path for file in psutil.Process().open_files()} & {str(good), str(refused)}
