import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from slidetrial.stats import Binary, Continuous, Graded, Sample, verdict
from slidetrial.stats.mrmc import reader_differences, reader_means


def arms(seed, readers=4, cases=60, missing=0.0):
    """The truth and the scores [arms, readers, cases]."""
    rng = np.random.default_rng(seed)
    truth = np.arange(cases) % 2
    scores = truth + rng.normal(size=(2, 1, cases)) + rng.normal(size=(2, readers, cases))
    return truth, np.where(rng.random(scores.shape) < missing, np.nan, scores)


def scored(truth, scores, first=0):
    return {f"r{first + n}": Binary(truth, score) for n, score in enumerate(scores)}


def difference(truth, scores, patients=None):
    sample = Sample(np.arange(len(truth)) if patients is None else patients, 100)
    return reader_differences(*(scored(truth, arm) for arm in scores), sample, ["auroc"])["auroc"]


def area(truth, score):
    gaps = np.subtract.outer(score[truth == 1], score[truth == 0])
    return np.mean(gaps[~np.isnan(gaps)] > 0)


def test_an_incomplete_clustered_design_matches_a_jackknife_done_the_slow_way():
    truth, scores = arms(1, missing=0.3)
    patients = np.random.default_rng(1).integers(15, size=len(truth)) * 2 + truth

    def gaps(kept):
        return [area(truth[kept], a[kept]) - area(truth[kept], b[kept]) for a, b in zip(*scores, strict=True)]

    ids, whole = np.unique(patients), gaps(patients >= 0)
    covariance = np.cov([gaps(patients != left) for left in ids], rowvar=False, bias=True) * (len(ids) - 1)
    shared = covariance[~np.eye(4, dtype=bool)].mean()
    assert shared > 0
    found = difference(truth, scores, patients)
    assert found.estimate == pytest.approx(np.mean(whole))
    assert found.se == pytest.approx(np.sqrt(np.var(whole, ddof=1) / 4 + shared), rel=0.005)


def test_readers_with_cases_and_arms_of_their_own_give_welchs_test():
    values = np.random.default_rng(2).normal(size=(7, 30)) + np.arange(7)[:, None]
    spread = np.where(np.repeat(np.eye(7, dtype=bool), 30, axis=1), np.tile(values, 7), np.nan)
    each = [(f"r{n}", Continuous(np.zeros(210), row)) for n, row in enumerate(spread)]
    found = reader_differences(dict(each[:3]), dict(each[3:]), Sample(np.arange(210), 100), ["bias"])["bias"]
    means = values.mean(axis=1)
    assert found.p_value == pytest.approx(scipy_stats.ttest_ind(means[:3], means[3:], equal_var=False).pvalue)


@given(st.integers(0, 1000), st.sampled_from([0.0, 0.3]))
def test_swapping_arms_mirrors_the_result_and_copying_slides_changes_nothing(seed, missing):
    truth, scores = arms(seed, missing=missing)
    found, swapped = difference(truth, scores), difference(truth, scores[::-1])
    copied = difference(np.tile(truth, 3), np.tile(scores, 3), np.tile(np.arange(len(truth)), 3))
    assert (found.lower, found.upper) == pytest.approx((-swapped.upper, -swapped.lower))
    assert (found.lower, found.upper) == pytest.approx((copied.lower, copied.upper))
    assert (found.p_value < 0.05) == (found.lower > 0 or found.upper < 0)


def test_kappa_has_the_standard_error_of_its_jackknife():
    from sklearn.metrics import cohen_kappa_score

    rng = np.random.default_rng(3)
    truth = rng.integers(4, size=80)
    calls = (truth + rng.normal(0, 0.7, 80) + rng.normal(0, 0.4, (3, 80))).round().clip(0, 3)

    def kappas(kept):
        return [cohen_kappa_score(truth[kept], c[kept], labels=range(4), weights="quadratic") for c in calls]

    rows = np.arange(80)
    covariance = np.cov([kappas(rows != left) for left in rows], rowvar=False, bias=True) * 79
    expected = np.var(kappas(rows), ddof=1) / 3 + covariance[~np.eye(3, dtype=bool)].mean()
    arm = {str(n): Graded(truth, call, 4, True) for n, call in enumerate(calls)}
    found = reader_means(arm, Sample(rows, 100), ["kappa_quadratic"])["kappa_quadratic"]
    assert found.estimate == pytest.approx(np.mean(kappas(rows)))
    assert found.se == pytest.approx(np.sqrt(expected), rel=0.03)


def test_a_few_patients_on_whom_nobody_changed_do_not_show_non_inferiority():
    def unchanged(positives):
        arm = {reader: Binary(np.ones(positives), call=np.arange(positives) > 2) for reader in "abc"}
        return reader_differences(arm, arm, Sample(np.arange(positives)), ["sensitivity"])["sensitivity"]

    assert unchanged(25).lower == pytest.approx(-(1 - 0.025 ** (1 / 25)))
    assert [verdict(unchanged(n), at_least=-0.05) for n in (25, 100)] == ["inconclusive", "pass"]


def test_one_reader_gets_no_interval_and_a_reader_of_one_class_is_left_out():
    truth, scores = arms(4)
    alone = difference(truth, scores[:, :1])
    assert alone.estimate == pytest.approx(area(truth, scores[0, 0]) - area(truth, scores[1, 0]))
    assert np.isnan(alone.lower)
    scores[0, 0, truth == 1] = np.nan
    found = difference(truth, scores)
    assert found.estimate == pytest.approx(difference(truth, scores[:, 1:]).estimate)
    assert "1 of 4 readers" in found.note


@pytest.mark.parametrize("missing", [0.0, 0.3])
def test_without_an_effect_about_one_study_in_twenty_is_significant(missing):
    """Normal effects of readers, cases and arms, as in Roe and Metz's model, at an AUROC of about 0.85."""
    rng, truth, studies = np.random.default_rng(5), np.arange(100) % 2, 600

    def study():
        readers = sum(rng.normal(0, 0.03**0.5, (n, 5, 2)) for n in (1, 2))[..., truth]
        parts = {(1, 1): 0.3, (2, 1): 0.3, (1, 5): 0.2, (2, 5): 0.2}
        cases = sum(rng.normal(0, variance**0.5, (*shape, 100)) for shape, variance in parts.items())
        return np.where(rng.random(cases.shape) < missing, np.nan, 1.5 * truth + readers + cases)

    rejected = np.mean([difference(truth, study()).p_value < 0.05 for _ in range(studies)])
    print(f"rejected in {rejected:.1%}")
    assert rejected == pytest.approx(0.05, abs=3 * (0.05 * 0.95 / studies) ** 0.5)
