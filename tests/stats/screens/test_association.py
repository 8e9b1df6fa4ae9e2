import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from slidetrial.stats import Sample
from slidetrial.stats.screens.association import association


def rows_of(table):
    table = np.array(table)
    return np.repeat(np.indices(table.shape).reshape(2, -1), table.ravel(), axis=1)


def tie(levels, truth, ordered=False, patients=None, family=1):
    sample = Sample(np.arange(len(levels)) if patients is None else patients)
    return association(levels, truth.astype(float), ordered, sample, family)


@pytest.mark.parametrize("table", [[[8, 2], [2, 8]], [[30, 10, 12], [11, 25, 9], [14, 14, 40], [9, 8, 7]]])
def test_cramers_v_is_bergsmas_without_yates(table):
    test = stats.chi2_contingency(table, correction=False)
    n, (r, c) = np.sum(table), np.shape(table)
    phi_squared = test.statistic / n - (r - 1) * (c - 1) / (n - 1)
    expected = np.sqrt(phi_squared / (min(r - (r - 1) ** 2 / (n - 1), c - (c - 1) ** 2 / (n - 1)) - 1))
    found = tie(*rows_of(table))
    assert (found.estimate, found.p_value) == pytest.approx((expected, test.pvalue))
    for limit, below in ((found.lower, 0.975), (found.upper, 0.025)):
        noncentrality = limit**2 * n * (min(r, c) - 1)
        assert limit == 1 or stats.ncx2.cdf(test.statistic, test.dof, noncentrality) == pytest.approx(below)


def test_a_graded_label_gets_the_kruskal_wallis_test():
    rng = np.random.default_rng(0)
    levels = rng.integers(4, size=400)
    values = np.round(rng.lognormal(0.2 * levels), 1)
    statistic = stats.kruskal(*(values[levels == level] for level in range(4))).statistic
    found = tie(levels, values, ordered=True)
    assert found.p_value == pytest.approx(stats.chi2.sf(statistic * 400 / 399, 3))
    assert found.estimate == pytest.approx(np.sqrt((statistic - 3) / 398))


@given(st.integers(0, 2**32), st.booleans(), st.integers(2, 5))
def test_copying_every_slide_changes_nothing(seed, ordered, copies):
    rng = np.random.default_rng(seed)
    levels = rng.integers(3, size=120)
    truth = (levels + rng.integers(5, size=120)) % 6 // 2
    once = tie(levels, truth, ordered)
    again = tie(np.tile(levels, copies), np.tile(truth, copies), ordered, np.tile(np.arange(120), copies))
    assert (again.estimate, again.lower, again.upper) == pytest.approx(
        (once.estimate, once.lower, once.upper)
    )


@pytest.mark.parametrize("gap", [0, 0.4])
def test_intervals_cover_with_uneven_clusters(gap):
    rng, found = np.random.default_rng(1), []
    for _ in range(400):
        site = rng.integers(2, size=120)
        truth = rng.random(120) < 0.5 + gap * (site - 0.5)
        patients = np.repeat(np.arange(120), rng.geometric(0.3, 120))
        found.append(vars(tie(site[patients], truth[patients], patients=patients)))
    found = pd.DataFrame(found)
    assert ((found.lower <= gap) & (gap <= found.upper)).mean() > 0.92
    assert (found.p_value < 0.05).mean() == pytest.approx(0.9 if gap else 0.05, abs=0.06 if gap else 0.03)


def test_a_family_lowers_only_the_accusing_limit():
    alone, among = (tie(*rows_of([[70, 30], [30, 70]]), family=family) for family in (1, 20))
    assert among.lower == pytest.approx(0.4 - stats.norm.isf(0.025 / 20) / 200**0.5, abs=1e-4)
    assert among.upper == alone.upper


def test_a_perfect_tie_in_a_large_study():
    found = tie(*rows_of([[50_000, 0], [0, 50_000]]))
    assert 0.99 < found.lower < found.upper == 1


@pytest.mark.parametrize("table", [[[40, 40]], [[40, 0], [40, 0]], [[40, 40], [0, 3]], [[40, 3], [40, 0]]])
def test_one_level_or_one_class_is_undefined(table):
    found = tie(*rows_of(table))
    assert np.isnan(found.estimate)
    assert "fewer than two" in found.note
