"""Inputs on which a common library call is silently wrong."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from slidetrial import stats
from slidetrial.stats import Binary, Scale

nan = np.nan
NUMBERS = Scale("continuous")
SHROUT_FLEISS = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]


def metric(name, *args, **keywords):
    return stats.evaluate(Binary(*args, **keywords), metrics=[name])[name]


@pytest.mark.parametrize(
    ("a", "b", "classes", "name", "expected"),
    [
        ([0, 0, 1, 1, 4, 4], [0, 1, 1, 4, 4, 1], 5, "kappa_quadratic", 0.412371),
        ([0, 0, 1, 1, 2, 2], [0, 1, 1, 2, 2, 1], 3, "kappa_quadratic", 0.571429),
        ([8, 8, 9, 9, 10, 10], [8, 9, 9, 10, 10, 9], 11, "kappa_quadratic", 0.571429),
        ([0, 1, 2, 2], [0, 1, 2, 9], 10, "kappa", 0.666667),
        ([1, 1, 2, 2], [2, 2, 3, 3], 4, "kappa", -0.333333),
    ],
)
def test_the_scale_comes_from_the_study_not_from_the_values_seen(a, b, classes, name, expected):
    assert stats.pair_agreement(a, b, Scale("ordinal", classes))[name].estimate == approx(expected, abs=1e-6)


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.Categorical])
def test_text_labels_are_refused_not_sorted(kind):
    with pytest.raises(ValueError, match=r"'low'.*number classes from 0"):
        stats.pair_agreement(kind(["low", "mid"]), kind(["low", "high"]), Scale("ordinal", 3))
    with pytest.raises(ValueError, match="cancer"):
        Binary(kind(["cancer", "normal"]), [0.9, 0.1])


def test_a_label_off_the_scale_is_refused_not_dropped():
    with pytest.raises(ValueError, match="holds 9, but the classes are numbered 0 to 2"):
        stats.pair_agreement([0, 1, 2, 2], [0, 1, 2, 9], Scale("ordinal", 3))


def test_a_missing_read_is_no_category_and_panels_may_be_unequal():
    reads = [[0, 0, nan], [0, 0, 0], [1, 1, nan], [1, 1, 1]]
    assert stats.panel_agreement(reads, Scale("binary"))["fleiss_kappa"].estimate == approx(1)


def test_reads_are_never_taken_for_counts():
    from statsmodels.stats.inter_rater import fleiss_kappa

    ours = stats.panel_agreement([[1, 2, 3], [2, 2, 2], [3, 2, 1]], Scale("multiclass", 4))["fleiss_kappa"]
    assert ours.estimate == approx(fleiss_kappa([[1, 1, 1], [0, 3, 0], [1, 1, 1]]))


def test_classical_intervals_are_not_rounded_and_pingouin_keeps_its_options():
    import pingouin

    before, result = dict(pingouin.options), stats.classical_icc(SHROUT_FLEISS)
    assert (result["icc"].lower, result["icc"].upper) == approx((0.0187865, 0.7610844), abs=1e-7)
    assert (result["icc_average"].lower, result["icc_average"].upper) == approx(
        (0.071137, 0.927232), abs=1e-6
    )
    assert pingouin.options == before
    ours = stats.panel_agreement(SHROUT_FLEISS, NUMBERS)["icc"]
    assert "0.019 to 0.761" in ours.note
    assert ours.p_value == approx(result["icc"].p_value)


def test_the_icc_uses_every_read_and_the_classical_one_says_what_it_dropped():
    reads = np.array(SHROUT_FLEISS, float)
    reads[0, 0] = nan
    ours, classical = stats.panel_agreement(reads, NUMBERS)["icc"], stats.classical_icc(reads)["icc"]
    assert (ours.estimate, ours.n) == approx((0.294022, 6), abs=1e-4)
    assert (classical.estimate, classical.n) == approx((0.359768, 5), abs=1e-6)
    assert "1 of 6" in classical.note


def test_the_icc_of_first_reads(data):
    long = pd.read_csv(data / "tables/dawid_skene_anaesthesia/ratings.csv").query("read == 1")
    reads = long.pivot(index="item", columns="rater", values="rating") - 1
    assert stats.panel_agreement(reads, Scale("ordinal", 4))["icc"].estimate == approx(0.801209, abs=1e-6)


def test_alpha_of_complete_data():
    reads = [[0, 0, 1], [1, 1, 1], [0, 0, 0], [0, 1, 1]]
    assert stats.panel_agreement(reads, Scale("binary"))["krippendorff_alpha"].estimate == approx(7 / 18)


def test_the_calibration_slope_is_not_penalised():
    y, p = [0, 0, 0, 1, 0, 1, 0, 1, 1, 1], [0.1, 0.2, 0.3, 0.35, 0.4, 0.6, 0.65, 0.7, 0.8, 0.9]
    assert metric("calibration_slope", y, p, probabilities=True).estimate == approx(1.721081, abs=1e-6)


def test_probabilities_of_0_and_1_stay_in_the_fit():
    result = metric("calibration_slope", [0, 0, 1, 0, 1, 1], [0, 0, 0.3, 0.6, 1, 1], probabilities=True)
    assert result.n == 6
    assert np.isfinite(result.estimate)


def test_average_precision_is_no_trapezoid():
    assert metric("average_precision", [1] + [0] * 9, [0.5] * 10).estimate == approx(0.1)


def test_auroc_never_picks_its_own_direction():
    assert metric("auroc", [1, 1, 0, 0], [0.9, 0.8, 0.2, 0.1]).estimate == 1
    assert metric("auroc", [0, 0, 1, 1], [0.9, 0.8, 0.2, 0.1]).estimate == 0


def test_the_roc_curve_keeps_collinear_points():
    curve = stats.roc_curve(Binary([1, 0] * 4, [4, 4, 3, 3, 2, 2, 1, 1]))
    assert curve.query("false_positive_rate <= 0.5").sensitivity.max() == 0.5


@pytest.mark.parametrize(
    ("hits", "n", "limits", "method"),
    [
        (20, 20, (0.8316, 1), "Clopper-Pearson"),
        (294, 311, (0.9142, 0.9656), "Wilson"),
        (392, 417, (0.9130, 0.9591), "Wilson"),
    ],
)
def test_a_proportion_never_gets_a_wald_interval(hits, n, limits, method):
    result = stats.proportion(np.arange(n) < hits)
    assert (result.lower, result.upper) == approx(limits, abs=1e-4)
    assert result.method == method


def test_concordance_uses_one_divisor():
    assert stats.pair_agreement([1, 2, 3, 4], [2, 3, 4, 6], NUMBERS)["ccc"].estimate == approx(0.65)


@pytest.mark.parametrize("method", ["majority", "median"])
def test_a_tie_is_flagged_not_broken(method):
    result = stats.consensus([[0, 0, 1, 1]], Scale("binary"), method)
    assert np.isnan(result.value[0])
    assert result.candidates.tolist() == [[True, True]]


@pytest.mark.parametrize(
    ("name", "truth", "call", "reason"),
    [
        ("ppv", [0, 1, 1], [0, 0, 0], "no positive calls"),
        ("balanced_accuracy", [0, 0, 0, 0], [0, 0, 0, 1], "only one class"),
        ("sensitivity", [0, 0], [0, 0], "no positive cases"),
        ("mcc", [0, 1], [0, 0], "always the same class"),
    ],
)
def test_a_degenerate_group_is_undefined_with_its_reason(name, truth, call, reason):
    result = metric(name, truth, call=call)
    assert np.isnan(result.estimate)
    assert reason in result.note


def test_one_label_from_all_raters_leaves_only_raw_agreement():
    result = stats.panel_agreement(np.ones((30, 3)), Scale("binary"))
    assert result["raw_agreement"].estimate == 1
    for name in ("fleiss_kappa", "krippendorff_alpha", "icc"):
        assert np.isnan(result[name].estimate)
        assert "every read is the same" in result[name].note


def test_the_paired_test_is_mcnemars_without_correction():
    from statsmodels.stats.contingency_tables import mcnemar

    a, b = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [20, 10, 3, 20], axis=1)
    expected = mcnemar([[20, 10], [3, 20]], exact=False, correction=False).pvalue
    assert stats.paired_proportions(a, b).p_value == approx(expected)


def test_olsens_counts():
    result = stats.evaluate(Binary([1] * 83 + [0] * 41, call=[1] * 84 + [0] * 40))
    assert round(100 * result["specificity"].estimate, 1) == 97.6
    assert round(100 * result["balanced_accuracy"].estimate, 1) == 98.8
