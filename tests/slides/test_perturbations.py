import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance
from scipy import ndimage
from skimage import color

from slidetrial.errors import InputError
from slidetrial.slides.effects.custom import custom_effect
from slidetrial.slides.effects.tile import Tile
from slidetrial.slides.grid import tile_grid
from slidetrial.slides.perturbations import EFFECTS, margin_px, perturb
from slidetrial.slides.slide import open_slide
from slidetrial.slides.tiles import read_blocks
from slidetrial.study.perturbations import ATTACKS, PERTURBATIONS
from slidetrial.study.stability_settings import Custom

MPP = 0.5
ARTEFACTS = ("pen:50", "bubbles:50", "folds:40", "dust:1500")


@pytest.fixture(scope="module")
def skin(data, tmp_path_factory):
    """Real H&E whose sides are no multiple of a tile, as its pixels and as a file."""
    import openslide

    with openslide.OpenSlide(data / "slides" / "CMU-1-Small-Region.svs") as slide:
        image = slide.read_region((900, 1500), 0, (500, 330)).convert("RGB")
    path = tmp_path_factory.mktemp("skin") / "skin.png"
    image.save(path)
    return np.asarray(image), path


def stitched(path, condition, tile_px=64, more_margin=0, block_tiles=None, seed=1, effects=EFFECTS):
    with open_slide(path, MPP) as slide:
        grid = tile_grid(slide, None, tile_px, MPP)
        whole = np.zeros((grid.shape[0] * tile_px, grid.shape[1] * tile_px, 3), int)
        margin = margin_px([condition], MPP, effects) + more_margin
        for block in read_blocks(slide, grid, margin, block_tiles=block_tiles):
            for (x, y), tile in zip(
                block.xy.astype(int), perturb(block, condition, seed, effects), strict=True
            ):
                whole[y : y + tile_px, x : x + tile_px] = tile
        return whole[: slide.height_px, : slide.width_px]


def alone(pixels, condition, mpp=MPP, seed=0):
    name, level = condition.split(":")
    effect = EFFECTS[name]
    margin = effect.reach_px(float(level), mpp)
    padded = np.pad(pixels, [(margin, margin)] * 2 + [(0, 0)], "edge")
    return effect.apply(Tile(padded, margin, (0, 0, len(padded), len(padded)), 0, 0, mpp, seed), float(level))


def test_every_listed_perturbation_has_an_effect():
    assert {*EFFECTS, *ATTACKS} == set(PERTURBATIONS)


@pytest.mark.parametrize("name", EFFECTS)
def test_severity_zero_changes_no_pixel_and_the_largest_level_does(skin, name):
    pixels, path = skin
    kind = PERTURBATIONS[name]
    assert (stitched(path, f"{name}:{kind.neutral:g}") == pixels).all()
    severe = kind.high if name in ("pen", "bubbles", "folds", "dust") else kind.levels[-1]
    assert any((stitched(path, f"{name}:{severe:g}", seed=seed) != pixels).any() for seed in range(8))


@pytest.mark.parametrize("name", EFFECTS)
def test_blocks_and_margins_change_nothing(skin, name):
    condition = f"{name}:{40 if name in ('pen', 'bubbles', 'folds') else PERTURBATIONS[name].levels[-1]:g}"
    assert (stitched(skin[1], condition) == stitched(skin[1], condition, more_margin=9, block_tiles=5)).all()


@pytest.mark.parametrize(
    "condition", ["blur:1", "resolution:1.25", "resolution:2", "resolution:3.35", *ARTEFACTS]
)
def test_no_seams_where_tiles_meet(skin, condition):
    pixels, path = skin
    touched = 0
    for seed in range(4):
        small, large = (stitched(path, condition, tile_px, seed=seed) for tile_px in (48, 250))
        assert np.abs(small - large).max() <= 1
        touched += (small != pixels).any()
    assert touched


@pytest.mark.parametrize("sigma_um", [0.25, 0.5, 1, 3])
def test_blur_is_scipys_on_the_whole_image(skin, sigma_um):
    pixels, path = skin
    expected = ndimage.gaussian_filter(pixels.astype(float), sigma_um / MPP, axes=(0, 1))
    error = np.abs(stitched(path, f"blur:{sigma_um}") - expected)
    assert error.max() < 2 and error.mean() < 0.35


@pytest.mark.parametrize(
    ("condition", "factors"),
    [
        ("stain:0.2", (1.2, 0.8)),
        ("stain:-0.1", (0.9, 1.1)),
        ("haematoxylin:0.6", (0.6, 1)),
        ("eosin:1.4", (1, 1.4)),
    ],
)
def test_stain_is_scikit_images(skin, condition, factors):
    pixels, path = skin
    stains = np.vstack([color.rgb_from_hed[:2], np.cross(*color.rgb_from_hed[:2])])
    inverse, light = np.linalg.inv(stains), pixels.clip(1) / 255
    # separate_stains() drops negative amounts, so they are taken from the reciprocal image.
    amounts = color.separate_stains(light, inverse) - color.separate_stains(1 / light, inverse)
    expected = color.combine_stains(amounts * [*factors, 1], stains) * 255
    assert np.abs(stitched(path, condition) - expected).max() < 0.51


