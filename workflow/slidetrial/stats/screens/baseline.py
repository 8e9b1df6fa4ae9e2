"""How well the label can be predicted without looking at any image."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from ..estimate import Estimate
from ..sample import Sample
from .levels import patients_by_level
from .within import one_against_rest, pooled_auroc

FOLDS = 5
MOST_TRAINING_ROWS = 20_000
LEAST_PATIENTS = 2 * FOLDS


def metadata_baseline(
    levels: np.ndarray, ordered: list[bool], classes: np.ndarray, sample: Sample
) -> Estimate:
    """The out-of-fold AUROC of boosted trees on [rows, columns] of levels, with folds by patient.

    Trees find what no single column shows: several weak ties that add up, or a tie to a pair of columns.
    """
    rng, classes = sample.generator(2), classes[sample.rows]
    levels, patient = levels[sample.rows], sample.patient
    present, classes = np.unique(classes, return_inverse=True)
    if len(present) < 2 or patients_by_level(classes, patient).min() < LEAST_PATIENTS:
        note = f"cross-validation needs {LEAST_PATIENTS} patients in each of two classes"
        return Estimate(n=sample.n, n_patients=sample.n_patients, note=note)
    fold = folds_by_patient(classes, patient, rng)
    scores = np.zeros((sample.n, len(present)))
    for held_out in fold == np.arange(FOLDS)[:, None]:
        # The rows come in an order that their values decide, so that the table's order changes nothing.
        train = np.flatnonzero(~held_out)
        train = train[np.lexsort((*levels[train].T, classes[train], patient[train]))]
        train = rng.permutation(train)[:MOST_TRAINING_ROWS]
        trees = HistGradientBoostingClassifier(
            learning_rate=0.4,
            max_iter=int(np.clip(len(train) // 200, 8, 30)),
            max_depth=2,
            min_samples_leaf=int(np.clip(len(train) // 20, 3, 20)),
            l2_regularization=min(50.0, len(train) / 20),
            categorical_features=np.logical_not(ordered),
            early_stopping=False,
            random_state=0,
        ).fit(levels[train], classes[train])
        # Less the training prevalence, which runs against the held-out fold's and would drag the AUROC down.
        prior = np.bincount(classes[train])[trees.classes_] / len(train)
        scores[np.ix_(held_out, trees.classes_)] = trees.predict_proba(levels[held_out]) - prior
    asked, positive = one_against_rest(classes)
    estimate = pooled_auroc(positive, scores[:, asked].round(9), sample).estimate()
    return estimate.noting(f"out of {FOLDS} folds by patient")


def folds_by_patient(classes: np.ndarray, patient: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. Patients are sorted by class and dealt out, so that the folds have the same mix."""
    members, index = np.unique(patient, return_inverse=True)
    typical = np.bincount(index, classes) / np.bincount(index)
    return np.lexsort((rng.random(len(members)), typical)).argsort()[index] % FOLDS
