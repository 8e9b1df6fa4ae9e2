import json

import numpy as np
import pytest
import shapely
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from shapely import box

from slidetrial.errors import InputError
from slidetrial.slides import masks
from slidetrial.slides.outlines import by_class, rasterise, read_outlines, share_off_tissue
from slidetrial.slides.outlines.read import MAX_BYTES
from slidetrial.slides.outlines.shapes import polygon
from slidetrial.slides.slide import open_slide
from slidetrial.slides.tissue import Tissue

BINARY = ["benign", "tumour"]
GRADES = ["benign", "3", "4"]


@pytest.fixture
def slide(picture, write_slide):
    with open_slide(write_slide(picture)) as opened:
        yield opened


@pytest.fixture
def read(slide, tmp_path):
    def from_content(content, encoding="utf-8"):
        (tmp_path / "file").write_text(content if isinstance(content, str) else json.dumps(content), encoding)
        outlines = read_outlines(tmp_path / "file", slide)
        assert all(area.is_valid for area in outlines.values())
        return outlines

    return from_content


def areas(outlines):
    return {name: round(area.area, 6) for name, area in outlines.items()}


def square(x, y, side):
    return [[x, y], [x + side, y], [x + side, y + side], [x, y + side], [x, y]]


def feature(coordinates, kind="Polygon", **properties):
    return {
        "type": "Feature",
        "geometry": {"type": kind, "coordinates": coordinates},
        "properties": properties,
    }


def asap(*outlines):
    text = ""
    for group, points in outlines:
        corners = [f'<Coordinate Order="{i}" X="{x}" Y="{y}"/>' for i, (x, y) in enumerate(points)]
        text += f'<Annotation Name="_0" Type="Polygon" PartOfGroup="{group}"><Coordinates>'
        text += "".join(corners[::2] + corners[1::2]) + "</Coordinates></Annotation>"
    return f"<ASAP_Annotations><Annotations>{text}</Annotations></ASAP_Annotations>"


def imagescope(**layers):
    text = ""
    for number, (name, regions) in enumerate(layers.items(), 1):
        text += f'<Annotation Id="{number}" Name="{name.strip("_")}"><Regions>'
        for kind, negative, points in regions:
            vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
            text += f'<Region Type="{kind}" NegativeROA="{negative}"><Vertices>{vertices}</Vertices></Region>'
        text += "</Regions></Annotation>"
    return f"<Annotations>{text}</Annotations>"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_qupath_shapes_and_names(encoding, read):
    features = [
        feature([square(0, 0, 10), square(2, 2, 3)], classification={"name": "hole"}, name="a note"),
        feature([[square(0, 0, 10)], [square(5, 0, 10)], [square(50, 0, 1)]], "MultiPolygon", name="parts"),
        feature([[[0, 0], [10, 10], [10, 0], [0, 10]]], classification={"names": ["Tumor", "bow-tie"]}),
        feature([*square(0, 0, 10)[:-1], [0, 1]], "LineString", classification="loop"),
        feature([[0, 0], [10, 0], [10, 10]], "LineString", name="ruler"),
        feature([3, 4], "Point", name="dot"),
        feature([square(0, 0, 2)]) | {"properties": None},
    ]
    outlines = read({"type": "FeatureCollection", "features": features}, encoding)
    assert areas(outlines) == {"hole": 91, "parts": 151, "Tumor: bow-tie": 50, "loop": 100, "": 4}


def test_a_scribble_that_doubles_back_is_repaired(read):
    scribble = [[5, 0], [4, 6], [4, 3], [1, 5], [5, 3], [0, 1], [4, 4], [4, 1]]
    assert read(feature([scribble]))[""].contains(shapely.MultiPoint([(3, 2.8), (4.5, 1.5), (4.2, 4)]))


def test_qupath_detections_and_frames_are_not_outlines(read):
    cell = feature([square(1, 1, 1)], objectType="cell", name="cell")
    tumour = feature([square(0, 0, 5)], objectType="annotation", name="tumour", childObjects=[cell])
    core = feature([square(0, 0, 90)], objectType="tmaCore", name="A-1", childObjects=[tumour])
    assert areas(read(core)) == {"tumour": 25}
    assert areas(read([cell])) == {"cell": 1}
    assert read([]) == read({"type": "FeatureCollection", "features": []}) == {}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_asap_exclusions_order_and_decimal_commas(encoding, read):
    commas = [("20,5", 0), ("22,5", 0), ("22,5", 2), ("20,5", 2)]
    text = asap(("Tumour", square(0, 0, 10)), ("Exclusion", square(2, 2, 3)), ("None", commas))
    assert areas(read(text, encoding)) == {"Tumour": 100, "Exclusion": 9, "": 4}
    assert areas(by_class(read(text), BINARY, {}, "file")) == {1: 95}


