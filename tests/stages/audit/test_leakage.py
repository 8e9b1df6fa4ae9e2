from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

from slidetrial import layout
from slidetrial.files import write_parquet
from slidetrial.simulate.design import Design
from slidetrial.simulate.write import write_cohort
from slidetrial.stages import ingest
from slidetrial.stages.audit import leakage
from slidetrial.study.load import load_study

TASK = "task: {type: binary, classes: [benign, bcc]}\nslides: slides.csv\n"
IMPORTED = TASK + "models: {m: {predictions: scores.csv, threshold: 0.5}}\n"
LISTED = TASK + "models: {m: {predictions: scores.csv, threshold: 0.5, trained_on: seen.csv}}\n"


def cohort(**changes):
    """Thirty patients with a slide each: 10 train, 5 tune, 15 test. Each change maps rows to new cells."""
    numbers = np.arange(30)
    slides = pd.DataFrame(
        {
            "slide_id": [f"s{n}" for n in numbers],
            "patient_id": [f"P{n:03}" for n in numbers],
            "split": np.repeat(["train", "tune", "test"], [10, 5, 15]),
            "site": np.repeat(["North", "South"], [20, 10]),
            "label": np.where(numbers % 2, "bcc", "benign"),
            "rescan_of": "",
        }
    )
    for column, cells in changes.items():
        slides.loc[list(cells), column] = list(cells.values())
    return slides


@pytest.fixture
def audit(write_study, tmp_path, monkeypatch):
    """Run the job, and return the findings by check and each left-out slide's reason."""

    def run(protocol, slides, images=None, **tables):
        monkeypatch.chdir(tmp_path)
        tables.setdefault("scores", slides[["slide_id"]].assign(score=0.5))
        study = load_study(write_study(protocol, slides=slides, **tables))
        ingest.run(study)
        if images is not None:
            write_parquet(layout.IMAGES, images.assign(slide_id=slides["slide_id"]))
        leakage.run(study)
        findings = pd.read_parquet(layout.table("audit", "leakage_findings")).set_index("check")
        assert not findings["summary"].str.contains(r"\b[sP]\d+").any()
        return findings, dict(pd.read_parquet(layout.LEAKS)[["slide_id", "reason"]].to_numpy())

    return run


def test_the_later_side_of_a_split_is_left_out(audit):
    findings, leaks = audit(TASK, cohort(patient_id={20: "P000", 21: "P000", 22: "P010", 11: "P001"}))
    assert set(leaks) == {"s20", "s21", "s22", "s11"}
    assert findings.status["patient_leakage"] == "fail"
    assert "3 test slides and 1 tune slide of 3 patients" in findings.summary["patient_leakage"]


def test_clean_splits_pass_but_an_imported_model_needs_its_list(audit):
    findings, leaks = audit(TASK, cohort())
    assert (findings.status["patient_leakage"], leaks) == ("pass", {})
    assert set(audit(IMPORTED, cohort())[0].status) == {"not_assessed"}


def test_a_training_list_leaves_out_test_and_tune_patients_by_either_id(audit):
    seen = "patient_id,slide_id\np020,\nX,s25\nP010,\n"
    findings, leaks = audit(LISTED, cohort(patient_id={26: "P025"}), seen=seen)
    assert set(leaks) == {"s10", "s20", "s25", "s26"}
    assert findings.status["patient_leakage"] == "fail"


@pytest.mark.parametrize(
    ("listed", "status", "told"),
    [
        ("V020", "pass", "is among the 1 on its training list."),
        ("19-4471", "pass", "another style"),
        ("P-20", "inconclusive", "leading zeros"),
        ("20", "inconclusive", "prefix"),
        ("", "not_assessed", "trained_on"),
    ],
)
def test_ids_that_are_spelled_differently_are_never_cleared_silently(audit, listed, status, told):
    findings, leaks = audit(LISTED, cohort(), seen=f"patient_id,site\n{listed},North\n")
    assert (findings.status["patient_leakage"], leaks) == (status, {})
    assert told in findings.summary["patient_leakage"]


def test_a_patient_in_two_folds(audit):
    slides = cohort(patient_id={21: "P020", 25: "P022"}).assign(split="test")
    scores = slides[["slide_id"]].assign(score=0.5, fold=slides.index % 3)
    assert audit(IMPORTED, slides, scores=scores)[1] == dict.fromkeys(("s20", "s21"), "patient in two folds")


def test_repeated_cross_validation_may_deal_new_folds(audit):
    slides = cohort().assign(split="test")
    runs = [slides[["slide_id"]].assign(score=0.5, run=run, fold=slides.index % (run + 2)) for run in (1, 2)]
    assert audit(IMPORTED, slides, scores=pd.concat(runs))[1] == {}


