"""How strongly a column is tied to the label, on a scale from 0 to 1.

For classes this is Cramér's V. For grades and numbers it is the correlation ratio of their ranks, which is
the same number when there are two grades. Both are the size of the cross-product of two standardised codings,
so one computation serves.
"""

from math import sqrt

import numpy as np
from scipy.sparse import coo_array
from scipy.special import chdtr, chdtrc, chndtrinc

from ..estimate import TAIL, Estimate
from ..sample import Sample
from .levels import label_classes, patients_by_level, rank_shares, without_rare


def association(
    levels: np.ndarray, truth: np.ndarray, ordered: bool, sample: Sample, family: int = 1
) -> Estimate:
    """Bias-corrected as in Bergsma (2013), with limits from the noncentral chi-square.

    Slides of one patient are allowed for by Rao and Scott's second-order correction. The lower limit holds
    for `family` such estimates together, since it is the one that accuses; the p-value is not adjusted.
    Rows without a level, and levels of a handful of patients, are left out.
    """
    levels, truth = without_rare(levels[sample.rows], sample.patient), truth[sample.rows]
    if not ordered:
        truth = label_classes(truth, False, sample.patient)
    kept = (levels >= 0) & (ordered | (truth >= 0))
    levels, patient = np.unique(levels[kept], return_inverse=True)[1], sample.patient[kept]
    classes = np.unique(truth[kept], return_inverse=True)[1]
    n, patients = len(levels), sample.patients_among(kept)
    rows, columns = levels.max(initial=0), classes.max(initial=0)
    if not rows or not columns:
        lacking = "classes" if rows else "levels"
        return Estimate(n=n, n_patients=patients, note=f"fewer than two {lacking} have enough patients")

    if ordered:
        ranks = rank_shares(classes)
        coded, columns = ((ranks - 0.5) / ranks.std())[:, None], 1
        # A grade that only a handful of patients lack is as thin a basis as a class that only they have.
        fewest = sample.patients_among(kept & (truth != np.median(truth[kept])))
    else:
        coded, fewest = _standardised(classes)[classes], int(patients_by_level(classes, patient).min())
    coding = _standardised(levels)
    sums = np.array([np.bincount(levels, feature) for feature in coded.T])
    phi_squared = float(((sums @ coding / n) ** 2).sum())
    size, df_share = float(n), 1.0
    if n > patients:
        total, df = _variances(levels, coding, coded, patient)
        total_alone, df_alone = _variances(levels, coding, coded, np.arange(n))
        size, df_share = float(np.clip(n * total_alone / total, 3, n)), min(1.0, df / df_alone)

    scale, df, most = size * df_share, rows * columns * df_share, min(rows, columns)
    statistic = scale * phi_squared
    unbiased = max(0.0, phi_squared - rows * columns / (size - 1))
    value = min(1.0, sqrt(unbiased / max(min(d - d * d / (size - 1) for d in (rows, columns)), 1e-9)))
    # A statistic under its null mean must not give an upper limit of zero.
    lower, upper = (
        min(1.0, sqrt(_noncentrality(observed, df, below) / scale / most))
        for observed, below in ((statistic, 1 - TAIL / family), (max(statistic, df), TAIL))
    )
    method = "noncentral chi-square" + ", clustered by patient" * (n > patients)
    return Estimate(
        value,
        lower=min(lower, value),
        upper=max(upper, value),
        p_value=float(chdtrc(df, statistic)),
        n=n,
        n_patients=patients,
        method=method + f", lower limit for {family} at once" * (family > 1),
    ).resting_on(fewest)


def _standardised(codes: np.ndarray) -> np.ndarray:
    """[level, feature]: each level's indicator, centred and divided by the root of its share."""
    shares = np.bincount(codes) / len(codes)
    return (np.eye(len(shares)) - shares) / np.sqrt(shares)


def _variances(
    levels: np.ndarray, coding: np.ndarray, coded: np.ndarray, cluster: np.ndarray
) -> tuple[float, float]:
    """The trace and Satterthwaite's degrees of freedom of the cross-product's covariance under no tie."""
    count, features = len(coding), coded.shape[1]
    cells = (levels[:, None] * features + np.arange(features)).ravel()
    sums = coo_array(
        (coded.ravel(), (np.repeat(cluster, features), cells)), shape=(cluster.max() + 1, count * features)
    ).tocsr()
    covariance = (sums.T @ sums).toarray()
    for _ in range(2):
        covariance = (coding.T @ covariance.reshape(count, -1)).reshape(covariance.shape).T
    trace = max(float(np.trace(covariance)), 1e-12)
    return trace, trace**2 / max(float((covariance**2).sum()), 1e-24)


def _noncentrality(statistic: float, df: float, below: float) -> float:
    """The noncentrality at which this share of the distribution lies below the statistic."""
    return float(chndtrinc(statistic, df, below)) if chdtr(df, statistic) > below else 0.0
