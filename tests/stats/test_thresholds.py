import numpy as np
import pytest
from pytest import approx
from scipy.stats import binom
from sklearn.metrics import roc_curve

from slidetrial.stats import Sample, choose_threshold


@pytest.fixture
def tune():
    y = np.arange(600) < 200
    return y, (2 * y + np.random.default_rng(0).normal(size=600)).round(2)


def test_sensitivity_takes_the_highest_score_that_reaches_it_and_says_what_that_promises():
    result = choose_threshold([1] * 40 + [0] * 10, [*range(40), *range(10)], rule="sensitivity", value=0.95)
    assert result.value == 2
    assert result.achieved["sensitivity"].estimate == 0.95
    assert result.assurance == approx(binom.sf(2, 40, 0.05))


def test_the_other_rules_match_a_search_of_the_roc_curve(tune):
    y, score = tune
    fpr, tpr, _ = roc_curve(y, score, drop_intermediate=False)
    youden, specific = (
        choose_threshold(y, score).achieved,
        choose_threshold(y, score, None, "specificity", 0.9),
    )
    assert youden["sensitivity"].estimate + youden["specificity"].estimate - 1 == approx((tpr - fpr).max())
    assert specific.achieved["sensitivity"].estimate == approx(tpr[fpr <= 0.1 + 1e-12].max())
    precise = choose_threshold(y, score, None, "ppv", 0.9).achieved
    assert precise["sensitivity"].estimate == approx(tpr[200 * tpr >= 9 * 400 * fpr].max())


def test_errors_balance_at_the_clinics_prevalence(tune):
    y, score = tune
    clinic = Sample(range(600)).at_mix(y, {False: 0.9, True: 0.1})
    result = choose_threshold(y, score, clinic, "balance_errors")
    call = score >= result.value
    assert 0.9 * call[~y].mean() == approx(0.1 * (1 - call[y].mean()), abs=0.003)
    assert result.value > choose_threshold(y, score, rule="balance_errors").value


@pytest.mark.parametrize("rule", ["sensitivity", "specificity", "ppv"])
def test_a_confident_threshold_clears_the_aim_with_its_lower_limit(tune, rule):
    plain, sure = (choose_threshold(*tune, None, rule, 0.85, confident) for confident in (False, True))
    assert plain.achieved[rule].lower < 0.85 <= sure.achieved[rule].lower + 0.005 * (rule == "ppv") < 0.88
    assert rule == "ppv" or sure.assurance > 0.97


def test_what_is_out_of_reach_says_why():
    result = choose_threshold([1] * 40 + [0] * 40, np.arange(80)[::-1], None, "sensitivity", 0.95, True)
    assert np.isnan(result.value)
    assert "the best is 91.2%" in result.note
    assert "the best is 50.0%" in choose_threshold([0, 1], [2, 1], None, "ppv", 0.9).note
    assert "both positive and negative" in choose_threshold([1, 1], [1, 2]).note


def test_separated_classes_get_a_threshold_between_them():
    assert choose_threshold([0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9]).value == 0.5


@pytest.mark.parametrize(
    ("rule", "value"), [("f1", 0.9), ("sensitivity", 95), ("ppv", None), ("youden", 0.9)]
)
def test_a_rule_with_the_wrong_value_is_refused(rule, value):
    with pytest.raises(ValueError, match="rule"):
        choose_threshold([0, 1], [0, 1], None, rule, value)
