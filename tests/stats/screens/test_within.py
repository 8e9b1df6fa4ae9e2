import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from slidetrial.stats import Sample
from slidetrial.stats.screens.baseline import folds_by_patient, metadata_baseline
from slidetrial.stats.screens.within import one_against_rest, pooled_auroc, within_levels


def within(levels, classes, scores, patients):
    positive = one_against_rest(classes)[1]
    return within_levels(levels, positive, scores, pooled_auroc(positive, scores, Sample(patients)))


@pytest.mark.parametrize("classes", [2, 3])
def test_the_auroc_within_levels_is_the_weighted_mean_of_theirs(classes):
    rng = np.random.default_rng(0)
    levels, truth = rng.integers(3, size=300), rng.integers(classes, size=300)
    asked, positive = one_against_rest(truth)
    scores = (positive + levels[:, None] + rng.normal(size=positive.shape)).round(1)
    expected, pooled = [], []
    for flags, score in zip(positive.T, scores.T, strict=True):
        parts = [(flags[levels == n], score[levels == n]) for n in range(3)]
        weights = [own.sum() * (~own).sum() / len(own) for own, _ in parts]
        expected.append(np.average([roc_auc_score(*part) for part in parts], weights=weights))
        pooled.append(roc_auc_score(flags, score))
    found = within(levels, truth, scores, rng.integers(150, size=300))
    assert len(asked) == {2: 1, 3: 3}[classes]
    assert found.auroc.estimate == pytest.approx(np.mean(expected))
    assert found.gap.estimate == pytest.approx(np.mean(pooled) - np.mean(expected))


def test_the_gap_of_a_site_reader_is_covered():
    """Sites at 70% and 30% give a model that only ranks sites a pooled AUROC of 0.7."""
    rng, covered = np.random.default_rng(1), 0
    for _ in range(300):
        site = rng.integers(2, size=150)
        truth, noise = rng.random(150) < 0.3 + 0.4 * site, rng.random(150)
        patients = np.repeat(np.arange(150), rng.integers(1, 4, 150))
        gap = within(site[patients], truth[patients], (site + noise)[patients, None], patients).gap
        covered += gap.lower < 0.2 < gap.upper
    assert 0.92 < covered / 300 < 0.99


def test_a_level_for_each_class_leaves_nothing_to_compare():
    truth = np.arange(40) % 2
    assert np.isnan(within(truth, truth, truth[:, None] * 1.0, np.arange(40)).gap.estimate)


def test_folds_keep_patients_whole_and_classes_even():
    patients = np.repeat(np.arange(100), 3)
    folds = folds_by_patient(patients // 80, patients, np.random.default_rng(0))
    assert (folds.reshape(100, 3) == folds[::3, None]).all()
    assert np.bincount(folds[patients >= 80]).tolist() == [12] * 5


def test_the_baseline_cannot_memorise_patients():
    rng = np.random.default_rng(2)
    patients = np.repeat(np.arange(100), 20)
    levels, truth = (
        np.column_stack([patients, rng.integers(4, size=100)[patients]]),
        rng.integers(2, size=100),
    )
    by_patient, by_row = (
        metadata_baseline(levels, [False, False], truth[patients], Sample(ids))
        for ids in (patients, np.arange(2000))
    )
    assert by_patient.lower < 0.5 < by_patient.upper < 0.9 < by_row.estimate


def test_the_baseline_finds_a_tie_to_a_pair_of_columns_in_any_row_order():
    rng = np.random.default_rng(3)
    levels = rng.integers(2, size=(600, 2))
    truth = levels[:, 0] ^ levels[:, 1] ^ (rng.random(600) < 0.1)
    first, second = (
        metadata_baseline(levels[order], [False, False], truth[order], Sample(order))
        for order in (np.arange(600), rng.permutation(600))
    )
    assert first.lower < 0.9 < first.upper
    assert second.estimate == pytest.approx(first.estimate)
