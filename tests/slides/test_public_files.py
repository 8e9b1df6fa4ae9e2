"""Real slides and real outlines: each gives the right result or the right message."""

import json
from xml.etree import ElementTree

import numpy as np
import openslide
import pytest
import shapely
import tifffile

from slidetrial.errors import InputError
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.grid import tile_grid
from slidetrial.slides.outlines import by_class, read_outlines
from slidetrial.slides.overview import read_overview
from slidetrial.slides.slide import open_slide
from slidetrial.slides.tissue import find_tissue

SKIN = "slides/CMU-1-Small-Region.svs"
FROZEN = "slides/tcga-cr-7395-01a-01-ts1.svs"
CYTOLOGY = [
    f"rescans/{name}"
    for name in ("A_BB_563479_1.svs", "N1_BB_563479_1.ndpi", "N2_BB_563479_1.ndpi", "Z_BB_563479_1.tif")
]


def tissue_of(path, mpp=None):
    with open_slide(path, mpp) as slide:
        return find_tissue(read_overview(slide))


def share(tissue, left, top, right, bottom):
    height, width = tissue.mask.shape
    return tissue.mask[
        int(top * height) : int(bottom * height), int(left * width) : int(right * width)
    ].mean()


@pytest.fixture
def read(data):
    with open_slide(data / SKIN) as slide:
        yield lambda name: read_outlines(data / "annotations" / name, slide)


@pytest.mark.parametrize("name", [SKIN, FROZEN, *CYTOLOGY])
def test_pixels_equal_openslides(name, data, tmp_path):
    (tmp_path / "a.tif").symlink_to(data / name)
    with open_slide(data / name, 0.5) as slide, openslide.OpenSlide(tmp_path / "a.tif") as theirs:
        assert [(level.width_px, level.height_px) for level in slide.header.levels] == list(
            theirs.level_dimensions
        )
        ours = np.empty((700, 600, 3), np.uint8)
        assert slide.mosaic(0).read_into(ours, 900, 1500)
        np.testing.assert_array_equal(ours, theirs.read_region((900, 1500), 0, (600, 700)).convert("RGB"))


def test_the_skin_keeps_its_pale_dermis(data):
    tissue = tissue_of(data / SKIN)
    assert tissue.slide_mm2 == pytest.approx(2220 * 2967 * 0.000499**2, rel=0.01)
    assert share(tissue, 0.4, 0.7, 0.5, 1) == share(tissue, 0.6, 0.75, 0.75, 0.95) == 1
    assert share(tissue, 0, 0.5, 0.2, 1) < 0.01
    assert tissue.ink_mm2 == 0


def test_the_slide_without_a_pixel_size(data):
    with pytest.raises(InputError, match=r"ts1\.svs: The file states no pixel size.*`mpp`"):
        tissue_of(data / FROZEN)
    tissue = tissue_of(data / FROZEN, 0.5)
    assert share(tissue, 0.15, 0.3, 0.8, 0.7) == 1
    assert share(tissue, 0, 0.9, 0.4, 1) < 0.01


@pytest.mark.parametrize("name", CYTOLOGY)
def test_the_slides_with_a_false_pixel_size(name, data):
    with pytest.raises(InputError, match=r"No microscope gives a pixel size of 1000 µm.*`mpp`"):
        tissue_of(data / name)
    tissue = tissue_of(data / name, 2)
    assert share(tissue, 0.3, 0.4, 0.7, 0.7) > 0.05  # Scattered cells.
    assert share(tissue, 0.9, 0, 1, 0.1) < 0.005


def test_the_fluorescence_slide_is_no_result(data):
    with open_slide(data / "slides/test3-TRITC-2-560.ndpi") as slide:
        assert (slide.header.format, round(slide.mpp, 3)) == ("hamamatsu", 0.228)
        with pytest.raises(SlideDefect, match="fluorescence"):
            find_tissue(read_overview(slide))


