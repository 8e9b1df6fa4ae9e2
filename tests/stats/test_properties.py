"""What holds for every statistic."""

from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from slidetrial import stats
from slidetrial.stats import METRICS, Binary, Continuous, Graded, Sample, Scale

pytestmark = pytest.mark.filterwarnings("error")
SCALES = Scale("binary"), Scale("multiclass", 3), Scale("ordinal", 4), Scale("continuous")


def cohort(seed, patients, slides=1, blur=0.7, missing=0.0):
    """A row a slide: the patient, a design weight, then the truth, two models and three raters."""
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(patients), rng.integers(1, slides + 1, patients))
    errors = rng.normal(size=(patients, 6))[patient] + 0.5 * rng.normal(size=(len(patient), 6))
    values = rng.normal(size=patients)[patient, None] + blur * errors * (np.arange(6) > 0)
    values[rng.random(values.shape) < missing] = np.nan
    return np.column_stack([patient, rng.uniform(1, 3, patients)[patient], values])


def on_scale(values, scale):
    if scale.kind == "continuous":
        return values
    cuts = np.linspace(-1.5, 1.5, scale.classes + 1)[1:-1]
    return np.where(np.isnan(values), np.nan, np.digitize(values, cuts))


def everything(table, clinic=False, draws=1000):
    """Every estimate of the API, by (what, scale, metric)."""
    sample, results = Sample(table[:, 0], draws), {}
    if clinic:
        sample = sample.weighted(table[:, 1]).at_mix(on_scale(table[:, 2], SCALES[0]), {0: 0.8, 1: 0.2})
    for scale in SCALES:
        values = on_scale(table[:, 2:], scale)
        truth, reads = values[:, 0], values[:, 3:]
        a, b = (
            Binary(truth, expit(2 * table[:, 2 + i]), values[:, i], True)
            if scale.kind == "binary"
            else Continuous(truth, values[:, i])
            if scale.kind == "continuous"
            else Graded(truth, values[:, i], scale.classes, scale.kind == "ordinal")
            for i in (1, 2)
        )
        standings = stats.against_raters(values[:, 1], reads, scale, sample)
        parts = {
            "model": stats.evaluate(a, sample),
            "difference": stats.compare(a, b, sample),
            "panel": stats.panel_agreement(reads, scale, sample),
            "pair": stats.pair_agreement(reads[:, 0], reads[:, 1], scale, sample),
            "rater": stats.rater_profile(reads, scale, sample)[0],
            "difference to raters": {name: standing.difference for name, standing in standings.items()},
        }
        results |= {(what, scale.kind, name): e for what, part in parts.items() for name, e in part.items()}
    return results


@pytest.mark.parametrize(("slides", "missing", "clinic"), [(1, 0, False), (4, 0.1, False), (4, 0, True)])
def test_copying_each_slide_five_times_leaves_every_interval_as_wide(slides, missing, clinic):
    table = cohort(1, 120, slides, missing=missing)
    once, copied = everything(table, clinic), everything(np.repeat(table, 5, axis=0), clinic)
    # The variance components of an ICC count rows in their degrees of freedom.
    changes = {key: (copied[key].upper - copied[key].lower) / (e.upper - e.lower) for key, e in once.items()}
    assert {
        key: c for key, c in changes.items() if not abs(c - 1) < (0.1 if "icc" in key[2] else 0.015)
    } == {}


def test_ignoring_patients_would_have_narrowed_them():
    table = np.repeat(cohort(1, 120), 5, axis=0)
    honest = everything(table, draws=200)["model", "binary", "kappa"]
    table[:, 0] = np.arange(len(table))
    naive = everything(table, draws=200)["model", "binary", "kappa"]
    assert naive.upper - naive.lower < 0.6 * (honest.upper - honest.lower)


def test_the_order_of_rows_changes_nothing_and_the_seed_does():
    table = cohort(2, 60, 3, missing=0.05)
    first, shuffled = everything(table, True), everything(np.random.default_rng(0).permutation(table), True)
    for key, estimate in first.items():
        assert astuple(shuffled[key])[:7] == pytest.approx(astuple(estimate)[:7], rel=1e-4, nan_ok=True), key
    means = [stats.mean(table[:, 2], Sample(table[:, 0], seed=seed)).lower for seed in (1, 1, 2)]
    assert means[0] == means[1] != means[2]


@pytest.mark.parametrize("clinic", [False, True])
def test_a_perfect_result_never_has_an_interval_of_no_width(clinic):
    for (what, kind, name), result in everything(cohort(3, 80, 2, blur=0), clinic).items():
        if np.isnan(result.lower):
            assert result.note
            assert kind == "continuous" or name.startswith(("lr_", "calibration_")), (what, kind, name)
        else:
            assert result.upper - result.lower > 1e-3, (what, kind, name)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 1000),
    patients=st.sampled_from([1, 2, 3, 6, 8, 15, 40]),
    slides=st.sampled_from([1, 3]),
    blur=st.sampled_from([0, 0.1, 1, 20]),
    missing=st.sampled_from([0, 0.2, 0.6, 1]),
    clinic=st.booleans(),
)
def test_any_cohort_gives_a_sound_estimate_or_a_reason(seed, patients, slides, blur, missing, clinic):
    for key, result in everything(cohort(seed, patients, slides, blur, missing), clinic, draws=100).items():
        assert result.n_patients <= result.n
        assert not np.isinf([result.estimate, result.se, result.lower, result.upper]).any(), key
        assert not result.p_value < 0
        assert not result.p_value > 1
        if np.isnan([result.estimate, result.lower, result.upper]).any():
            assert result.note, key
            continue
        assert result.lower <= result.estimate <= result.upper, key
        assert result.lower < result.upper, key
        if not key[0].startswith("difference"):
            low, high = METRICS[key[2]].bounds
            assert low - 1e-9 <= result.lower <= result.upper <= high + 1e-9, key


@given(st.integers(0, 1000))
def test_ranking_metrics_ignore_the_scale_of_the_scores(seed):
    table = cohort(seed, 40, 2)
    sample, score = Sample(table[:, 0], 100), table[:, 3].round(1)
    first, second = (stats.evaluate(Binary(table[:, 2] > 0, s), sample) for s in (score, np.exp(score)))
    assert repr(first) == repr(second)
