"""Tissue, users' masks and quality, on slides with a planted truth."""

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage.color import hed2rgb

from slidetrial.errors import InputError
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.masks import own_tissue
from slidetrial.slides.overview import Overview, miniature, read_overview
from slidetrial.slides.pictures import OUTLINE_COLOUR, contact_sheet, tissue_overlay
from slidetrial.slides.quality import MEASURES, measure
from slidetrial.slides.slide import open_slide
from slidetrial.slides.tissue import find_tissue, load_tissue, save_tissue

SECTION = np.s_[100:300, 60:360]
SECTION_MM2 = 200 * 300 * 0.008**2
PINK = (215, 130, 180)


def scan(stain=PINK, glass=(240, 240, 240), grain=6):
    """An overview at 8 µm a pixel: one rectangular section on glass."""
    random = np.random.default_rng(0)
    pixels = glass + random.normal(0, 0.6, (400, 600, 3))
    if stain:
        pixels[SECTION] = np.multiply(stain, glass) / 240 + random.normal(0, grain, (200, 300, 1))
    return pixels.round().clip(0, 255).astype(np.uint8)


def found(pixels):
    return find_tissue(Overview(pixels, 8, 0))


def measured(path):
    with open_slide(path) as slide:
        overview = read_overview(slide)
        return measure(slide, overview, find_tissue(overview))


@pytest.mark.parametrize("glass", [(240, 240, 240), (255, 255, 255), (205, 205, 205), (240, 232, 215)])
@pytest.mark.parametrize(
    "stain",
    [PINK, (232, 220, 228), (215, 220, 232), (130, 90, 50), (60, 40, 120)],
    ids=["eosin", "pale", "counterstain", "DAB", "lymphocytes"],
)
def test_the_section_is_found_whatever_its_stain_and_its_glass(stain, glass):
    tissue = found(scan(stain, glass))
    assert tissue.mask[SECTION].mean() > 0.99
    assert (tissue.area_mm2, tissue.ink_mm2) == (pytest.approx(SECTION_MM2, rel=0.02), 0)


def test_pale_tissue_is_kept_beside_dark_tissue_with_little_glass():
    pixels = scan((90, 50, 130))
    pixels[100:300, 200:360] = scan((232, 220, 228))[100:300, 200:360]
    assert found(pixels[90:310, 50:370]).area_mm2 == pytest.approx(SECTION_MM2, rel=0.02)


@pytest.mark.parametrize("pen", [(25, 25, 30), (30, 70, 170), (40, 140, 110)], ids=["black", "blue", "green"])
def test_a_pen_mark_is_ink_and_not_tissue(pen):
    pixels = scan()
    pixels[50:350, 450:500] = pen
    tissue = found(cv2.GaussianBlur(pixels, (3, 3), 0))
    assert not tissue.mask[:, 400:].any()
    assert tissue.ink_mm2 == pytest.approx(300 * 50 * 0.008**2, rel=0.15)


def test_shading_and_white_filling_are_not_tissue():
    pixels = (scan() * np.linspace(1, 0.9, 600)[:, None]).astype(np.uint8)
    pixels[350:] = 255
    assert found(pixels).area_mm2 == pytest.approx(SECTION_MM2, rel=0.03)


@pytest.mark.parametrize(("glass", "reason"), [(240, "blank"), (255, "blank"), (3, "dark background")])
def test_a_slide_without_tissue_says_why(glass, reason):
    with pytest.raises(SlideDefect, match=reason):
        found(scan(None, (glass,) * 3))


def test_black_padding_is_not_a_dark_field():
    crop = np.pad(scan()[SECTION], [(0, 200), (0, 300), (0, 0)])
    assert found(crop).area_mm2 == pytest.approx(SECTION_MM2, rel=0.03)
    with pytest.raises(SlideDefect, match="dark background"):
        found(crop * np.uint8([0, 1, 1]))


def test_a_corrupt_coarse_level_is_replaced_by_a_finer_one(write_slide, damage):
    pixels = cv2.resize(scan(), None, fx=2, fy=2)
    path = write_slide(pixels, mpp=4, downsamples=(1, 2), compression="jpeg")
    damage(path, [17, 18], page=1)
    assert measured(path)["tissue_mm2"] == pytest.approx(SECTION_MM2, rel=0.05)
    assert measured(path)["lost_mm2"] == 0
    damage(path, [63])
    assert measured(path)["lost_mm2"] == pytest.approx(0.32**2)
    damage(path, [64, 65])
    with pytest.raises(SlideDefect, match="cannot be decoded"):
        measured(path)


