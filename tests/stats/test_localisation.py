import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr, ndtri

from slidetrial.stats import Sample
from slidetrial.stats.localisation import MISSED, Detections, dice, dice_difference, froc

RATES = [0.25, 0.5, 1, 2]


def test_froc_reproduces_rjafroc(data):
    folder = data / "tables" / "froc_zanca"
    cases, lesions, marks = (pd.read_csv(folder / f"{name}.csv") for name in ("cases", "lesions", "marks"))
    marks = marks.query("modality == 1 and reader == 3")
    lesions, false = lesions.merge(marks.dropna(), how="left"), marks[marks["lesion"].isna()]
    row_of = pd.Index(cases["case"]).get_indexer
    hits = lesions["rating"].fillna(MISSED).to_numpy()
    found = Detections(
        len(cases), row_of(lesions["case"]), hits, row_of(false["case"]), false["rating"].values
    )
    expected = json.loads((folder / "expected.json").read_text())["results"][0]["value"]
    assert list(found.points()["false_marks"]) == pytest.approx(expected["x"])
    assert list(found.points()["sensitivity"]) == pytest.approx(expected["y"])
    # At no false mark, on the line between two points, and beyond the last.
    between = (expected["y"][2] + expected["y"][3]) / 2
    values = froc(found, Sample(cases["case"]), [0, 0.015, 8]).values
    assert list(values) == pytest.approx([expected["y"][2], between, expected["y"][5]])


def simulated(random, slides=80):
    """Four false marks a slide from N(0, 1), and lesions from N(1.5, 1) that are alike within a slide."""
    lesion = np.repeat(np.arange(slides), random.poisson(1.2, slides))
    false = np.repeat(np.arange(slides), random.poisson(4, slides))
    scores = 1.5 + 0.8 * random.normal(size=slides)[lesion] + 0.6 * random.normal(size=len(lesion))
    return Detections(slides, lesion, scores, false, random.normal(size=len(false)))


def test_the_interval_covers_the_true_score():
    truth, covered = ndtr(1.5 + ndtri(np.array(RATES) / 4)).mean(), []
    for seed in range(200):
        sample = Sample(np.arange(80), 200, seed)
        score = froc(simulated(np.random.default_rng(seed)), sample, RATES).mean_at(range(4))
        covered.append(score.lower <= truth <= score.upper)
    assert 0.92 <= np.mean(covered) < 1


def test_copies_of_every_slide_do_not_narrow_the_band():
    once = simulated(np.random.default_rng(0))
    parts = [(once.lesion_slide, once.lesion_score), (once.false_slide, once.false_score)]
    twice = Detections(
        160, *(x for slide, score in parts for x in (np.r_[slide, slide + 80], np.r_[score, score]))
    )
    a, b = (froc(d, Sample(np.arange(d.slides) % 80), RATES).mean_at([1]) for d in (once, twice))
    assert (b.estimate, b.lower, b.upper) == pytest.approx((a.estimate, a.lower, a.upper))


def test_finding_every_lesion_leaves_doubt_and_no_lesion_leaves_nothing():
    none, sample = (np.array([], int), np.array([])), Sample(np.arange(30))
    perfect = froc(Detections(30, np.arange(30), np.ones(30), *none), sample, RATES).mean_at([0])
    assert perfect.estimate == 1 and 0.85 < perfect.lower < 0.93
    assert np.isnan(froc(Detections(30, *none, *none), sample, RATES).mean_at([0]).estimate)


def test_pooled_dice_weighs_by_area():
    areas, sample = np.array([[1, 2], [0, 8]] * 15), Sample(np.arange(30))
    assert dice(areas, sample).estimate == pytest.approx(0.2)
    assert dice_difference(areas, areas * (0.5, 1), sample).estimate == pytest.approx(0.1)