@pytest.mark.parametrize("quality", [70, 30, 5])
def test_jpeg_is_pillows(skin, quality):
    tile, stream = skin[0][:224, :224], io.BytesIO()
    Image.fromarray(tile).save(stream, "JPEG", quality=quality, subsampling="4:2:0")
    assert np.abs(alone(tile, f"jpeg:{quality}") - np.asarray(Image.open(stream), int)).max() <= 1


def test_the_other_effects_are_what_their_units_say(skin):
    pixels, path = skin
    image, tile = Image.fromarray(pixels), pixels[:128, :128]
    halved = image.resize((250, 165), Image.Resampling.BOX).resize(image.size, Image.Resampling.BILINEAR)
    assert np.abs(stitched(path, "resolution:2") - np.asarray(halved)).max() <= 2
    assert (
        np.abs(
            stitched(path, "brightness:0.8") - np.asarray(ImageEnhance.Brightness(image).enhance(0.8))
        ).max()
        <= 1
    )
    assert np.abs(stitched(path, "thickness:8") - pixels.astype(float) ** 2 / 255).max() <= 0.5
    assert stitched(path, "contrast:0.7").std() == pytest.approx(0.7 * pixels.std(), rel=0.001)
    assert (alone(tile, "hue:120") == np.roll(tile, 1, axis=2)).all()
    assert (alone(tile, "rotation:90") == np.rot90(tile, -1)).all()
    assert (alone(tile, "mirror:1") == tile[:, ::-1]).all()
    added = alone(np.full_like(tile, 128), "noise:5") - 128.0
    assert (added.mean(), added.std()) == pytest.approx((0, 5), abs=0.08)


@pytest.mark.parametrize("name", ["pen", "bubbles", "folds"])
def test_an_artefact_covers_the_stated_share_and_keeps_its_marks_as_the_level_rises(name):
    pink = np.full((400, 400, 3), (210, 120, 170), np.uint8)
    mpp, seeds = {"pen": (20, 60), "bubbles": (6, 40), "folds": (3, 100)}[name]
    mild, severe = (
        np.array([(alone(pink, f"{name}:{level}", mpp, seed) != pink).any(axis=2) for seed in range(seeds)])
        for level in (5, 15)
    )
    assert (mild.mean(), severe.mean()) == pytest.approx((0.05, 0.15), rel=0.2)
    assert (mild <= severe).all()


def test_dust_is_counted_in_specks_per_square_millimetre():
    white = np.full((1000, 1000, 3), 255, np.uint8)
    specks = [ndimage.label(alone(white, "dust:20", 2, seed)[..., 0] < 255)[1] for seed in range(10)]
    assert np.mean(specks) / 4 == pytest.approx(20, rel=0.12)


@pytest.mark.parametrize("condition", ["noise:5", "dust:1500"])
def test_the_seed_picks_the_random_part(skin, condition):
    assert (stitched(skin[1], condition, seed=1) != stitched(skin[1], condition, seed=2)).any()


@given(st.sampled_from(list(EFFECTS)), st.floats(0, 1), st.sampled_from([0, 128, 255]), st.floats(0.2, 8))
def test_any_valid_level_works_on_a_flat_tile(name, share, grey, mpp):
    kind = PERTURBATIONS[name]
    level = kind.low + share * (kind.high - kind.low)
    level = round(level / kind.step) * kind.step if kind.step else level
    if level != kind.neutral:
        changed = alone(np.full((24, 24, 3), grey, np.uint8), f"{name}:{level:g}", mpp)
        assert changed.shape == (24, 24, 3) and changed.dtype == np.uint8


def own(tmp_path, body, **settings):
    (tmp_path / "mine.py").write_text(f"import cv2\ndef change(pixels, level, generator, mpp):\n    {body}\n")
    return {
        "mine": custom_effect(Custom(function="mine.py:change", levels=[1], **settings), tmp_path.joinpath)
    }


def test_a_users_filter_gets_a_margin_and_leaves_no_seam(skin, tmp_path):
    pixels, path = skin
    effects = own(tmp_path, "return cv2.medianBlur(pixels, int(level / mpp) * 2 + 1)", margin_um=1)
    assert (stitched(path, "mine:1", effects=effects) == ndimage.median_filter(pixels, (5, 5, 1))).all()
    assert (stitched(path, "mine:0", effects=own(tmp_path, "return 255 - pixels")) == pixels).all()


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("return pixels / 255", "returns float64"),
        ("return 1 / 0", "ZeroDivisionError"),
        ("(", "cannot be loaded"),
    ],
)
def test_a_users_faulty_function_is_bad_input(skin, tmp_path, body, told):
    with pytest.raises(InputError, match=told):
        stitched(skin[1], "mine:1", effects=own(tmp_path, body))
