"""Metrics against scikit-learn, statsmodels and SciPy, and their intervals against exact results."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats as scipy_stats
from scipy.special import expit, logit, softmax
from sklearn import metrics as sk

from slidetrial import stats
from slidetrial.stats import Binary, Continuous, Graded, Sample, compare, evaluate


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["plain", "weighted", "mixed", "subgroup of a mix", "mix of a subgroup"])
def design(request, rng):
    """A sample of 400 rows, and its weights worked out by hand."""
    sample, weights = Sample(rng.integers(150, size=400), draws=200), np.ones(400)
    strata, group, shares = rng.integers(3, size=400), rng.random(400) < 0.6, np.array([0.7, 0.25, 0.05])
    if request.param != "plain":
        weights = rng.uniform(1, 5, 400)
        sample = sample.weighted(weights)
    if request.param == "mix of a subgroup":
        sample, weights = sample.where(group), weights * group
    if "mix" in request.param:
        sample = sample.at_mix(strata, dict(enumerate(shares)))
        weights = weights * (shares / np.bincount(strata, weights))[strata]
    if request.param == "subgroup of a mix":
        sample, weights = sample.where(group), weights * group
    return sample, weights


def check(results, expected):
    assert {name: result.estimate for name, result in results.items()} == approx(expected, rel=1e-6)
    assert all(result.lower < result.estimate < result.upper for result in results.values())


def test_the_binary_panel(design, rng):
    sample, w = design
    y = rng.random(400) < 0.4
    score = expit(1.5 * y + rng.normal(size=400) - 1).round(2)
    call, weighted = score >= 0.5, {"sample_weight": w}
    precision, recall, cuts = sk.precision_recall_curve(y, score, **weighted)
    at = np.flatnonzero(recall >= 0.9)[-1]
    x, glm = logit(score), {"family": sm.families.Binomial(), "freq_weights": w / w.mean()}
    ratios = sk.class_likelihood_ratios(y, call, **weighted)
    expected = {
        "sensitivity": sk.recall_score(y, call, **weighted),
        "specificity": sk.recall_score(~y, ~call, **weighted),
        "ppv": sk.precision_score(y, call, **weighted),
        "npv": sk.precision_score(~y, ~call, **weighted),
        "accuracy": sk.accuracy_score(y, call, **weighted),
        "balanced_accuracy": sk.balanced_accuracy_score(y, call, **weighted),
        "f1": sk.f1_score(y, call, **weighted),
        "mcc": sk.matthews_corrcoef(y, call, **weighted),
        "kappa": sk.cohen_kappa_score(y, call, **weighted),
        "lr_positive": ratios[0],
        "lr_negative": ratios[1],
        "ruled_out": np.average(~call, weights=w),
        "workload": np.average(call, weights=w),
        "misses_per_10000": 1e4 * np.average(y & ~call, weights=w),
        "auroc": sk.roc_auc_score(y, score, **weighted),
        "average_precision": sk.average_precision_score(y, score, **weighted),
        "precision_at_recall": precision[at],
        "ruled_out_at_recall": np.average(score < cuts[at], weights=w),
        "brier": sk.brier_score_loss(y, score, **weighted),
        "calibration_slope": sm.GLM(y, sm.add_constant(x), **glm).fit().params[1],
        "calibration_intercept": sm.GLM(y, np.ones(400), offset=x, **glm).fit().params[0],
        "observed_over_expected": (w @ y) / (w @ score),
    }
    check(evaluate(Binary(y, score, call, True, recall=0.9), sample), expected)


def test_the_graded_panel(design, rng):
    sample, w = design
    y, weighted = rng.integers(4, size=400), {"sample_weight": w}
    p = softmax(1.5 * np.eye(4)[y] + rng.normal(size=(400, 4)), axis=1)
    call = p.argmax(axis=1)
    expected = {
        "accuracy": sk.accuracy_score(y, call, **weighted),
        "within_one": np.average(abs(call - y) <= 1, weights=w),
        "balanced_accuracy": sk.balanced_accuracy_score(y, call, **weighted),
        "f1": sk.f1_score(y, call, average="macro", **weighted),
        "mcc": sk.matthews_corrcoef(y, call, **weighted),
        "auroc": sk.roc_auc_score(y, p, multi_class="ovr", **weighted),
        "brier": sk.brier_score_loss(y, p, scale_by_half=True, **weighted),
        "kappa": sk.cohen_kappa_score(y, call, **weighted),
        "kappa_linear": sk.cohen_kappa_score(y, call, weights="linear", **weighted),
        "kappa_quadratic": sk.cohen_kappa_score(y, call, weights="quadratic", **weighted),
        "mae": sk.mean_absolute_error(y, call, **weighted),
        "bias": np.average(call - y, weights=w),
    }
    check(evaluate(Graded(y, call, 4, True, p), sample), expected)


def test_the_continuous_panel_far_from_zero(design, rng):
    sample, w = design
    y, weighted = 1e7 + rng.normal(size=400), {"sample_weight": w}
    value = y + rng.normal(0.3, 0.5, 400)
    bias, n = np.average(value - y, weights=w), np.count_nonzero(w)
    spread = np.cov(y, value, aweights=w, bias=True)
    arm = 1.959964 * np.sqrt(np.cov(value - y, aweights=w, bias=True) * n / (n - 1))
    expected = {
        "rmse": sk.root_mean_squared_error(y, value, **weighted),
        "mae": sk.mean_absolute_error(y, value, **weighted),
        "r2": sk.r2_score(y, value, **weighted),
        "bias": bias,
        "loa_lower": bias - arm,
        "loa_upper": bias + arm,
        "ccc": 2 * spread[0, 1] / (spread.trace() + bias**2),
    }
    check(evaluate(Continuous(y, value), sample, expected), expected)


def test_the_icc_of_a_model_is_the_classical_one(rng):
    y = rng.normal(size=30)
    value = y + rng.normal(0.5, 0.5, 30)
    classical = stats.classical_icc(np.c_[y, value])["icc"]
    assert evaluate(Continuous(y, value))["icc"].estimate == approx(classical.estimate)


def test_a_mean_of_normal_values_gets_about_the_t_interval(rng):
    values = rng.normal(0.2, 1, 200)
    ours, exact = stats.mean(values, Sample(range(200), draws=20_000)), scipy_stats.ttest_1samp(values, 0)
    assert (ours.lower, ours.upper) == approx(tuple(exact.confidence_interval()), abs=0.01)
    assert ours.p_value == approx(exact.pvalue, rel=0.5)


def test_the_clustered_calibration_error_is_near_the_sandwich(rng):
    patient = np.repeat(np.arange(1000), 3)
    x = rng.normal(size=1000)[patient] + 0.3 * rng.normal(size=3000)
    y = rng.random(1000)[patient] < expit(x)
    fit = sm.Logit(y, sm.add_constant(x)).fit(disp=0, cov_type="cluster", cov_kwds={"groups": patient})
    ours = evaluate(Binary(y, expit(x), probabilities=True), Sample(patient), ["calibration_slope"])
    assert ours["calibration_slope"].se == approx(fit.bse[1], rel=0.05)


def test_the_ranking_draws_are_the_metric_under_each_draws_weights(rng):
    """With many errors the imagined patients hardly count, so an ordinary bootstrap must agree."""
    y = rng.random(3000) < 0.3
    score = y + rng.normal(size=3000)
    ours = evaluate(Binary(y, score), metrics=["average_precision"])["average_precision"]
    picks = rng.integers(3000, size=(400, 3000))
    theirs = np.array([sk.average_precision_score(y[pick], score[pick]) for pick in picks])
    assert (ours.lower, ours.upper) == approx(np.quantile(theirs, [0.025, 0.975]), abs=0.4 * theirs.std())


@pytest.mark.parametrize(
    ("gained", "lost", "n", "limits"), [(0, 0, 30, (-0.1135, 0.1135)), (12, 2, 50, None)]
)
def test_tangos_limits_solve_his_score_equation(gained, lost, n, limits):
    a, b = np.arange(n) < gained, np.arange(n) >= n - lost
    result = stats.paired_proportions(a, b)
    for delta in (result.lower, result.upper):
        q = np.linspace(max(0, -delta), (1 - delta) / 2, 200_001)
        cells = np.c_[q + delta, q, 1 - 2 * q - delta].clip(1e-300)
        best = q[(np.log(cells) @ [gained, lost, n - gained - lost]).argmax()]
        score = (gained - lost - n * delta) / np.sqrt(n * (2 * best + delta * (1 - delta)))
        assert abs(score) == approx(1.96, abs=1e-3)
    assert limits is None or (result.lower, result.upper) == approx(limits, abs=1e-4)


def test_a_difference_is_a_minus_b_and_pairing_narrows_it(design, rng):
    y, shared = rng.random(400) < 0.5, rng.normal(size=400)
    scores = [expit(gain * y + shared + 0.2 * rng.normal(size=400) - 1) for gain in (2, 1)]
    a, b = (Binary(y, score, score >= 0.5, True) for score in scores)
    first, second, change = evaluate(a, design[0]), evaluate(b, design[0]), compare(a, b, design[0])
    for name, result in change.items():
        assert result.estimate == approx(first[name].estimate - second[name].estimate)
        assert (result.p_value < 0.05) == (
            not result.lower <= 0 <= result.upper
        ) or 0.02 < result.p_value < 0.1
    assert change["auroc"].p_value < 1e-4
    assert change["auroc"].se < 0.8 * np.hypot(first["auroc"].se, second["auroc"].se)


def test_identical_models_do_not_differ_but_might(rng):
    y = rng.random(100) < 0.5
    score = expit(y + rng.normal(size=100))
    model = Binary(y, score, score >= 0.6)
    for result in compare(model, model).values():
        assert result.lower < result.estimate == 0 < result.upper
        assert result.p_value == 1


def test_ppv_at_one_percent_stays_uncertain_without_a_false_call():
    y, call = np.arange(129) < 49, np.arange(129) < 44
    result = evaluate(Binary(y, call=call), Sample(range(129)).at_mix(y, {0: 0.99, 1: 0.01}))["ppv"]
    assert result.estimate == result.upper == 1
    # Between the limits that Clopper and Pearson's and Jeffreys' intervals for 0 of 80 would give.
    exact, jeffreys = (0.009 / (0.009 + 0.99 * scipy_stats.beta.ppf(0.975, a, 80)) for a in (1, 0.5))
    assert exact < result.lower < jeffreys < 0.35


def test_an_enriched_90_percent_is_8_in_the_clinic():
    y, call = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [90, 10, 10, 90], axis=1)
    clinic = Sample(range(200)).at_mix(y, {0: 0.99, 1: 0.01})
    assert evaluate(Binary(y, call=call), clinic)["ppv"].estimate == approx(1 / 12)


@pytest.mark.parametrize("by_design", [False, True])
def test_intervals_hold_when_the_clinics_commonest_diagnosis_is_the_studys_rarest(by_design, rng):
    diagnosis = np.repeat([0, 1, 2], [30, 90, 80])  # normal, a distractor, the tumour
    shares, called = np.array([0.85, 0.12, 0.03]), np.array([0.02, 0.25, 0.9])
    true = {"specificity": 1 - shares[:2] @ called[:2] / 0.97, "ppv": 0.027 / (shares @ called)}
    sample = Sample(range(200), 500)
    if by_design:
        sample = sample.weighted((shares / np.bincount(diagnosis))[diagnosis])
    else:
        sample = sample.at_mix(diagnosis, dict(enumerate(shares)))
    studies = [
        evaluate(Binary(diagnosis == 2, call=rng.random(200) < called[diagnosis]), sample, true)
        for _ in range(400)
    ]
    for name, value in true.items():
        assert np.mean([study[name].lower <= value <= study[name].upper for study in studies]) > 0.92


def test_a_handful_of_patients_gets_no_confident_interval(rng):
    y = rng.random(200) < 0.5
    score = expit(y + rng.normal(size=200))
    results = evaluate(Binary(y, score, score >= 0.6, True), Sample(np.arange(200) % 4))
    for result in results.values():
        assert "only 4 patients" in result.note
        assert np.isnan(result.lower) or result.upper - result.lower > 0.6


def test_rows_without_a_value_are_counted_and_the_mix_is_kept():
    truth = pd.Series([1] * 40 + [0] * 40, dtype="Int64")
    call = pd.Series([None] * 20 + [True] * 20 + [False] * 40, dtype="boolean")
    result = evaluate(Binary(truth, call=call), Sample(range(80)).at_mix(truth, {0: 0.9, 1: 0.1}))["workload"]
    assert (result.estimate, result.n) == approx((0.1, 60))
    assert "20 of 80 rows" in result.note


def test_a_mix_that_cannot_be_made_is_undefined():
    clinic = Sample(range(9)).at_mix([0] * 9, {0: 0.9, 1: 0.1})
    result = evaluate(Binary([0] * 9, call=[0] * 9), clinic)["specificity"]
    assert np.isnan(result.estimate)
    assert "needs '1'" in result.note


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Binary([0, 1]), "Give a score, a call or both"),
        (lambda: Binary([0, 1], [0.1]), "truth has 2, score has 1"),
        (lambda: Binary([0, 2], [0, 1]), "numbered 0 to 1"),
        (lambda: Binary([0, 1], call=[0.2, 0.9]), "call holds 0.2"),
        (lambda: Binary([0, 1], [0, np.inf]), "infinite"),
        (lambda: Binary([0, 1], [0, 3], probabilities=True), "between 0 and 1"),
        (lambda: Binary([0, 1], [0, 1], recall=95), "recall"),
        (lambda: Graded([0], [1], 3, True, [[0.9, 0.9, 0.9]]), "add up to 1"),
        (lambda: evaluate(Binary([0, 1], [0, 1]), metrics=["ppv"]), "do not give ppv"),
        (lambda: evaluate(Binary([0, 1], [0, 1]), Sample([1, 2, 3])), "sample has 3"),
        (lambda: evaluate(Binary([0, 1], [0, 1]), ["a", "b"]), "must be a Sample"),
        (lambda: compare(Binary([0, 1], [0, 1]), Binary([1, 1], [0, 1])), "same truth"),
        (lambda: compare(Binary([1], [1]), Binary([1], [1], recall=0.9)), "same recall"),
        (lambda: Sample(["a", None]), "position 1 is missing"),
        (lambda: Sample([1, 2]).where([0, 1]), "True or False"),
        (lambda: Sample([1, 2]).weighted([1, -1]), "negative"),
        (lambda: Sample([1, 2]).at_mix("ab", {"a": 1}), "sample has 2"),
        (lambda: Sample([1, 2]).at_mix(["a", "b"], {"a": 1}), "'b' has no share"),
        (lambda: Sample([1, 2]).at_mix([0, 1], {0: 99, 1: 1}), "add up to 1"),
        (lambda: stats.Scale("ordinal"), "number of classes"),
        (lambda: stats.panel_agreement([0, 1], stats.Scale("binary")), "one row an item"),
        (
            lambda: stats.consensus([[0, 1]], stats.Scale("multiclass", 3), "median"),
            "majority or dawid_skene",
        ),
        (lambda: stats.consensus([[0, 1]], stats.Scale("binary"), "dawid_skene"), "three raters"),
    ],
)
def test_bad_input_gets_a_clear_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
