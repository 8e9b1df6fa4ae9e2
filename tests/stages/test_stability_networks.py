import importlib
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slidetrial import layout
from slidetrial.commands.check import check_study
from slidetrial.errors import InputError
from slidetrial.models.scoring import Scorer
from slidetrial.pipeline.imaging import ImagingPlan
from slidetrial.stages.imaging import progress
from slidetrial.stages.jobs import JOBS
from slidetrial.stages.stability.sample import sampled_slides
from slidetrial.study.load import load_study
from slidetrial.study.stability_settings import STAGES, Robustness, fewest_patients
from slidetrial.study.task import Task

IN_PYTORCH = {"accelerate": False}
NOTHING_ELSE = {
    name: [] for name in ("grid_offsets", "tile_samples", "threads", "precisions", "runtimes", "devices")
}


@pytest.fixture
def planted(tmp_path, monkeypatch):
    """Write a study of planted networks into the working directory."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    write = importlib.import_module("planted_study").write_study
    monkeypatch.chdir(tmp_path)
    yield lambda *arguments, **protocol: load_study(write(tmp_path, *arguments, **protocol))
    sys.modules.pop("planted_networks", None)


def job(study, name, *arguments):
    function = getattr(importlib.import_module(f"slidetrial.stages.{JOBS[name].module}"), JOBS[name].function)
    function(study.only(JOBS[name].keys), *map(str, arguments))


def infer(study):
    job(study, "tables")
    job(study, "inspect", 0, 1, "part.parquet")
    job(study, "images", "part.parquet")
    job(study, "leakage")
    job(study, "reference")
    for model in study.models:
        job(study, "prepare", model, layout.PREPARED / model)
    job(study, "shards", layout.SHARDS)
    parts = ImagingPlan.scored(layout.SHARDS)
    for part in parts:
        order = layout.SHARDS / "orders" / part.parts[-3] / f"{part.parts[-2]}.json"
        job(study, "score", order, layout.SHARDS / "slides" / f"{part.stem}.json", part)
    job(study, "networks", layout.SHARDS, *parts)
    return pd.read_parquet(layout.NETWORK_SCORES).set_index(["condition", "slide_id"])["score"].sort_index()


def test_planted_networks_are_told_apart(planted):
    wide = {"margin": 0.2}
    study = planted(
        44,
        dict.fromkeys(["stable", "colour", "texture", "dropout", "batch", "constant"], IN_PYTORCH),
        draws=200,
        repeatability={"margin": 0.16},
        reproducibility=wide | NOTHING_ELSE | {"batch_sizes": [1, 4]},
        robustness=wide | {"levels": {"stain": [-0.2], "blur": [1], "rotation": [90]}},
    )
    infer(study)
    for name in ("scores", *STAGES):
        job(study, name)
    findings = pd.concat(pd.read_parquet(layout.table(stage, "findings")) for stage in STAGES)
    findings = findings[findings["status"] != "not_assessed"]
    status = findings.assign(source=findings["group"].str.removeprefix("condition="))
    status = status.pivot(index="source", columns="subject", values="status")
    assert set(status.index) == {"rerun", "batch_size", "stain", "blur", "rotation"}
    assert set(status["stable"]) == {"pass"} and set(status["constant"]) == {"inconclusive"}
    assert status.loc[["stain", "rotation"], "colour"].tolist() == ["fail", "pass"]
    assert status.loc["blur", "texture"] == status.loc["rerun", "dropout"] == "fail"
    assert status.loc[["rerun", "batch_size"], "batch"].tolist() == ["pass", "fail"]
    # Four is the batch that they have anyway, which would pass without showing anything.
    assert "batch_size:4" not in set(pd.read_parquet(layout.SCORES)["condition"])


def test_only_what_is_new_is_computed_and_only_on_the_sample(planted, monkeypatch, capsys):
    computed, over = [], Scorer.over

    def counting(scorer, slide, grid, perturbations, *rest):
        computed.extend(perturbations)
        return over(scorer, slide, grid, perturbations, *rest)

    def run(levels, factor=1, patients=10):
        body = f"return (pixels * generator.uniform(1 - level, {factor}, pixels.shape)).astype('uint8')"
        Path("own").mkdir(exist_ok=True)
        Path("own/mine.py").write_text(f"def speckle(pixels, level, generator, mpp):\n    {body}\n")
        custom = {"speckle": {"function": "own/mine.py:speckle", "levels": [0.5]}}
        computed.clear()
        return infer(
            planted(
                patients,
                {"colour": IN_PYTORCH},
                repeatability={"reruns": 0},
                reproducibility=NOTHING_ELSE | {"batch_sizes": [], "tile_samples": [0.5]},
                robustness={"levels": levels, "custom": custom, "per_class": 3},
            )
        )

    monkeypatch.setattr(Scorer, "over", counting)
    monkeypatch.setattr(progress, "WITHIN_SLIDE_S", 0)
    levels = {"noise": [0, 10], "fgsm": [-2, 2]}
    first = run(levels)
    printed = capsys.readouterr()
    assert "robustness: 5 conditions on 6 slides" in printed.out and "12 of 24 tile scores" in printed.err
    sampled = first["baseline"][first["noise:0"].index]
    assert len(sampled) == 6 and first["noise:0"].equals(sampled)
    assert (first["fgsm:-2"] < sampled).all() and (sampled < first["fgsm:2"]).all()
    assert (first["tile_sample:0.5"] != first["baseline"]).all()
    assert run(levels | {"blur": [1]}).drop("blur:1").equals(first)
    assert computed == ["blur:1"] * 6
    assert (run(levels, factor=0.9)["speckle:0.5"] != first["speckle:0.5"]).all()
    assert computed == ["speckle:0.5"] * 6
    # Without the store, among other slides and in other shards, the random changes are the same.
    layout.STORE.rename("old")
    both = pd.concat([first, run(levels, patients=13)], axis=1, keys=["a", "b"]).dropna()
    assert len(both.loc["noise:10"]) >= 3 and both["a"].equals(both["b"])


@pytest.mark.parametrize(
    ("protocol", "told"),
    [
        ({"reproducibility": {"environments": {"other": "nowhere"}}}, "cannot be started"),
        ({"robustness": {"custom": {"mine": {"function": "mine.py:shaky", "levels": [1]}}}}, "in two ways"),
        (
            {"robustness": {"custom": {"mine": {"function": "absent.py:f", "levels": [1]}}}},
            "cannot be loaded",
        ),
        ({"robustness": {"custom": {"blur": {"function": "mine.py:shaky", "levels": [1]}}}}, "is taken"),
        ({"robustness": {"levels": {"rotation": [45]}}}, "multiples of 90"),
        ({"robustness": {"levels": {"jpeg": [0]}}}, "between 1 and 100"),
        ({"robustness": {"levels": ["blurr"]}}, "not a perturbation"),
    ],
)
def test_bad_settings_are_refused_before_a_run(planted, protocol, told):
    Path("mine.py").write_text(
        "import numpy\ndef shaky(pixels, *_):\n    return numpy.random.permutation(pixels)\n"
    )
    with pytest.raises(InputError, match=told):
        check_study(planted(2, {"colour": {}}, **protocol).path)


def test_a_list_of_names_takes_the_suggested_levels():
    assert Robustness(levels=["jpeg", "mirror"]).conditions == ["jpeg:70", "jpeg:50", "jpeg:30", "mirror:1"]
    assert fewest_patients(0.05) == 73


def cohort(patient_of, positive):
    ids = [f"s{n}" for n in range(len(patient_of))]
    slides = pd.DataFrame({"slide_id": ids, "patient_id": patient_of, "rescan_of": None})
    cases = slides.set_index("slide_id").assign(split="test", _leaked=False, _value=np.array(positive, float))
    return slides, cases


BINARY = Task(type="binary", classes=["a", "b"])


def test_the_sample_is_stratified_spread_over_patients_and_free_of_leaks():
    slides, cases = cohort([0] * 500 + list(range(1, 501)), [0] * 970 + [1] * 30)
    cases.loc["s995":, "_leaked"] = True
    cases.loc["s990":"s994", "split"] = "tune"
    taken = cases.loc[sampled_slides(slides, cases, BINARY, 73, seed=1)]
    assert taken.groupby("_value")["patient_id"].nunique().tolist() == [73, 20] and len(taken) == 93


@given(st.lists(st.tuples(st.integers(0, 12), st.booleans()), min_size=2, max_size=40), st.integers(0, 99))
def test_a_new_slide_displaces_at_most_one_other(rows, seed):
    before, after = (
        set(sampled_slides(*cohort(*zip(*own, strict=True)), BINARY, 5, seed)) for own in (rows[:-1], rows)
    )
    assert len(before - after) <= 1 and after - before <= {f"s{len(rows) - 1}"}