def test_focus_falls_with_blur_and_not_with_a_paler_stain(write_slide):
    grain = np.random.default_rng(0).normal(0, 40, (400, 400, 1))
    sharp = (PINK + cv2.GaussianBlur(grain, (0, 0), 0.8)[..., None]).clip(0, 255).astype(np.uint8)
    focus = [measured(write_slide(cv2.GaussianBlur(sharp, (0, 0), px)))["focus"] for px in (0.1, 1, 2, 3)]
    assert (np.diff(focus) < -0.02).all()
    assert measured(write_slide(sharp // 2 + 120))["focus"] == pytest.approx(focus[0], abs=0.01)


def test_the_stains_that_scikit_image_mixed_are_measured(write_slide):
    pixels = scan()
    pixels[SECTION] = (255 * hed2rgb(np.array([[[0.4, 0.2, 0]]]) / 6)).round()  # Its unit is six decades.
    quality = measured(write_slide(pixels, mpp=8))
    assert tuple(quality) == MEASURES
    assert [quality["haematoxylin"], quality["eosin"]] == pytest.approx([0.4, 0.2], abs=0.01)


def test_the_overview_and_the_miniature_are_area_averages(picture, write_slide):
    with open_slide(write_slide(np.tile(picture, (2, 2, 1)))) as slide:
        overview = read_overview(slide)
    image = Image.fromarray(np.tile(picture, (2, 2, 1))[:999, :1518]).reduce(3)
    assert np.abs(overview.pixels - np.asarray(image, int)).max() <= 1
    grey = np.asarray(image.convert("L").resize((32, 32), Image.Resampling.BOX), int)
    assert np.abs(np.frombuffer(miniature(overview), np.uint8) - grey.ravel()).mean() < 1


def test_tissue_is_saved_and_shown(tmp_path):
    save_tissue(tmp_path / "a.npz", found(scan()))
    tissue = load_tissue(tmp_path / "a.npz")
    assert tissue.area_mm2 == found(scan()).area_mm2
    overlay = tissue_overlay(Overview(scan(), 8, 0), tissue, 300)
    rows, columns = np.nonzero((overlay == OUTLINE_COLOUR).all(axis=2))
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (49, 150, 29, 180)
    sheet = contact_sheet([("one", overlay), ("two", overlay), ("three", overlay)], columns=2, cell_px=300)
    assert (sheet == OUTLINE_COLOUR).all(axis=2).sum() == 3 * len(rows)


@pytest.mark.parametrize("name", ["mask.png", "mask.tif"])
@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "I;16"])
def test_a_users_own_mask_at_any_scale(mode, name, picture, write_slide, tmp_path):
    mask = np.zeros((50, 76), np.uint8)
    mask[10:20, 30:70] = 255
    Image.fromarray(mask).convert(mode).save(tmp_path / name)
    with open_slide(write_slide(picture)) as slide:
        tissue = own_tissue(tmp_path / name, slide)
    np.testing.assert_array_equal(tissue.mask, mask > 0)
    assert tissue.area_mm2 == pytest.approx(100 * 400 * 0.0005**2)


def test_a_mask_that_is_not_one_is_refused(picture, write_slide, tmp_path):
    Image.new("L", (50, 76), 255).save(tmp_path / "turned.png")
    Image.new("L", (76, 50), 255).save(tmp_path / "lossy.jpg")
    Image.new("L", (76, 50), 0).save(tmp_path / "empty.png")
    Image.fromarray(picture).save(tmp_path / "photo.png")
    tifffile.imwrite(tmp_path / "shares.tif", np.full((50, 76), 0.5))
    faults = {
        "turned.png": "50 by 76 px, is not the shape of its slide, 760 by 500",
        "lossy.jpg": "without JPEG compression",
        "photo.png": "up to 32 whole values",
        "shares.tif": "whole values",
        "absent.png": "no such file",
    }
    with open_slide(write_slide(picture)) as slide:
        for name, fault in faults.items():
            with pytest.raises(InputError, match=fault):
                own_tissue(tmp_path / name, slide)
        with pytest.raises(SlideDefect, match="empty"):
            own_tissue(tmp_path / "empty.png", slide)
