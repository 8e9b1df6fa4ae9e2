"""Curves, and what a clinic would see."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, ndtr, ndtri
from scipy.stats import binom
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from slidetrial import stats
from slidetrial.stats import Binary, Sample

CURVES = stats.roc_curve, stats.precision_recall_curve, stats.reliability, stats.decision_curve


def model(n, seed=0):
    """Binormal with a separation of 1.5, and calibrated."""
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.5
    score = expit(1.5 * (1.5 * y + rng.normal(size=n) - 0.75))
    return Binary(y, score, score >= 0.5, True)


def clinic(binary, prevalence):
    return Sample(range(len(binary.truth))).at_mix(binary.truth, {0: 1 - prevalence, 1: prevalence})


def test_the_points_are_scikit_learns():
    binary, w = model(150), np.random.default_rng(0).uniform(1, 3, 150)
    sample, pair = Sample(range(150), 200).weighted(w), (binary.truth, binary.score)
    roc = np.array(sk.roc_curve(*pair, sample_weight=w, drop_intermediate=False))
    assert stats.roc_curve(binary, sample).iloc[:, [1, 2, 0]].T.to_numpy() == approx(roc)
    precision, recall, _ = sk.precision_recall_curve(*pair, sample_weight=w)
    ours = stats.precision_recall_curve(binary, sample)
    assert np.array([ours.precision, ours.recall]) == approx(np.array([precision, recall])[:, -2::-1])
    ours = stats.reliability(binary)
    theirs = calibration_curve(*pair, n_bins=10, strategy="quantile")
    assert np.array([ours.observed, ours.predicted]) == approx(np.array(theirs))


def test_net_benefit_follows_its_definition_at_a_prevalence():
    binary = model(300)
    row = stats.decision_curve(binary, clinic(binary, 0.1), [0.5, 0.2]).iloc[0]
    call, ill = binary.score >= 0.2, binary.truth == 1
    assert row.net_benefit == approx(0.1 * call[ill].mean() - 0.9 * call[~ill].mean() / 4)
    assert row.treat_all == approx(0.1 - 0.9 / 4)
    assert row.lower < row.net_benefit < row.upper


def test_the_bands_hold_the_true_curves():
    held = []
    for seed in range(150):
        binary, sample = model(300, seed), Sample(range(300), 200, seed)
        roc = stats.roc_curve(binary, sample).query("0.02 < false_positive_rate < 0.8")
        pr = stats.precision_recall_curve(binary, sample).query("0.1 < recall < 0.95")
        bins = stats.reliability(binary, sample)
        sensitivity = ndtr(1.5 + ndtri(roc.false_positive_rate))
        precision = pr.recall / (pr.recall + ndtr(ndtri(pr.recall) - 1.5))
        pairs = (roc, sensitivity), (pr, precision), (bins, bins.predicted)
        held.append([truth.between(table.lower, table.upper).mean() for table, truth in pairs])
    assert np.mean(held, axis=0) == approx([0.96] * 3, abs=0.035)


@pytest.mark.parametrize("curve", CURVES)
def test_a_curve_is_short_and_empty_with_one_class(curve):
    table = curve(model(3000), Sample(range(3000), 100))
    assert 10 <= len(table) <= 200
    assert (table.lower <= table.upper).all()
    nothing = curve(Binary([1, 1], [0.2, 0.4], probabilities=True))
    assert nothing.empty
    assert list(nothing) == list(table)


def test_the_prevalence_curve_agrees_with_a_reweighted_sample():
    binary = model(200)
    curve = stats.prevalence_curve(binary, None, [0.01, 0.3])
    for _, row in curve.iterrows():
        direct = stats.evaluate(binary, clinic(binary, row.prevalence))
        for name in ("ppv", "npv", "workload", "misses_per_10000"):
            assert row[name] == approx(direct[name].estimate)
            limits = row[f"{name}_lower"], row[f"{name}_upper"]
            assert limits == approx((direct[name].lower, direct[name].upper), rel=0.03)


def test_the_range_of_the_next_cases_shrinks_only_to_the_confidence_interval():
    binary = model(200)
    sample = clinic(binary, 0.01)
    interval = stats.evaluate(binary, sample)["ppv"]
    few, many = (stats.next_cases(binary, sample, cases)["ppv"] for cases in (1000, 10**8))
    assert few.lower < interval.lower < interval.upper < few.upper
    assert (many.lower, many.upper) == approx((interval.lower, interval.upper), rel=0.01)


def test_a_well_known_model_leaves_only_binomial_luck():
    binary = model(20_000)
    result = stats.next_cases(binary, clinic(binary, 0.1), 500)["false_negatives"]
    assert (result.lower, result.upper) == approx(binom.interval(0.95, 500, result.estimate / 500), abs=1)


def test_replicates_equal_the_metrics_of_the_repeated_rows():
    binary, counts = model(80), np.random.default_rng(0).poisson(1, (3, 80))
    counts[2, binary.truth == 1] = 0
    values = stats.replicate_values(binary, counts)
    for replicate in range(3):
        arrays = (np.repeat(array, counts[replicate]) for array in (binary.truth, binary.score, binary.call))
        for name, result in stats.evaluate(Binary(*arrays, True)).items():
            if replicate < 2 or name in ("sensitivity", "specificity", "auroc"):
                assert values[name][replicate] == approx(result.estimate, nan_ok=True)
