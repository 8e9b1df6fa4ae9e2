"""Levels as whole numbers from 0, with -1 for a row that has none."""

import numpy as np

from ..estimate import HANDFUL

MOST_CLASSES = 20


def patients_by_level(codes: np.ndarray, patient: np.ndarray) -> np.ndarray:
    """How many patients have a row in each level."""
    span, given = patient.max(initial=0) + 1, codes >= 0
    pairs = np.unique(codes[given].astype(np.int64) * span + patient[given])
    return np.bincount(pairs // span, minlength=1)


def common_levels(codes: np.ndarray, patient: np.ndarray, most: int) -> np.ndarray:
    """The levels, in order, that are among the `most` largest and hold more than a handful of patients."""
    counts = patients_by_level(codes, patient)
    largest = np.argsort(-counts, kind="stable")[:most]
    return np.sort(largest[counts[largest] > HANDFUL])


def without_rare(codes: np.ndarray, patient: np.ndarray) -> np.ndarray:
    """Levels of a handful of patients become -1."""
    return np.where(np.isin(codes, common_levels(codes, patient, len(codes))), codes, -1)


def rank_shares(values: np.ndarray) -> np.ndarray:
    """The share of values under each one, a tie counting half."""
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[index] / len(values)


def label_classes(truth: np.ndarray, ordered: bool, patient: np.ndarray) -> np.ndarray:
    """Classes to tell apart. Grades and numbers are cut into the two most equal halves.

    Unordered classes that are rare are pooled, and left out if even the pool is a handful of patients.
    """
    _, codes, counts = np.unique(truth, return_inverse=True, return_counts=True)
    if ordered and len(counts) > 1:
        codes = (codes > np.abs(counts.cumsum()[:-1] - len(truth) / 2).argmin()).astype(np.intp)
    common = np.isin(codes, common_levels(codes, patient, MOST_CLASSES))
    return without_rare(np.where(common, codes, len(counts)), patient)