def test_imagescope_negative_pens_cut_their_own_layer_alone(read):
    tumour = [(0, 0, square(0, 0, 10)), (0, 1, square(2, 2, 4)), (0, 0, square(3, 3, 1))]
    other = [(1, 0, square(0, 0, 10)[:4]), (4, 0, [(50, 0), (60, 60)])]
    outlines = read(imagescope(tumour=tumour, _=other, round=[(2, 0, [(0, 0), (20, 10)])]))
    assert areas(outlines) == {"tumour": 85, "Layer 2": 100, "round": pytest.approx(np.pi * 50, rel=1e-3)}
    assert areas(read(imagescope(_=other))) == {"": 100}


def test_histomics_shapes(read):
    turned = {"center": [50, 50, 0], "width": 20, "height": 2, "rotation": np.pi / 4}
    elements = [
        {"type": "polyline", "closed": True, "points": square(0, 0, 10), "holes": [square(1, 1, 2)]},
        {"type": "rectangle", "group": "bar", "label": {"value": "a note"}, **turned},
        {"type": "circle", "center": [0, 0, 0], "radius": 10, "label": {"value": "disc"}},
        {"type": "point", "center": [0, 0, 0], "group": "dot"},
    ]
    outlines = read([{"annotation": {"name": "layer", "elements": elements}}])
    assert areas(outlines) == {"layer": 96, "bar": 40, "disc": pytest.approx(np.pi * 100, rel=1e-3)}
    assert outlines["bar"].contains(shapely.Point(56, 56))


def test_a_mask_image_gives_its_pixels_exactly(slide, tmp_path, monkeypatch):
    labels = np.random.default_rng(0).integers(0, 3, (25, 38), np.uint8)
    Image.fromarray(labels).save(tmp_path / "labels.png")
    outlines = read_outlines(tmp_path / "labels.png", slide)
    assert areas(outlines) == {str(value): 400 * (labels == value).sum() for value in (1, 2)}
    shapes = by_class(outlines, GRADES, {"3": ["1"], "4": ["2"]}, "file")
    np.testing.assert_array_equal(rasterise(shapes, 0, 0, 760, 38)[:25], labels)

    Image.fromarray(labels == 1).save(tmp_path / "white.png")
    assert areas(read_outlines(tmp_path / "white.png", slide)) == {"": outlines["1"].area}
    Image.fromarray(np.uint8([(0, 0, 0), (255, 0, 0), (0, 128, 0)])[labels]).save(tmp_path / "colours.png")
    assert read_outlines(tmp_path / "colours.png", slide)["#008000"].equals(outlines["2"])

    monkeypatch.setattr(masks, "PREFERRED_PX", 1000)
    with tifffile.TiffWriter(tmp_path / "pyramid.tif") as tiff:
        tiff.write(np.zeros((50, 76), np.uint8), subifds=1, tile=(16, 16))
        tiff.write(labels, subfiletype=1, tile=(16, 16))
    assert areas(read_outlines(tmp_path / "pyramid.tif", slide)) == areas(outlines)


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("", "cannot be read"),
        ("x,y\n1,2", "cannot be read"),
        ("7", "cannot be read"),
        ('{"shapes": []}', "'type' is missing"),
        ("<Annotations><Annotation>", "cannot be read"),
        ("<annotations/>", "neither ASAP's XML nor ImageScope's"),
        ('<?xml version="1.0" encoding="ansi"?><Annotations/>', "cannot be read"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><Annotations>&b;</Annotations>', "cannot be read"),
        (feature([[[0, 0], [1, float("nan")], [2, 0]]]), "not a pair of pixel coordinates"),
        (feature([[0, 0], [1, 1], [2, 0]]), "not a pair of pixel coordinates"),
        (feature([1, 2], "Circle"), "'Circle' is no GeoJSON geometry"),
        (feature([1, 2], "Point"), "only dots and lines"),
        pytest.param("[" * 40 + "]" * 40, "nested more than 32 deep", id="deep"),
        pytest.param("[" * 100_000, "nested more than 32 deep", id="very deep"),
    ],
)
def test_a_bad_file_is_named_with_a_remedy(content, fault, read):
    with pytest.raises(InputError, match=fault) as error:
        read(content)
    assert error.value.problems[0].file.endswith("file")


