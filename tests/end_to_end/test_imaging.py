"""One small simulated study, run from a built wheel outside the checkout, and then changed step by step."""

import os
import shutil
import subprocess
import sys
import zipfile

import pandas as pd
import pytest

from slidetrial import bundle
from slidetrial.simulate.design import Design
from slidetrial.simulate.write import write_cohort

PROTOCOL = """
seed: 1
draws: 200
task: {type: binary, classes: [benign, bcc]}
slides: slides.csv
ratings: ratings.csv
models:
  $(my) model:
    {train: fcn, tile_px: 32, mpp: 4, widths: [4, 8], epochs: 8, aggregate: mean, threshold: youden}
reproducibility: {tile_samples: [], batch_sizes: [], threads: [], precisions: [], runtimes: [], devices: []}
robustness: {levels: {blur: [4]}}
"""


@pytest.fixture(scope="module")
def run(slidetrial, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", site]
    subprocess.run(build, cwd=bundle.ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(site.glob("*.whl"))) as wheel:
        wheel.extractall(site)

    def run(folder, *stages):
        printed = slidetrial("run", folder, *stages, cwd=site, env=os.environ | {"PYTHONPATH": str(site)})
        assert str(site / "slidetrial" / "bundled") in subprocess.check_output(
            [sys.executable, "-c", "from slidetrial.bundle import ROOT; print(ROOT)"], cwd=site, text=True
        )
        return printed

    return run


@pytest.fixture(scope="module")
def study(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("imaging") / "étude d'essai"
    write_cohort(
        folder, Design(patients=16, slides_per_patient=1, train_share=0.4, tune_share=0.25, rescan_share=0.3)
    )
    (folder / "study.yaml").write_text(PROTOCOL)
    run(folder)
    return folder


def computed(folder):
    """What took a forward pass or training, with its date."""
    store = folder / "results" / ".store"
    return {p.name: p.stat().st_mtime_ns for kind in ("tiles", "trained") for p in store.glob(f"{kind}/*/*")}


def scores(folder):
    return (
        pd.read_csv(folder / "results" / "scores.csv")
        .set_index(["slide_id", "condition"])["score"]
        .sort_index()
    )


def test_every_stage_answers_and_the_report_names_nobody(study):
    findings = pd.read_csv(study / "results" / "findings.csv")
    assessed = set(findings.loc[findings["status"] != "not_assessed", "check"])
    assert {"slide_quality", "patient_leakage", "rater_agreement", "repeatability", "robustness"} <= assessed
    table = scores(study).unstack().dropna()
    assert {"baseline", "rerun:2", "grid_offset:0.5", "blur:4"} == set(table)
    assert table["rerun:2"].equals(table["baseline"]) and (table["blur:4"] != table["baseline"]).all()
    page = (study / "results" / "report.html").read_text()
    slides = pd.read_csv(study / "slides.csv")
    assert not [name for name in (*slides["slide_id"], *slides["patient_id"], "étude") if name in page]


def test_a_second_run_does_nothing(run, study):
    assert "Nothing to be done" in run(study)


def test_a_moved_study_with_a_corrected_test_label_scores_nothing_again(run, study):
    moved = shutil.copytree(study, study.with_name("moved"))
    slides = pd.read_csv(moved / "slides.csv")
    first = slides.query("split == 'test'").index[0]
    slides.loc[first, "label"] = {"bcc": "benign", "benign": "bcc"}[slides.loc[first, "label"]]
    slides.to_csv(moved / "slides.csv", index=False)
    assert "score shard" not in run(moved, "infer")
    assert computed(moved) == computed(study)
    pd.testing.assert_series_equal(scores(moved), scores(study))


def test_a_slide_replaced_by_an_older_file_is_scored_again_and_no_other(run, study, data):
    copy = shutil.copytree(study, study.with_name("replaced"))
    slide = pd.read_csv(copy / "slides.csv").query("split == 'test' and rescan_of.isna()").iloc[0]
    shutil.copyfile(data / "slides" / "CMU-1-Small-Region.svs", copy / slide["path"])
    os.utime(copy / slide["path"], (0, 0))
    run(copy, "infer")
    changed = scores(copy) != scores(study)
    assert set(changed[changed].index.get_level_values("slide_id")) == {slide["slide_id"]}
    assert scores(copy).notna().all()
    assert len(computed(copy).items() - computed(study).items()) == 4


def test_a_second_run_from_scratch_gives_the_same_estimates(run, study):
    again = shutil.copytree(
        study, study.with_name("again"), ignore=shutil.ignore_patterns("results", ".snakemake")
    )
    run(again, "performance", "robustness", "--cores", "1")
    for table in ("performance/estimates", "robustness/estimates", "agreement/estimates", "infer/scores"):
        first, second = (
            pd.read_parquet(folder / "results" / f"{table}.parquet") for folder in (study, again)
        )
        assert len(first)
        pd.testing.assert_frame_equal(first, second, check_exact=True)