@pytest.mark.parametrize(
    ("sites", "status"),
    [
        (["North"], "pass"),
        (["East", " south"], "fail"),
        (["North", ""], "inconclusive"),
        ([""], "not_assessed"),
    ],
)
def test_a_site_is_external_only_if_unseen(audit, sites, status):
    findings, _ = audit(LISTED, cohort(), seen=pd.DataFrame({"patient_id": "V1", "site": sites}))
    assert findings.status["external_site"] == status


def test_a_site_that_tuned_the_threshold_is_not_external(audit):
    findings, _ = audit(LISTED, cohort(site={12: "South"}), seen="patient_id,site\nV1,North\n")
    assert findings.status["external_site"] == "fail"


def pictures(copies=(), identical=(), unreadable=()):
    noise = np.random.default_rng(0).integers(256, size=(30, 32, 32), dtype=np.uint8)
    table = pd.DataFrame({"fingerprint": list(map(str, range(30))), "status": "ok"})
    for original, copy in copies:
        noise[copy] = np.rot90(noise[original])
    table["miniature"] = [cv2.GaussianBlur(image, (0, 0), 0.8).tobytes() for image in noise]
    for original, copy in identical:
        table.loc[copy] = table.loc[original]
    table.loc[list(unreadable)] = ["empty", "no_result", None]
    return table


def with_paths(**changes):
    return cohort(**changes).assign(path="slide.svs")


def test_copies_across_splits_are_left_out_with_their_rescans(audit):
    slides = with_paths(rescan_of={22: "s20"}, patient_id={22: "P020"})
    findings, leaks = audit(TASK, slides, pictures(copies=[(0, 20)], identical=[(10, 21)]))
    assert (findings.status["duplicate_images"], set(leaks)) == ("fail", {"s20", "s21", "s22"})
    copies = pd.read_parquet(layout.table("audit", "copies")).set_index("slide_id")
    assert (copies.match["s20"], copies.match["s21"]) == ("same picture", "identical file")
    assert copies.copy_set["s0"] == copies.copy_set["s20"] != copies.copy_set["s21"]


def test_a_declared_rescan_is_no_copy_but_leaks_across_splits(audit):
    changes = {"rescan_of": {21: "s20", 2: "s22"}, "patient_id": {21: "P020", 2: "P022"}}
    findings, leaks = audit(TASK, with_paths(**changes), pictures(copies=[(20, 21), (22, 2)]))
    assert (findings.status["duplicate_images"], findings.status["patient_leakage"]) == ("pass", "fail")
    assert set(leaks) == {"s22"}


@pytest.mark.parametrize(
    ("images", "status"),
    [
        ({"copies": [(20, 21)]}, "fail"),
        ({"copies": [(0, 1)]}, "pass"),
        ({"unreadable": [0, 20]}, "pass"),
        ({"unreadable": range(10)}, "inconclusive"),
        ({"unreadable": range(30)}, "not_assessed"),
    ],
)
def test_what_crosses_no_split_is_not_left_out(audit, images, status):
    findings, leaks = audit(TASK, with_paths(), pictures(**images))
    assert (findings.status["duplicate_images"], leaks) == (status, {})


def test_an_image_in_two_folds(audit):
    slides = with_paths().assign(split="test")
    scores = slides[["slide_id"]].assign(score=0.5, fold=slides.index % 3)
    leaks = audit(IMPORTED, slides, pictures(copies=[(0, 1), (2, 5)]), scores=scores)[1]
    assert leaks == dict.fromkeys(("s0", "s1"), "image in two folds")


def test_the_simulators_copies_are_found_in_its_slides(audit, tmp_path):
    from slidetrial.files import file_digest
    from slidetrial.slides.overview import miniature, read_overview
    from slidetrial.slides.slide import open_slide

    truth = write_cohort(tmp_path, Design(patients=14, identical_copies=1, altered_copies=2)).truth
    slides, images = pd.read_csv(tmp_path / "slides.csv"), []
    for path in slides["path"]:
        with open_slide(tmp_path / path) as slide:
            images.append((file_digest(Path(tmp_path, path)), "ok", miniature(read_overview(slide))))
    leaks = audit(TASK, slides, pd.DataFrame(images, columns=["fingerprint", "status", "miniature"]))[1]
    copied = truth["glass"].isin(truth["glass"][truth["fault"].notna()])
    assert set(leaks) == set(truth["slide_id"][copied & truth["fault"].isna()])
    assert set(pd.read_parquet(layout.table("audit", "copies"))["slide_id"]) == set(truth["slide_id"][copied])
