import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slidetrial.stats.screens.copies import linked, same_pictures


def miniatures(images):
    return np.array([cv2.resize(image, (32, 32), interpolation=cv2.INTER_AREA) for image in images])


def textures(count, seed=0):
    noise = np.random.default_rng(seed).integers(256, size=(count, 32, 32), dtype=np.uint8)
    return np.array([cv2.GaussianBlur(image, (0, 0), 0.8) for image in noise])


def altered(image, number):
    """Each of the eight orientations in turn, a third of them shrunk, all compressed hard."""
    image = np.ascontiguousarray(np.rot90(image[::-1] if number % 8 > 3 else image, number % 4))
    if number % 3 == 0:
        image = cv2.resize(image, None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA)
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], cv2.IMREAD_GRAYSCALE)


def test_copies_among_the_mitosis_images_are_found_and_no_other_image_is_accused(data):
    paths = sorted((data / "upstream/AMi-Br_Benchmark/AMi-Br").glob("*/*.png"))
    originals = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths]
    copies = [altered(image, number) for number, image in enumerate(originals[::5])]
    groups = same_pictures(miniatures(originals + copies))
    assert len(set(groups[:1292])) == len(originals) == 1292
    assert (groups[1292:] == groups[:1292:5]).all()
    assert groups.min() >= 0


def test_round_cores_of_one_size_and_shade_are_not_copies():
    y, x = np.indices((32, 32)) - 15.5
    cores = np.where(np.hypot(x, y) < 13, 110 + textures(200) // 6, 245).astype(np.uint8)
    assert np.corrcoef(cores[0].ravel(), cores[1].ravel())[0, 1] > 0.99
    assert len(set(same_pictures(cores))) == 200


@pytest.mark.parametrize("radius_px", [6, 12, 24, 48])
def test_small_plain_fragments_in_the_middle_of_the_glass_are_not_copies(radius_px):
    rng, slides = np.random.default_rng(radius_px), np.full((500, 256, 256), 244, np.uint8)
    for slide in slides:
        centre, axes = (
            rng.normal(128, 8, 2).astype(int),
            (radius_px * rng.uniform((0.8, 0.5), (1.5, 1))).astype(int),
        )
        cv2.ellipse(
            slide, centre.tolist(), axes.tolist(), rng.uniform(0, 180), 0, 360, rng.uniform(130, 190), -1
        )
        grain = cv2.resize(rng.normal(0, 4, (32, 32)), slide.shape, interpolation=cv2.INTER_CUBIC)
        slide[slide < 244] = (slide + grain)[slide < 244]
    groups = same_pictures(miniatures(slides))
    assert len(set(groups[groups >= 0])) == np.sum(groups >= 0)


def test_blank_glass_is_not_compared():
    glass = np.random.default_rng(0).choice([244, 244, 244, 245], (3, 32, 32)).astype(np.uint8)
    glass[1:] = 240
    assert same_pictures(glass).tolist() == [-1, -1, -1]
    assert len(same_pictures(glass[:0])) == 0


def test_many_copies_of_two_versions_make_one_group():
    original = textures(1)
    brighter = original + np.random.default_rng(1).integers(18, 22, original.shape, np.uint8)
    groups = same_pictures(np.concatenate([original] * 40 + [brighter] * 40 + [textures(20, seed=2)]))
    assert len(set(groups[:80])) == 1
    assert len(set(groups)) == 21


@given(st.integers(0, 2**32), st.integers(0, 3), st.booleans())
def test_any_orientation_matches(seed, turns, mirrored):
    images = textures(10, seed)
    groups = same_pictures(
        np.concatenate([images, np.rot90(images[:, ::-1] if mirrored else images, turns, (1, 2))])
    )
    assert (groups[:10] == groups[10:]).all()
    assert len(set(groups)) == 10


@pytest.mark.parametrize(
    ("keys", "expected"), [([[0, 0, 1, -1, -1], [-1, 5, 5, -1, 7]], [0, 0, 0, 1, 2]), ([[-1, -1]], [0, 1])]
)
def test_links_chain_across_keys(keys, expected):
    assert linked(*np.array(keys)).tolist() == expected
