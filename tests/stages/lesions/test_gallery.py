from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from slidetrial.stages.localisation.gallery import errors_of
from slidetrial.study.task import Task


def ranked(task, reference, **columns):
    decisions = pd.DataFrame({"score": np.nan, "probabilities": None} | columns, list("abcde"))
    errors = errors_of(task, pd.Series(reference, decisions.index), decisions)
    return errors.groupby("kind")["unit"].sum().to_dict()


def test_the_surest_error_comes_first():
    task = Task(type="binary", classes=["no", "yes"])
    found = ranked(task, [1, 1, 0, 0, np.nan], call=[0, 0, 1, 1, 1], score=[0.4, 0.1, 0.6, 0.9, 1])
    assert found == {"missed": "ba", "false": "dc"}


def test_the_furthest_grade_comes_first_and_no_result_is_no_error():
    task = Task(type="ordinal", classes=["1", "2", "3"])
    assert ranked(task, [1, 2, 0, 1, 2], call=[0, 0, 1, 1, np.nan]) == {"missed": "ba", "false": "c"}


def test_each_error_is_drawn_with_its_heat_where_the_lesion_is(tiny, look, job, tmp_path):
    slides = tiny.write_slides(tmp_path, 6, tiny.Faults())
    wrong = slides.assign(label=["tumour", "benign", *slides["label"][2:]])
    errors = look(tiny.protocol(), "localisation", slides=wrong).table("localisation", "errors")
    assert dict(zip(errors["kind"], errors["slide_id"], strict=True)) == {
        "missed": "slide0",
        "false": "slide1",
    }
    picture = np.asarray(Image.open(errors.set_index("kind")["picture"]["false"])).astype(int)
    slide, heat = np.hsplit(picture, 2)
    yellow = np.argwhere(heat[..., 1] - heat[..., 2] > 70).mean(axis=0)
    green = np.argwhere(slide[..., 1] - slide[..., 0] > 50).mean(axis=0)
    centre = tiny.draw(1, tiny.Faults(), np.random.default_rng(1))[1].centroid
    assert np.abs(np.array([yellow, green]) - (centre.y, centre.x)).max() < 2

    slides.to_csv("slides.csv", index=False)
    for name in ("tables", "reference", "localisation"):
        job(name)
    assert not list(Path("results").rglob("gallery/*/*/*.jpg"))
