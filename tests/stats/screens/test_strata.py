import numpy as np
import pytest
from scipy import stats

from slidetrial.stats import Sample
from slidetrial.stats.screens.strata import ALPHA, Outcome, hidden_strata, largest_gap


def columns(rng, count, rows, levels=3):
    codes = rng.integers(levels, size=(count, rows))
    return (codes[:, None] == np.arange(levels)[:, None]).reshape(-1, rows), np.repeat(
        np.arange(count), levels
    )


def confirmed(groups, column, wrong, patients, seed=0):
    strata = hidden_strata(groups, column, [Outcome("errors", wrong * 1.0)], Sample(patients, seed=seed))
    return [stratum for stratum in strata if stratum.p_value < ALPHA]


def test_false_alarms_stay_under_five_percent_when_a_patients_slides_err_together():
    rng, alarms = np.random.default_rng(0), 0
    for seed in range(300):
        groups, column = columns(rng, 8, 300)
        patients = np.repeat(np.arange(300), rng.geometric(0.3, 300))
        alarms += bool(
            confirmed(groups[:, patients], column, (rng.random(300) < 0.2)[patients], patients, seed)
        )
    assert stats.binomtest(alarms, 300, ALPHA, alternative="greater").pvalue > 0.05


def test_a_pair_is_found_although_neither_column_shows_it():
    rng = np.random.default_rng(1)
    groups, column = columns(rng, 8, 2000, levels=2)
    wrong = rng.random(2000) < np.where(groups[0] == groups[2], 0.35, 0.05)
    assert {s.groups for s in confirmed(groups, column, wrong, np.arange(2000))} >= {(0, 2), (1, 3)}


def test_a_glaring_group_does_not_hide_a_second():
    rng = np.random.default_rng(2)
    groups, column = columns(rng, 10, 4000, levels=10)
    wrong = rng.random(4000) < np.select([groups[0], groups[55]], [0.9, 0.4], 0.05)
    assert {s.groups for s in confirmed(groups, column, wrong, np.arange(4000))} >= {(0,), (55,)}


def test_each_half_is_measured_alone_with_fishers_mid_p():
    rng = np.random.default_rng(3)
    group = rng.random(400) < 0.3
    wrong = rng.random(400) < np.where(group, 0.5, 0.1)
    halves = confirmed(np.array([group, ~group]), np.zeros(2, int), wrong, np.arange(400))
    assert [s.inside.n + s.outside.n for s in halves] == [200, 200]
    assert sum(s.inside.estimate * s.inside.n for s in halves) == pytest.approx(wrong[group].sum())
    for half in halves:
        inside, outside = (round(side.estimate * side.n) for side in (half.inside, half.outside))
        chances = stats.hypergeom(200, inside + outside, half.inside.n)
        assert half.p_value == pytest.approx(2 * (chances.sf(inside) + chances.pmf(inside) / 2), rel=1e-6)


def test_lower_scores_without_more_errors_confirm_nothing():
    rng = np.random.default_rng(4)
    groups, column = columns(rng, 3, 3000)
    wrong = rng.random(3000) < 0.1
    outcome = Outcome("errors", wrong * 1.0, 10 * wrong + 3 * groups[0] + rng.random(3000))
    strata = hidden_strata(groups, column, [outcome], Sample(np.arange(3000)))
    assert (0,) in {stratum.groups for stratum in strata}
    assert min(stratum.p_value for stratum in strata) > ALPHA


def test_the_largest_gap_is_agresti_and_caffos_limit():
    from statsmodels.stats.proportion import confint_proportions_2indep

    rows = np.arange(300)
    outcome = Outcome("errors", ((rows < 20) | (rows >= 280)) * 1.0)
    expected = confint_proportions_2indep(20, 100, 20, 200, method="agresti-caffo")[1]
    assert largest_gap(np.array([rows < 100, rows < 10]), outcome, Sample(rows)) == pytest.approx(expected)
