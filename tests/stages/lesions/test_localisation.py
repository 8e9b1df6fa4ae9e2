from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image
from skimage import draw, measure

from slidetrial.errors import InputError
from slidetrial.models import stitching
from slidetrial.models.regions import find_regions
from slidetrial.models.stitching import Frame, HeatMap, stitch
from slidetrial.slides.lesions import lesions_in
from slidetrial.stages.localisation.answers import answer_of
from slidetrial.stages.localisation.measures import detections_of
from slidetrial.stages.localisation.survey import Survey
from slidetrial.study.lesion_settings import Localisation
from slidetrial.study.load import load_study

MPP, CELL_UM = 0.5, 5
FRAME = Frame((6000, 4000), MPP, 100)


def box(left, top, right, bottom):
    """In microns."""
    return shapely.box(*np.divide((left, top, right, bottom), MPP))


def surveyed(*slides):
    """Each slide is its outlines, and its marks as (x, y, score) in microns; None for no result."""
    survey = Survey(Localisation())
    for n, (shapes, marks) in enumerate(slides):
        heat = np.zeros((400, 600))
        for x, y, score in marks or ():
            heat[int(y // CELL_UM), int(x // CELL_UM)] = score
        answer = answer_of(HeatMap(heat, np.zeros(2), CELL_UM / MPP, FRAME), survey.settings)
        survey.add(
            (f"s{n}", f"p{n}"), shapely.union_all(shapes), MPP, {"m": None if marks is None else answer}
        )
    found = detections_of(*map(survey.table, ("slides", "lesions", "false_marks")))
    return sorted(found.lesion_score), sorted(found.false_score), found.points()


def test_a_mark_hits_within_the_margin_and_is_false_beyond_it():
    assert surveyed(([box(500, 500, 900, 900)], [(932, 700, 0.6), (700, 942, 0.9)]))[:2] == ([0.6], [0.9])


def test_outlines_merge_when_their_margins_meet():
    for gap_um, expected in ((70, [0.7]), (80, [-np.inf, 0.7])):
        pair = [box(100, 100, 500, 500), box(500 + gap_um, 100, 1000, 500)]
        assert surveyed((pair, [(300, 300, 0.7)]))[0] == expected


def test_a_tiny_lesion_counts_neither_way():
    shapes = [box(100, 100, 200, 200), box(600, 100, 700, 200), box(1000, 1000, 1400, 1400)]
    assert surveyed((shapes, [(150, 150, 0.9)]))[:2] == ([-np.inf], [])


def test_a_lesion_takes_its_highest_hit_and_the_others_are_not_false():
    marks = [(550, 550, 0.4), (700, 700, 0.8), (850, 850, 0.6)]
    assert surveyed(([box(500, 500, 900, 900)], marks))[:2] == ([0.8], [])


def test_a_hole_is_filled_with_what_lies_in_it():
    ring = box(100, 100, 1500, 1500).difference(box(200, 200, 1400, 1400))
    assert surveyed(([ring, box(600, 600, 1000, 1000)], [(400, 400, 0.5)]))[:2] == ([0.5], [])


def test_a_failed_slide_misses_its_lesions_and_still_divides_the_false_marks():
    lesion = [box(500, 500, 900, 900)]
    points = surveyed((lesion, [(700, 700, 0.9)]), (lesion, None), ([], [(9, 9, 0.5)]), ([], []))[2]
    assert points[["false_marks", "sensitivity"]].to_numpy().tolist() == [[0, 0], [0, 0.5], [0.25, 0.5]]


def test_size_is_the_major_axis_that_scikit_image_measures():
    corners = np.array([(20, 30), (380, 120), (300, 260), (150, 140), (40, 200)])
    (region,) = measure.regionprops(draw.polygon2mask((400, 400), corners).astype(int))
    size_um = lesions_in(shapely.Polygon(corners), 2, 0).sizes_um
    assert size_um == pytest.approx([2 * region.axis_major_length], rel=0.01)


def test_tiles_are_stitched_where_they_lie_and_a_large_map_is_averaged(monkeypatch):
    xy, cells = np.array([[250.0, -50], [50, 50]]), np.zeros((2, 2, 4, 4))
    cells[0, 1, 3, 0], cells[1, 1] = 0.8, 0.6
    parts = [{"xy": xy[n : n + 1], "cells": cells[n : n + 1]} for n in (1, 0)]
    regions = find_regions(stitch(xy, parts, FRAME), 0.5)
    assert regions.marks[regions.peaks.argmax()].tolist() == [262.5, 37.5]
    assert np.abs(regions.marks[regions.peaks.argmin()] - 100).max() == 12.5
    assert stitch(xy[1:], parts, FRAME).heat.tolist() == [[0.6] * 4] * 4
    monkeypatch.setattr(stitching, "MOST_CELLS", 24)
    assert stitch(xy, parts, FRAME).heat[1].tolist() == [0, 0, 0, 0, 0.2, 0]


@pytest.mark.parametrize("cell_px", [7, 90])
def test_the_shared_area_is_that_of_exact_geometry(cell_px):
    mask = np.random.default_rng(0).random((12, 15)) < 0.5
    heat_map = HeatMap(mask * 1.0, np.array([-5.0, 20]), cell_px, FRAME)
    corners = np.argwhere(mask)[:, ::-1] * cell_px + heat_map.corner
    cells = shapely.union_all(shapely.box(*corners.T, *(corners + cell_px).T))
    area = shapely.Point(7 * cell_px, 20 + 5 * cell_px).buffer(3.3 * cell_px)
    assert heat_map.shared_px(mask, area) == pytest.approx(cells.intersection(area).area, rel=0.002)
    assert heat_map.area_px(mask) == pytest.approx(cells.intersection(shapely.box(0, 0, 6000, 4000)).area)


def test_a_study_counts_lost_slides_as_misses_and_judges_its_criteria(
    tiny, look, job, tmp_path, forbid_forward_passes
):
    slides = tiny.write_slides(tmp_path, 40, tiny.Faults())
    Path("image1.png").write_bytes(Path("image1.png").read_bytes()[:20])
    Image.new("RGB", (128, 128), tiny.GLASS).save("image3.png")
    slides.loc[5, "outlines"] = ""
    criteria = [{"metric": "froc", "at_least": 0.5}, {"metric": "dice", "at_most": 0.5}]
    answers = look(tiny.protocol(criteria=criteria), "localisation", slides=slides)
    froc = answers.estimate("froc")
    assert (froc.estimate, froc.n) == (pytest.approx(17 / 19), 39)
    assert "2 slides without a result" in froc.note and "1 slide left out" in froc.note
    areas = answers.table("localisation", "slides").query("outlined_mm2 > 0").set_index("slide_id")
    each = 2 * areas["shared_mm2"] / (areas["outlined_mm2"] + areas["model_mm2"])
    assert each[each < 0.85].to_dict() == {"slide1": 0, "slide3": 0}
    assert answers.estimate("slide_dice").estimate == pytest.approx(each.sum() / 19)
    assert answers.rows(metric="lesion_sensitivity").query("group.str.startswith('size')")["n"].sum() == 19
    assert list(answers.rows("findings", check="criterion")["status"]) == ["pass", "fail"]

    forbid_forward_passes()
    slides.loc[5, "label"] = "benign"
    slides.to_csv("slides.csv", index=False)
    for name in ("tables", "reference", "localisation"):
        job(name)
    assert list(answers.table("localisation", "false_marks")["slide_id"]) == ["slide5"]


def test_a_model_that_looks_elsewhere_finds_nothing_and_falls_short_of_the_raters(tiny, look, tmp_path):
    slides, reads = tiny.write_slides(tmp_path, 30, tiny.Faults()), []
    tiny.write_network(tmp_path / "red.onnx", (30, 0, 0), -19.5)
    for n in range(1, 30, 2):
        lesion = tiny.draw(1, tiny.Faults(), np.random.default_rng(n))[1]
        half = lesion.intersection(shapely.box(0, 0, lesion.centroid.x, 128))
        for rater, shape in (("whole", lesion), ("half", half if n > 1 else lesion)):
            reads.append((f"slide{n}", rater, "tumour", tiny.write_outline(Path(f"{rater}{n}.json"), shape)))
    ratings = pd.DataFrame(reads, columns=["slide_id", "rater", "label", "outlines"])
    models = {"m": tiny.NETWORK, "red": tiny.NETWORK | {"network": "red.onnx"}}
    protocol = tiny.protocol(models=models, ratings="ratings.csv")
    answers = look(protocol, "localisation", slides=slides, ratings=ratings)
    assert answers.estimate("dice", "half", group="against=whole").estimate == pytest.approx(2 / 3, abs=0.04)
    assert answers.estimate("dice", group="against=whole").lower > 0.9
    assert answers.estimate("dice", "red").upper < 0.05
    statuses = answers.rows("findings", check="outlines_vs_raters").set_index("subject")["status"]
    assert statuses.to_dict() == {"m": "pass", "red": "fail"}


def test_without_outlines_it_says_what_to_add(tiny, look, tmp_path):
    slides = tiny.write_slides(tmp_path, 4, tiny.Faults()).drop(columns="outlines")
    answers = look(
        tiny.protocol(criteria=[{"metric": "dice", "at_least": 0.5}]), "localisation", slides=slides
    )
    assert "`outlines`" in answers.finding("localisation", status="not_assessed").summary
    assert answers.finding("criterion").status == "not_assessed"


def test_a_criterion_on_part_of_the_test_split_is_refused(tiny, write_study):
    with pytest.raises(InputError, match="whole test split"):
        load_study(
            write_study(tiny.protocol(criteria=[{"metric": "dice", "at_least": 0.5, "class": "tumour"}]))
        )
