"""A model's AUROC when it is only asked to rank cases that share a level, such as a site."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from ..auroc import Auroc, auroc, mean_auroc
from ..estimate import TAIL, Estimate, Z
from ..sample import Sample


@dataclass(frozen=True)
class Within:
    """`gap` is the pooled AUROC minus the one within levels. `by_level` is filled for two classes."""

    auroc: Estimate
    gap: Estimate
    by_level: dict[int, Auroc]


def pooled_auroc(positive: np.ndarray, scores: np.ndarray, sample: Sample) -> Auroc:
    """From [rows, questions] of flags and scores: one question for two classes, else one for each class."""
    return mean_auroc(
        [auroc(flags, score, sample) for flags, score in zip(positive.T, scores.T, strict=True)]
    )


def within_levels(
    levels: np.ndarray, positive: np.ndarray, scores: np.ndarray, pooled: Auroc, family: int = 1
) -> Within:
    """The levels' AUROCs, each weighted by its positives times its negatives over their sum (van Elteren).

    Arrays have a row for each row of the pooled fit's sample. The lower limit of the gap holds for `family`
    such gaps together.
    """
    sample, questions = pooled.sample, positive.shape[1]
    totals, areas = np.zeros((2, questions))
    influence = np.zeros((questions, *pooled.influence.shape))
    compared, by_level = np.zeros(positive.shape, bool), {}
    for level in np.unique(levels[levels >= 0]).tolist():
        rows = np.flatnonzero(levels == level)
        own, members = Sample(sample.patient[rows]), np.unique(sample.patient[rows])
        for question, count in enumerate(positive[rows].sum(axis=0)):
            if weight := count * (len(rows) - count) / len(rows):
                fit = auroc(positive[rows, question], scores[rows, question], own)
                totals[question] += weight
                areas[question] += weight * fit.value
                influence[question][:, members] += weight * fit.influence
                compared[rows, question] = True
                if questions == 1:
                    by_level[level] = fit
    if not totals.all():
        undefined = Estimate(note="a class shares no level with another")
        return Within(undefined, undefined, by_level)
    parts = []
    for flags, among, area, pulls, total in zip(
        positive.T, compared.T, areas, influence, totals, strict=True
    ):
        patients = np.array([sample.patients_among(among & side) for side in (~flags, flags)])
        effective = np.minimum(patients, pooled.effective)
        parts.append(Auroc(float(area / total), pulls / total, patients, effective, sample))
    within = mean_auroc(parts)
    gap = replace(pooled, patients=within.patients, effective=within.effective).minus(within)
    if family > 1:
        arm = (gap.estimate - gap.lower) * float(ndtri(1 - TAIL / family)) / Z
        method = f"{gap.method}, lower limit for {family} at once"
        gap = replace(gap, lower=float(np.maximum(gap.estimate - arm, -1)), method=method)
    return Within(within.estimate(), gap, by_level)


def one_against_rest(classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes to ask about, and [rows, questions] of flags. Of two classes only the second is asked."""
    present = np.unique(classes)
    asked = present[1:] if len(present) == 2 else present
    return asked, classes[:, None] == asked
