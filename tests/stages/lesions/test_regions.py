import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from skimage import draw, measure

from slidetrial import layout
from slidetrial.errors import InputError
from slidetrial.models.region_classifier import FEATURES, candidates, describe, read_classifier
from slidetrial.models.stitching import Frame, HeatMap
from slidetrial.models.store import read_parts
from slidetrial.stages import cross_validation, report
from slidetrial.study.load import load_study

FCN = {"train": "fcn", "tile_px": 16, "mpp": 4, "widths": [4], "epochs": 3, "tiles_per_slide": 16}


def test_size_and_shape_are_those_of_scikit_image():
    heat = np.zeros((80, 90))
    heat[draw.ellipse(30, 40, 9, 27, rotation=0.5)], heat[70:76, 5:11] = 0.9, 0.5
    found = pd.DataFrame(
        describe(candidates(HeatMap(heat, np.zeros(2), 4, Frame((400, 400), 0.5, 64)))), columns=FEATURES
    )
    known = measure.regionprops(measure.label(heat > 0))
    assert list(np.exp(found["area"])) == pytest.approx([4 * region.area for region in known])
    ratios = [region.axis_major_length / region.axis_minor_length for region in known]
    assert list(np.exp(found["elongation"])) == pytest.approx(ratios, rel=0.01)
    assert list(found["peak"]) == pytest.approx([np.log(9), 0], abs=1e-4)


def test_on_a_users_network_the_classifier_drops_false_marks_and_keeps_the_lesions(
    tiny, look, job, tmp_path, forbid_forward_passes
):
    slides = tiny.write_slides(tmp_path, 44, tiny.Faults(specks=3), train=20)
    network = tiny.NETWORK | {"heat_maps": False}
    models = {"plain": network, "m": network | {"aggregate": "regions"}}
    answers = look(
        tiny.protocol(models=models, robustness={"levels": {"rotation": [90]}}), "localisation", slides=slides
    )
    lesions, false = (answers.table("localisation", name) for name in ("lesions", "false_marks"))
    all_found = lesions.groupby("model")["score"].min()
    left = (false["score"] >= false["model"].map(all_found)).groupby(false["model"]).sum()
    assert np.isfinite(all_found).all() and left["m"] < left["plain"] / 4
    calls = (
        answers.table("infer", "decisions").query("condition == 'baseline'").groupby("model")["call"].sum()
    )
    assert calls["plain"] == 24 and 12 <= calls["m"] <= 12 + 12 / 4  # Twelve have a tumour.
    entries = [next(read_parts(path)) for path in layout.STORE.glob("tiles/*/*")]
    # The baseline of all 44 slides, and the turned test slides once with their maps and once without.
    assert sorted("cells" in entry for entry in entries) == [False] * 24 + [True] * (44 + 24)
    assert (answers.table("localisation", "timing")["seconds"] > 0).sum() == 48

    forbid_forward_passes()
    before = layout.region_classifier("m").read_bytes()
    slides.assign(label=slides["label"].mask(slides.index == 40, "tumour")).to_csv("slides.csv", index=False)
    job("tables")
    job("reference")
    job("regions", "m", layout.region_classifier("m"))
    assert layout.region_classifier("m").read_bytes() == before


def test_a_classifier_without_outlines_to_learn_from_is_refused(tiny, look, tmp_path):
    slides = tiny.write_slides(tmp_path, 6, tiny.Faults(), train=4).drop(columns="outlines")
    with pytest.raises(InputError, match="marks 0 outlined lesions"):
        look(tiny.protocol(models={"m": tiny.NETWORK | {"aggregate": "regions"}}), slides=slides)


def test_a_damaged_classifier_is_refused(tmp_path):
    (tmp_path / "regions.json").write_text(json.dumps({"weights": [1], "bias": 0}))
    with pytest.raises(InputError, match="cannot be read"):
        read_classifier(tmp_path / "regions.json")


def test_the_whole_model_is_cross_validated_and_another_study_can_name_it(tiny, look, job, tmp_path):
    slides = tiny.write_slides(tmp_path, 32, tiny.Faults(specks=2), train=28)
    slides["patient_id"] = [f"patient{n // 4}{n % 2}" for n in range(32)]
    model = FCN | {
        "aggregate": "regions",
        "folds": 2,
        "learning_curve": [0.75],
        "epochs": 12,
        "heat_maps": False,
    }
    later = (
        "cross_validation",
        "agreement",
        "performance",
        "screens",
        "readers",
        "monitoring",
        "localisation",
        "controls",
    )
    stability = ("repeatability", "reproducibility", "robustness")
    answers = look(tiny.protocol(models={"m": model}), *later, *stability, slides=slides)
    scored = answers.table("train", "out_of_fold").merge(slides)
    assert len(scored) == 28 and scored.groupby("patient_id")["fold"].nunique().max() == 1
    assert answers.estimate("auroc", test_set="out_of_fold").estimate > 0.8
    assert {"train_patients=5", "train_patients=7"} <= set(answers.rows(stage="train")["group"])
    report.run(load_study("study.yaml"), *map(str, sorted(Path("results").glob("*/*.parquet"))))
    page = layout.REPORT.read_text()
    assert "How m learns" in page and "Time per slide" in page and "slide29" not in page

    scores = pd.read_parquet(layout.NETWORK_SCORES)
    shutil.copytree(layout.TRAINED / "m" / "model", "theirs")
    assert {path.suffix for path in Path("theirs").iterdir()} == {".onnx", ".json", ".csv"}
    look(tiny.protocol(models={"m": {"network": "theirs"}}), slides=slides[28:])
    assert list(pd.read_parquet(layout.NETWORK_SCORES)["score"]) == pytest.approx(list(scores["score"]))


def test_folds_and_shares_of_them_are_balanced():
    slides = pd.DataFrame({"patient_id": [f"p{n}" for n in range(100)], "value": [1.0] * 20 + [0.0] * 80})
    dealt = cross_validation.dealt(slides, 5, 0)
    assert list(dealt.groupby("fold")["value"].agg(["size", "sum"]).stack()) == [20, 4] * 5
    assert list(dealt.query("place <= 0.5")["value"].agg(["size", "sum"])) == [50, 10]


def test_a_rare_class_is_drawn_more_often():
    from slidetrial.models import fcn

    def share(rare):
        targets = np.array([1] * rare + [0] * 100)
        chances = fcn._chances(fcn.Examples(np.empty(0), targets, 2))
        return chances if chances is None else chances @ targets

    assert share(2) == pytest.approx(0.2) and share(40) is None
