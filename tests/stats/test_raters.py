"""The consensus, the ICC of sparse panels, and raters and models against the rest."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score

from slidetrial import stats
from slidetrial.stats import Sample, Scale
from slidetrial.stats.icc import anova, reml

nan = np.nan
BINARY, GRADES, NUMBERS = Scale("binary"), Scale("ordinal", 4), Scale("continuous")


def panel(seed, n, blurs, offsets=0.0, scale=GRADES):
    rng = np.random.default_rng(seed)
    seen = rng.normal(size=(n, 1)) + np.array(blurs) * rng.normal(size=(n, len(blurs))) + offsets
    return seen if scale is NUMBERS else np.digitize(seen, [0] if scale is BINARY else [-0.7, 0, 0.7]) * 1.0


def test_majority_and_median_with_missing_reads():
    reads = [[0, 3, 3, nan], [0, 1, 3, nan], [0, 1, 3, 3], [2, nan, nan, nan], [nan] * 4]
    majority, median = stats.consensus(reads, GRADES, "majority"), stats.consensus(reads, GRADES)
    np.testing.assert_array_equal(majority.value, [3, nan, 3, 2, nan])
    np.testing.assert_array_equal(median.value, [3, 1, nan, 2, nan])
    assert majority.tied.tolist() == [False, True, False, False, False]
    assert np.flatnonzero(median.candidates[2]).tolist() == [1, 3]
    np.testing.assert_array_equal(stats.consensus(reads, NUMBERS).value, [3, 1, 2, 2, nan])


def test_dawid_skene_learns_whom_to_trust():
    rng = np.random.default_rng(0)
    truth = rng.random(2000) < 0.4
    reads = (truth[:, None] ^ (rng.random((2000, 5)) < [0.03, 0.05, 0.4, 0.4, 0.4])) * 1.0
    reads[0] = nan
    fitted, counted = (stats.consensus(reads, BINARY, method) for method in ("dawid_skene", "majority"))
    assert np.mean(fitted.value == truth) > np.mean(counted.value == truth) + 0.05
    assert np.isnan(fitted.value[0])


def test_reml_equals_the_analysis_of_variance_on_a_complete_table_and_weights_count_as_copies():
    reads, copies = panel(0, 40, [0.5] * 4, [0, 0.5, 1, -1], NUMBERS), np.arange(40) % 3 + 1
    exact, fitted = anova(reads, np.ones(40)), reml(reads, np.ones(40))
    assert (fitted.item, fitted.rater, fitted.error) == approx(
        (exact.item, exact.rater, exact.error), rel=1e-3
    )
    reads[::3, 1] = nan
    weighted, copied = reml(reads, copies * 1.0), reml(np.repeat(reads, copies, 0), np.ones(copies.sum()))
    assert (weighted.item, weighted.error) == approx((copied.item, copied.error), rel=1e-3)


def test_a_large_sparse_panel_recovers_its_planted_icc():
    rng = np.random.default_rng(1)
    offsets = rng.normal(0, 0.4, 40)
    reads = panel(1, 3000, [0.6] * 40, offsets, NUMBERS)
    reads[rng.random(reads.shape) < 0.92] = nan
    result = stats.panel_agreement(reads, NUMBERS, Sample(np.arange(3000) // 3, 500))
    assert result["icc"].estimate == approx(1 / (1 + offsets.var(ddof=1) + 0.36), abs=0.02)
    assert result["icc_consistency"].estimate == approx(1 / 1.36, abs=0.02)


def test_few_raters_with_offsets_say_little_about_raters_in_general():
    reads = panel(2, 500, [0.4] * 3, [-0.4, 0, 0.4], NUMBERS)
    random, fixed = (stats.panel_agreement(reads, NUMBERS, random_raters=r)["icc"] for r in (True, False))
    assert random.estimate == fixed.estimate
    assert random.lower < fixed.lower - 0.2


@pytest.mark.parametrize("scale", [BINARY, GRADES])
def test_leaving_one_out_counts_tied_labels_equally(scale):
    reads = panel(3, 150, [0.6] * 5, scale=scale)
    model, reads = reads[:, 0], reads[:, 1:]
    reads[np.random.default_rng(3).random(reads.shape) < 0.25] = nan
    scores = []
    for rater in range(4):
        rows = []
        for ours, item in zip(model, reads, strict=True):
            rest = sorted(read for read in np.delete(item, rater) if read == read)
            if rest and item[rater] == item[rater]:
                rows += [
                    (ours, item[rater], rest[(len(rest) - 1) // 2]),
                    (ours, item[rater], rest[len(rest) // 2]),
                ]
        ours, theirs, rest = np.array(rows).T
        scores.append([cohen_kappa_score(rest, calls, weights="quadratic") for calls in (ours, theirs)])
    (standing,) = stats.against_raters(model, reads, scale).values()
    assert (standing.model.estimate, standing.raters.estimate) == approx(np.mean(scores, axis=0))
    assert standing.difference.estimate == approx(-np.diff(scores).mean())
    assert standing.by_rater[2].raters.estimate == approx(scores[2][1])


@pytest.mark.parametrize("scale", [BINARY, GRADES, NUMBERS])
@pytest.mark.parametrize(("blur", "expected"), [(0.5, "pass"), (1.5, "fail")])
def test_a_model_like_the_raters_is_not_inferior_and_a_worse_one_is(scale, blur, expected):
    reads = panel(4, 1000, [blur, 0.5, 0.5, 0.5], scale=scale)
    (standing,) = stats.against_raters(reads[:, 0], reads[:, 1:], scale).values()
    assert stats.verdict(standing.difference, at_least=-0.1) == expected


def test_a_rater_with_a_handful_of_reads_only_serves_in_the_consensus():
    reads = panel(5, 60, [0.5] * 4)
    reads[3:, 3] = nan
    standing = stats.against_raters(reads[:, 0], reads[:, 1:], GRADES)["kappa_quadratic"]
    assert list(standing.by_rater) == [0, 1]
    assert "2 of 3 raters" in standing.difference.note


def flagged(reads, scale, name):
    profiles = pd.DataFrame(stats.rater_profile(reads, scale))[name]
    adjusted = stats.holm(each.p_value for each in profiles)
    return {rater: np.sign(profiles[rater].estimate) for rater in np.flatnonzero(adjusted < 0.05)}


@pytest.mark.parametrize("scale", [BINARY, GRADES, NUMBERS])
def test_the_profile_shows_who_is_out_of_line(scale):
    noisy = panel(6, 400, [0.4] * 5 + [1.2], scale=scale)
    assert [rater for rater, sign in flagged(noisy, scale, "agreement_gap").items() if sign < 0] == [5]
    high = flagged(panel(6, 400, [0.4] * 6, [0, 0.5, 0, 0, 0, 0], scale), scale, "tendency")
    assert [rater for rater, sign in high.items() if sign > 0] == [1]


@pytest.mark.parametrize("scale", [BINARY, GRADES, NUMBERS])
def test_like_raters_are_seldom_accused(scale):
    panels = [
        stats.rater_profile(panel(s, 150, [0.4] * 4, scale=scale), scale, Sample(range(150), 400))
        for s in range(60)
    ]
    for name in ("agreement_gap", "tendency"):
        alarms = [profile[name].p_value < 0.05 for profiles in panels for profile in profiles]
        assert np.mean(alarms) < 0.05 + 2.5 * np.sqrt(0.05 * 0.95 / len(alarms))


def test_three_raters_can_be_left_out_of_a_dawid_skene_consensus():
    reads = panel(5, 60, [0.5] * 4, scale=BINARY)
    fitted, counted = (
        stats.against_raters(reads[:, 0], reads[:, 1:], BINARY, method=m) for m in ("dawid_skene", None)
    )
    assert fitted["kappa"].model.estimate == counted["kappa"].model.estimate


def test_a_hard_batch_is_not_held_against_its_rater():
    easy, hard = panel(7, 300, [0.2] * 5), panel(8, 300, [1.2] * 5)
    easy[:, 4] = nan
    profiles = stats.rater_profile(np.vstack([easy, hard]), GRADES)
    assert profiles[4]["agreement_with_rest"].upper < profiles[0]["agreement_with_rest"].lower
    assert not flagged(np.vstack([easy, hard]), GRADES, "agreement_gap")