@pytest.mark.parametrize(
    ("name", "mpp"),
    [
        ("slides/OS-1-detail.ome.tif", 0.227),
        ("rescans/OS-2-ndpi.ome.tif", 0.227),
        ("rescans/OS-2-vsi.ome.tif", 0.346),
    ],
)
def test_ome_tiffs(name, mpp, data, whole):
    np.testing.assert_array_equal(whole(data / name), tifffile.imread(data / name))
    with open_slide(data / name) as slide:
        assert round(slide.mpp, 3) == mpp
        assert find_tissue(read_overview(slide)).mask.mean() > 0.8


def test_one_field_on_two_scanners_gives_the_same_tiles(data, tiles_of):
    tiles = []
    for scanner in ("ndpi", "vsi"):
        with open_slide(data / f"rescans/OS-2-{scanner}.ome.tif") as slide:
            tiles.append(tiles_of(slide, tile_grid(slide, None, 56, 2).subset([6, 7, 12])))
    assert all(np.corrcoef(tiles[0][i].ravel(), tiles[1][i].ravel())[0, 1] > 0.7 for i in range(3))


def test_small_crops_that_are_all_tissue_are_one_tile(data):
    crops = sorted(data.glob("upstream/**/AMi-Br/*/*.png"))[::10]
    assert len(crops) > 100
    for path in crops:
        with open_slide(path, 0.25) as slide:
            grid = tile_grid(slide, find_tissue(read_overview(slide)), 128, 0.25)
        assert grid.xy.tolist() == [[0, 0]]


def test_the_same_regions_from_imagescope_and_from_qupath(read):
    aperio, qupath = read("aperio/TCGA-EJ-5519-01Z-00-DX1.xml"), read("qupath/TCGA-EJ-5519-01Z-00-DX1.json")
    expected = {"Tumor": 3050322309.0, "Negative": 1064952.9, "Other": 28797371.6}
    assert {name: area.area for name, area in qupath.items()} == pytest.approx(expected, abs=0.1)
    assert [aperio["CaP"].area, aperio["Layer 3"].area] == pytest.approx([3050322256.4, 1064952.4], abs=0.1)
    # This outline crosses itself. ImageScope's stored 28651504.4 subtracts the loops that run the other way.
    assert aperio["Layer 4"].symmetric_difference(qupath["Other"]).area < 1e-5 * expected["Other"]


def test_qupath_names_without_classifications(read):
    outlines = read("qupath/qupath05.geojson")
    assert outlines["UT"].area == 51687.5
    assert sorted(shapely.area(shapely.get_parts(outlines["I"]))) == [46151.5, 71159.0]


@pytest.mark.parametrize(("kind", "count"), [("classification", 5), ("segmentation", 4), ("detection", 24)])
def test_asap_files(kind, count, read, data):
    name = f"asap/CMU-1_{kind}.xml"
    drawn = ElementTree.parse(data / "annotations" / name).findall("Annotations/Annotation")
    outlines = read(name)
    assert (len(drawn), set(outlines)) == (count, {"benign", "malignant"})
    for group, area in outlines.items():
        rings = [
            [(float(point.get("X")), float(point.get("Y"))) for point in one.iter("Coordinate")]
            for one in drawn
            if one.get("PartOfGroup") == group and one.get("Type") != "Dot"
        ]
        expected = shapely.union_all([shapely.Polygon(ring).buffer(0) for ring in rings])
        assert area.symmetric_difference(expected).area < 1e-3 * expected.area


def test_histomics_files(read, data):
    assert [area.area for area in read("dsa/simple.tiff.anot").values()] == [265]
    name = "dsa/TCGA-A2-A0YE-01Z-00-DX1_GET_MergePolygons.svs_annotations.json"
    document = json.loads((data / "annotations" / name).read_text())
    drawn = [element for entry in document for element in entry["annotation"]["elements"]]
    tumours = [shapely.Polygon(one["points"]).buffer(0) for one in drawn if one["group"] == "mostly_tumor"]
    assert (len(drawn), len(tumours)) == (98, 38)
    names = {"tumour": ["mostly_tumor"], "ignore": ["roi", "mostly_stroma", "mostly_lymphocytic_infiltrate"]}
    shapes = by_class(read(name), ["other", "tumour"], names, name)
    assert shapes[1].area == pytest.approx(shapely.union_all(tumours).area, rel=1e-3)