def test_a_missing_or_huge_file_is_refused(slide, tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_outlines(tmp_path / "a.geojson", slide)
    with (tmp_path / "a.geojson").open("wb") as stream:
        stream.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="larger than 64 MB"):
        read_outlines(tmp_path / "a.geojson", slide)


def test_names_find_their_classes():
    outlines = {
        "Tumour ": box(0, 0, 1, 1),
        "": box(2, 0, 4, 1),
        "CA": box(5, 0, 9, 1),
        "roi": box(0, 0, 99, 99),
    }
    assert areas(by_class(outlines, BINARY, {"TUMOUR": ["ca"], "ignore": ["ROI"]}, "file")) == {1: 7}
    assert areas(by_class({"4.0": box(0, 0, 2, 1)}, GRADES, {}, "file")) == {2: 2}
    assert by_class({"benign": box(0, 0, 1, 1)}, BINARY, {}, "file") == by_class({}, BINARY, {}, "file") == {}


@pytest.mark.parametrize(
    ("name", "classes", "names", "message"),
    [
        ("tumor", BINARY, {}, "a.xml: Outlines named 'tumor'.*Known: benign, tumour.*`outlines:`.*`ignore`"),
        ("", GRADES, {}, "have no name"),
        ("a", BINARY, {"tumor": ["a"]}, "'tumor', under `outlines:`.*Did you mean 'tumour'"),
        ("a", BINARY, {"tumour": ["a"], "benign": ["A"]}, "two classes"),
    ],
)
def test_a_name_without_one_class_is_an_error(name, classes, names, message):
    with pytest.raises(InputError, match=message):
        by_class({name: box(0, 0, 1, 1)}, classes, names, "a.xml")


@pytest.mark.parametrize(
    ("outlines", "expected"),
    [
        ({"3": box(0, 0, 10, 10), "benign": box(2, 2, 4, 4)}, {1: 96}),
        ({"3": box(0, 0, 10, 10), "benign": box(5, 0, 15, 10)}, {1: 50}),
        ({"3": box(2, 2, 4, 4), "benign": box(0, 0, 10, 10)}, {1: 4}),
        ({"3": box(2, 2, 4, 4), "4": box(0, 0, 10, 10)}, {1: 4, 2: 96}),
        ({"3": box(0, 0, 10, 10), "4": box(5, 0, 15, 10)}, {1: 50, 2: 100}),
        ({"3": box(0, 0, 10, 10), "benign": box(0, 0, 10, 10)}, {}),
    ],
    ids=["a hole", "a cut", "tumour in normal", "a focus", "the later class", "a tie"],
)
def test_where_classes_overlap(outlines, expected):
    assert areas(by_class(outlines, GRADES, {}, "file")) == expected


@given(st.integers(0, 10**6))
def test_a_raster_holds_the_pixels_whose_centres_are_inside(seed):
    random = np.random.default_rng(seed)
    area = polygon(random.uniform(-20, 120, (12, 2)), [random.uniform(20, 80, (4, 2))])
    (x, y), size = random.uniform(-50, 80, 2), random.uniform(10, 150)
    centres = (np.arange(24) + 0.5) * size / 24
    assert area.is_valid
    expected = 3 * shapely.contains_xy(area, *np.meshgrid(x + centres, y + centres))
    np.testing.assert_array_equal(rasterise({3: area}, x, y, size, 24), expected)


@pytest.mark.parametrize(
    ("area", "share"),
    [
        (box(10, 10, 300, 400), 0),
        (box(100, 100, 101, 101), 0),
        (box(280, 0, 480, 100), 0.5),
        (box(-300, 0, 100, 100), 0.75),
        (box(0, 0, 10, 10).union(box(9000, 0, 9030, 10)), 0.75),
        (shapely.Polygon(), 0),
    ],
)
def test_the_share_that_misses_the_tissue(area, share, slide):
    left_half = Tissue(np.tile(np.arange(76) < 38, (50, 1)), 1)
    assert share_off_tissue({1: area}, left_half, slide) == pytest.approx(share, abs=0.03)
