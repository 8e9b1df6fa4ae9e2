import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, norm
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from slidetrial.simulate.cohort import make_cohort
from slidetrial.simulate.design import Design

LARGE = Design(patients=20_000, raters=0, rescan_share=0)


def scored(design):
    cohort = make_cohort(design)
    slides = cohort.slides.merge(cohort.vendor[cohort.vendor.run == 1])
    return slides.assign(positive=slides.label == "bcc", called=slides.score >= 0.5)


@given(st.integers(0, 2**32), st.integers(1, 60), st.floats(1, 3))
def test_a_clean_cohort_is_consistent(seed, patients, slides_per_patient):
    cohort = make_cohort(Design(seed, patients, slides_per_patient=slides_per_patient, irrelevant_columns=5))
    slides = cohort.slides.set_index("slide_id")
    assert slides.index.is_unique
    assert slides.patient_id.nunique() == patients
    assert (slides.groupby("patient_id")[["split", "site", "sex", "age"]].nunique() == 1).all(axis=None)
    assert set(slides.split[slides.site == "Site C"]) <= {"test"}
    assert (slides.diagnosis.str.endswith("bcc") == (slides.label == "bcc")).all()
    rescans = slides.dropna(subset="rescan_of")
    firsts = slides.loc[rescans.rescan_of]
    for column in ("patient_id", "label", "batch_4"):
        assert list(rescans[column]) == list(firsts[column])
    assert 2 * (rescans.scanner.to_numpy() == firsts.scanner.to_numpy()).sum() == len(rescans)
    assert set(cohort.ratings.slide_id) == set(slides.index) - set(rescans.index)


def test_the_vendor_has_the_accuracy_that_was_asked_for():
    slides = scored(replace(LARGE, vendor_sensitivity=0.8, vendor_specificity=0.95, prevalence=0.4))
    assert slides.positive.mean() == pytest.approx(0.4, abs=0.01)
    assert slides.groupby("positive").called.mean().tolist() == pytest.approx([0.05, 0.8], abs=0.012)
    binormal = norm.cdf((norm.ppf(0.8) + norm.ppf(0.95)) / 2**0.5)
    assert roc_auc_score(slides.positive, slides.score) == pytest.approx(binormal, abs=0.005)


def test_slides_of_a_patient_are_correlated():
    cohort = make_cohort(LARGE)
    by_patient = cohort.truth.difficulty.groupby(cohort.slides.patient_id)
    second = by_patient.nth(1)
    first = by_patient.transform("first")[second.index]
    assert np.corrcoef(first, second)[0, 1] == pytest.approx(0.7, abs=0.02)


def test_raters_agree_more_with_themselves_and_split_on_hard_slides():
    cohort = make_cohort(Design(patients=1500))
    reads = cohort.ratings.pivot(index="slide_id", columns=["read", "rater"], values="label")
    first, second = reads[1], reads[2]
    between = cohen_kappa_score(first.iloc[:, 0], first.iloc[:, 1])
    assert 0.7 < between < cohen_kappa_score(first.iloc[:, 0], second.iloc[:, 0]) < 0.97
    difficulty = cohort.truth.set_index("slide_id").difficulty[first.index]
    assert roc_auc_score(first.nunique(axis=1) > 1, difficulty) > 0.85
    days = pd.to_datetime(cohort.ratings.date).groupby([cohort.ratings.slide_id, cohort.ratings.rater])
    assert (days.max() - days.min()).min() >= pd.Timedelta(weeks=4)


def test_metadata_of_a_clean_cohort_is_independent_of_the_label():
    slides = make_cohort(replace(LARGE, irrelevant_columns=5)).slides.drop_duplicates("patient_id")
    columns = ["site", "scanner", "sex", "age", "body_site", "flag_1", "day_3", "batch_4", "grade_5"]
    p_values = [chi2_contingency(pd.crosstab(slides[column], slides.label)).pvalue for column in columns]
    assert min(p_values) > 0.01 / len(columns)


def test_a_site_tied_to_the_label_and_a_vendor_that_reads_it():
    slides = scored(replace(LARGE, site_label_gap=0.4, vendor_reads_site=True))
    assert slides.groupby("site").positive.mean().tolist() == pytest.approx([0.7, 0.3, 0.5], abs=0.025)
    assert roc_auc_score(slides.positive, slides.score) > 0.65
    for _, site in slides.groupby("site"):
        assert roc_auc_score(site.positive, site.score) == pytest.approx(0.5, abs=0.03)


def test_a_weak_stratum():
    slides = scored(replace(LARGE, weak_stratum_sensitivity=0.7))
    weak = slides.body_site == "ear"
    assert weak.mean() == pytest.approx(0.1, abs=0.01)
    assert slides.called[slides.positive].groupby(weak).mean().tolist() == pytest.approx(
        [0.9, 0.7], abs=0.035
    )


def test_leaks_are_added_without_changing_the_rest():
    clean = make_cohort(Design())
    leaky = make_cohort(Design(leaked_patients=2, vendor_leaked_patients=3, identical_copies=1))
    pd.testing.assert_frame_equal(leaky.slides[: len(clean.slides)], clean.slides)
    assert (leaky.slides.groupby("patient_id").split.nunique() > 1).sum() == 2
    assert leaky.vendor_training.patient_id.isin(leaky.slides.patient_id).sum() == 3
    assert not clean.vendor_training.patient_id.isin(clean.slides.patient_id).any()


@pytest.mark.parametrize(
    "options",
    [
        {"patients": 0},
        {"site_label_gap": 0.4, "prevalence": 0.1},
        {"train_share": 0.9},
        {"altered_copies": 999},
    ],
)
def test_an_impossible_design_is_refused(options):
    with pytest.raises(ValueError, match=r"must|need"):
        make_cohort(Design(**options))


def test_tables_need_no_image_library(tmp_path):
    program = (
        "import sys, pathlib; from slidetrial.simulate.write import Design, write_cohort;"
        "write_cohort(pathlib.Path(sys.argv[1]), Design(), images=False);"
        "assert not {'cv2', 'tifffile', 'openslide', 'PIL', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)
    assert "path" not in pd.read_csv(tmp_path / "slides.csv")
