"""Finding lesions (FROC) and outlining them (Dice). The sample's rows are slides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan

import numpy as np
import pandas as pd

from .bootstrap import Drawn, from_sums, imagined
from .estimate import Estimate
from .sample import Sample

MISSED = -np.inf
RATE_REACH = 8
"""Draws ignore the false marks beyond this many times the highest rate that is asked for."""


@dataclass(frozen=True)
class Detections:
    """Each lesion's highest hit (`MISSED` if it has none) and each false mark, with the row of its slide."""

    slides: int
    lesion_slide: np.ndarray
    lesion_score: np.ndarray
    false_slide: np.ndarray
    false_score: np.ndarray

    @cached_property
    def thresholds(self) -> np.ndarray:
        """From the highest down, starting with one that no mark reaches."""
        scores = np.concatenate([[np.inf], self.lesion_score[self.lesion_score > MISSED], self.false_score])
        return np.unique(scores)[::-1]

    def points(self) -> pd.DataFrame:
        """The operating points: `threshold`, `false_marks` over all slides, and `sensitivity`."""
        false, found = (
            np.searchsorted(np.sort(-scores), -self.thresholds, side="right")
            for scores in (self.false_score, self.lesion_score)
        )
        sensitivity = found / (len(self.lesion_score) or nan)
        return pd.DataFrame(
            {"threshold": self.thresholds, "false_marks": false / self.slides, "sensitivity": sensitivity}
        )

    def threshold_at(self, false_marks: float) -> float:
        """The lowest threshold that leaves no more false marks a slide than this."""
        points = self.points()
        return float(points.loc[points["false_marks"] <= false_marks, "threshold"].min())


@dataclass(frozen=True)
class Froc:
    """The sensitivity at each rate of false marks, as observed and in the draws [rates, versions, draws]."""

    values: np.ndarray
    draws: np.ndarray
    sample: Sample
    patients_with_lesions: int

    def mean_at(self, chosen: Sequence[int]) -> Estimate:
        """The mean sensitivity at these positions among the rates."""
        value, draws = (part[list(chosen)].mean(axis=0) for part in (self.values, self.draws))
        fit = Drawn(float(value), draws, None, self.sample, self.patients_with_lesions, "no lesion counts")
        return fit.estimate()


def froc(detections: Detections, sample: Sample, rates: Sequence[float]) -> Froc:
    """Straight lines join the operating points, and the curve is level beyond the last.

    Each draw finds its thresholds anew, so the intervals hold the uncertainty of the false marks too.
    """
    if sample.n != detections.slides or sample.is_weighted:
        raise ValueError("FROC needs an unweighted sample with a row for each slide.")
    points = detections.points()
    values = np.interp(rates, points["false_marks"], points["sensitivity"])
    lesions = np.bincount(detections.lesion_slide, minlength=sample.n)
    steps = min(len(points), 1 + int((points["false_marks"] <= RATE_REACH * max(rates)).sum()))

    def placed(slide: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        step = np.searchsorted(-detections.thresholds, -score)
        return slide[step < steps], step[step < steps]

    kinds = (
        placed(detections.false_slide, detections.false_score),
        placed(detections.lesion_slide, detections.lesion_score),
    )
    found, totals = [], []
    for levels, scale in zip(sample.levels.T, sample.rescaling[0], strict=True):
        weight = levels[sample.patient] * scale
        false, hit = (np.bincount(step, weight[slide], steps).cumsum() for slide, step in kinds)
        found.append(np.interp(rates, false / weight.sum(), hit))
        totals.append(weight @ lesions)
    missed, seen = (part[0] * sample.patient_weight(lesions) for part in imagined(sample, 0, 1))
    with np.errstate(invalid="ignore"):
        draws = (np.transpose(found)[:, None] + seen) / (np.array(totals) + seen + missed)
    return Froc(values, draws, sample, sample.patients_among(lesions > 0))


def _pooled(areas: np.ndarray, sample: Sample) -> Drawn:
    features = np.asarray(areas, float)[sample.rows].T
    fits = from_sums(features, {"dice": lambda sums: 2 * sums[0] / sums[1]}, sample, "nothing is outlined")
    return replace(fits["dice"], fewest=sample.patients_among(features[1] > 0))


def dice(areas: np.ndarray, sample: Sample) -> Estimate:
    """Pooled over slides. `areas` [slides, 2] has what two outlines share, and the sum of their areas."""
    return _pooled(areas, sample).estimate()


def dice_difference(a: np.ndarray, b: np.ndarray, sample: Sample) -> Estimate:
    """The pooled Dice of `a` minus that of `b`, on the same slides and draws."""
    return _pooled(a, sample).minus(_pooled(b, sample))
