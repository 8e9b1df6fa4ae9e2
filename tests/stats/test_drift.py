import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from slidetrial.stats.drift import ALLOWANCE, BASELINE, Series, change_in_auroc, change_in_mean, chart, limit


def series(values, period, patient=None, truth=None):
    rows = np.arange(len(values))
    patient, truth = (rows if given is None else given for given in (patient, truth))
    return Series(np.asarray(values, float), rows, truth, period, patient, np.ones(len(rows)), 0 * rows)


def periods(baseline, each, count):
    return np.repeat([BASELINE, *range(count)], [baseline, *[each] * count])


def test_a_change_of_ranks_is_close_to_the_rank_sum_test():
    period = periods(600, 100, 1)
    values = np.random.default_rng(0).lognormal(0.25 * (period == 0))
    expected = scipy_stats.ranksums(values[600:], values[:600]).statistic
    assert change_in_mean(series(values, period).ranked()).z == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("events", [4, 6, 9])
def test_a_rare_event_has_about_the_tail_of_fishers_test(events):
    values = np.r_[np.arange(1200) < 6, np.arange(200) < events]
    table = scipy_stats.hypergeom(1400, 6 + events, 200)
    exact = scipy_stats.norm.isf(table.sf(events) + table.pmf(events) / 2)
    assert exact - 0.3 < change_in_mean(series(values, periods(1200, 200, 1))).z < exact + 0.15


def test_the_change_in_auroc_is_that_of_the_mann_whitney_statistic():
    rng, period = np.random.default_rng(1), periods(400, 200, 1)
    truth = rng.integers(2, size=600)
    score = (rng.normal(truth * np.where(period == 0, 0.5, 2)) + 5 * (period == 0)).round(1)
    found = change_in_auroc(series(score, period, truth=truth))
    for value, side in ((found.baseline, period < 0), (found.value, period == 0)):
        ill, well = score[side & (truth == 1)], score[side & (truth == 0)]
        assert value == pytest.approx(scipy_stats.mannwhitneyu(ill, well).statistic / len(ill) / len(well))
    assert found.z < -4


@given(st.integers(0, 1000))
def test_copying_slides_changes_no_point_and_later_periods_move_no_earlier_one(seed):
    period = periods(60, 20, 4)
    values = np.random.default_rng(seed).exponential(1 + (period > 1))
    whole = chart(series(values, period), 6, 0.05)
    assert chart(series(values[:100], period[:100]), 6, 0.05) == whole[:2]
    copied = chart(series(np.tile(values, 2), np.tile(period, 2), np.tile(np.arange(140), 2)), 6, 0.05)
    assert [point.cusum for point in copied] == pytest.approx([point.cusum for point in whole])


@pytest.mark.parametrize("baseline_periods", [1, 6])
def test_the_limit_holds_false_alarms_only_because_it_counts_the_baselines_error(baseline_periods):
    rng, overlap = np.random.default_rng(2), 1 / (1 + baseline_periods)
    means = rng.normal(size=(24, 40_000)) - rng.normal(size=40_000) / np.sqrt(baseline_periods)

    def alarms(z, height):
        walk = np.cumsum(z - ALLOWANCE, axis=0)
        return np.mean((walk - np.minimum.accumulate(walk.clip(max=0))).max(axis=0) > height)

    assert 0.015 < alarms(means * np.sqrt(1 - overlap), limit(overlap, 24, 0.025)) < 0.028
    assert alarms(means, limit(0, 24, 0.025)) > 2 * 0.025


def test_limits_keep_rising_beyond_the_simulated_tail():
    heights = [limit(0.14, 24, chance) for chance in (1e-2, 1e-3, 5e-4, 4e-4, 1e-5, 1e-6)]
    assert (np.diff(heights) > 0).all()


@pytest.mark.parametrize("large", [[0], [1], [3], [2, 3]])
def test_a_backlog_leaves_later_periods_their_limit_and_earlier_ones_their_points(large):
    sizes = [1200, *(1400 if month in large else 200 for month in range(6))]
    period = np.repeat([BASELINE, *range(6)], sizes)
    values = np.random.default_rng(3).normal(0.5 * (period >= 4))
    whole = chart(series(values, period), 24, 0.005)
    assert whole[4].limit == whole[5].limit == limit(1 / 7, 24, 0.0025)
    assert [point.alarm for point in whole] == [False] * 4 + [True] * 2
    assert chart(series(values[period < 4], period[period < 4]), 24, 0.005) == whole[:4]


def test_the_first_event_after_months_without_any_counts_in_full():
    period = periods(1200, 200, 4)
    points = chart(series(np.arange(2000) >= 1980, period), 24, 0.005)
    assert points[-1].alarm and points[-1].cusum == pytest.approx(points[-1].contrast.z - ALLOWANCE)
