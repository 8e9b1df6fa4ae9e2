import numpy as np
import pytest
from scipy.stats import chi2_contingency

from slidetrial.stats import Binary, Continuous, Sample, compare, heterogeneity


def p_value(right, groups, sample=None):
    binary = Binary(np.ones(len(right)), call=right)
    return heterogeneity(binary, groups, sample, ["sensitivity"])["sensitivity"].p_value


def test_large_independent_groups_get_about_pearsons_test():
    hits, sizes = np.array([400, 250, 690]), np.array([500, 300, 800])
    right = np.concatenate([np.arange(n) < k for k, n in zip(hits, sizes, strict=True)])
    expected = chi2_contingency([hits, sizes - hits]).pvalue
    assert p_value(right, np.repeat(["a", "b", "c"], sizes)) == pytest.approx(expected, rel=0.15)


def test_a_group_without_errors_stays_uncertain():
    right = np.arange(1000) >= 50
    assert p_value(right, np.arange(1000) >= 980) > 0.2
    assert p_value(right, np.arange(1000) >= 500) < 1e-6


def test_patients_in_both_groups_are_compared_with_themselves():
    rng = np.random.default_rng(0)
    y, shared = rng.random(300) < 0.5, rng.normal(size=300)
    scores = [gain * y + shared + 0.4 * rng.normal(size=300) for gain in (1.5, 1.3)]
    paired = compare(*(Binary(y, score) for score in scores), metrics=["auroc"])["auroc"].p_value
    stacked, scanner = Binary(np.tile(y, 2), np.concatenate(scores)), np.repeat([0, 1], 300)
    ours, unpaired = (
        heterogeneity(stacked, scanner, s)["auroc"].p_value for s in (Sample(np.arange(600) % 300), None)
    )
    assert paired <= ours < unpaired / 2


@pytest.mark.parametrize("sensitivity", [0.8, 0.97])
@pytest.mark.parametrize("spanning", [False, True])
def test_false_alarms_are_held_with_clustered_slides(sensitivity, spanning):
    rng, patient, alarms = np.random.default_rng(1), np.repeat(np.arange(150), 3), 0
    sample = Sample(patient)
    for _ in range(400):
        luck = np.where(rng.random(450) < 0.7, rng.random(150)[patient], rng.random(450))
        groups = rng.choice(4, 450, p=[0.6, 0.25, 0.1, 0.05])
        alarms += p_value(luck < sensitivity, groups if spanning else groups[patient], sample) < 0.05
    assert alarms <= 400 * 0.05 + 2 * np.sqrt(400 * 0.05 * 0.95)


def test_any_metric_can_be_tested_and_tiny_groups_are_named():
    rng = np.random.default_rng(2)
    truth, groups = rng.normal(size=403), np.repeat(["a", "b", "c", None], [200, 198, 3, 2])
    result = heterogeneity(Continuous(truth, truth + rng.normal(size=403) * (1 + (groups == "b"))), groups)
    assert result["rmse"].p_value < 1e-4
    assert result["bias"].p_value > 0.05
    assert "1 of 3 groups" in result["rmse"].note
    assert np.isnan(p_value([1, 0, 1], ["a", "a", "a"]))
