import json

import numpy as np
import pytest
import shapely
from matplotlib import colormaps

from slidetrial.slides.heat_maps import OPACITY, heat_picture, write_geojson

GLASS = np.full((20, 40, 3), 200, np.uint8)


def shown(value):
    return pytest.approx(
        OPACITY * 255 * np.array(colormaps["viridis"](value)[:3]) + (1 - OPACITY) * 200, abs=2
    )


def test_each_tile_is_coloured_in_its_place():
    picture = heat_picture(
        GLASS, (400, 200), [[-50, 0], [300, 100], [100, 0]], 100, [10, 25, np.nan], (10, 30)
    )
    expected = np.zeros((20, 40), bool)
    expected[:10, :5] = expected[10:, 30:] = True
    np.testing.assert_array_equal((picture != 200).any(axis=2), expected)
    assert picture[0, 0] == shown(0.0)
    assert picture[15, 35] == shown(0.75)


def test_a_map_keeps_its_orientation_over_the_slides_edge():
    picture = heat_picture(GLASS, (400, 200), [[-20, 130]], 100, [[[0, 1], [0.5, 0.25]]])
    for (row, column), value in {(13, 2): 0.0, (13, 3): 1.0, (18, 2): 0.5, (18, 7): 0.25}.items():
        assert picture[row, column] == shown(value)


@pytest.mark.parametrize("shape", [(3,), (3, 1, 1)])
def test_one_hot_tile_shows_on_a_huge_slide(shape):
    xy = [[50_000, 0], [50_100, 0], [50_200, 0]]
    assert heat_picture(GLASS, (100_000, 50_000), xy, 100, np.reshape([0, 1, 0], shape))[0, 20] == shown(1.0)


def test_geojson_holds_qupath_tile_objects(tmp_path):
    write_geojson(tmp_path / "a.geojson", [[100, 200], [0, 0]], 50, [0.25, np.nan], 'a "name"', (10, 20))
    first, second = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert first["properties"] == {"objectType": "tile", "measurements": {'a "name"': 0.25}}
    assert shapely.from_geojson(json.dumps(first)).equals(shapely.box(90, 180, 140, 230))
    assert second["properties"]["measurements"] == {}


def test_geojson_is_whole_or_absent(tmp_path):
    with pytest.raises(ValueError, match="shorter"):
        write_geojson(tmp_path / "a.geojson", [[0, 0], [9, 9]], 9, [1], "score")
    assert not list(tmp_path.iterdir())
