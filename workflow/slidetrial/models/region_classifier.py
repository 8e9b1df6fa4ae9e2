"""The second classifier of Olsen et al.: it keeps or drops each region, and has the last word."""

from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from slidetrial.errors import InputError, Problem
from slidetrial.models.outputs import Floats
from slidetrial.models.regions import Regions, find_regions
from slidetrial.models.stitching import HeatMap

LEVEL = 0.25
FEATURES = ("area", "thickness", "raggedness", "elongation", "peak", "mean", "spread", "roughness")
SUREST = 1e-6


def candidates(heat_map: HeatMap) -> Regions:
    """A map that is nowhere hot offers its hottest cell, so that negative slides are ranked too."""
    return find_regions(heat_map, min(LEVEL, float(heat_map.heat.max())))


def describe(regions: Regions) -> Floats:
    """[regions, FEATURES]: size and shape as logarithms, heat as logits, and the texture of the heat."""
    cell_um = regions.of.cell_px * regions.of.frame.mpp
    size = np.bincount(regions.owner, minlength=regions.count)

    def mean(values: np.ndarray) -> Floats:
        return np.bincount(regions.owner, values, regions.count) / size

    def centred(values: np.ndarray) -> Floats:
        return values - mean(values)[regions.owner]

    def logit(chance: Floats) -> Floats:
        return np.log((chance + SUREST) / (1 - chance.clip(max=1) + SUREST))

    y, x = map(centred, np.divmod(regions.cells, regions.labels.shape[1]))
    # A cell has a variance of 1/12 along each side.
    middle, half_gap = mean(x * x + y * y) / 2 + 1 / 12, np.hypot(mean(x * x - y * y) / 2, mean(x * y))
    curvature = np.abs(cv2.Laplacian(regions.of.heat, -1)).ravel()[regions.cells]
    return np.column_stack(
        [
            np.log(size * cell_um**2),
            np.log(regions.highest(regions.depth) * cell_um),
            np.log(mean(regions.depth <= 1) * np.sqrt(size)),
            np.log((middle + half_gap) / (middle - half_gap)) / 2,
            logit(regions.peaks),
            logit(mean(regions.heat)),
            np.sqrt(mean(centred(regions.heat) ** 2)),
            mean(curvature),
        ]
    )


class RegionClassifier(BaseModel):
    """A logistic regression, as plain numbers: loading one runs no code."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format: Literal[1] = 1
    weights: Annotated[list[float], Field(min_length=len(FEATURES), max_length=len(FEATURES))]
    bias: float

    def judge(self, regions: Regions) -> Floats:
        """The chance that each region is a lesion."""
        return np.exp(-np.logaddexp(0, -(describe(regions) @ self.weights + self.bias)))

    def slide_result(self, heat_map: HeatMap) -> Floats:
        """The probabilities of the two classes, from the likeliest region."""
        chance = self.judge(candidates(heat_map)).max(initial=0)
        return np.array([1 - chance, chance])


def fit_classifier(features: Floats, is_lesion: np.ndarray) -> RegionClassifier:
    """Both kinds of region weigh the same in all, however many false ones there are."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler().fit(features)
    fitted = LogisticRegression(class_weight="balanced", max_iter=1000)
    weights = fitted.fit(scaler.transform(features), is_lesion).coef_[0] / scaler.scale_
    return RegionClassifier(weights=weights.tolist(), bias=fitted.intercept_[0] - weights @ scaler.mean_)


def read_classifier(path: Path) -> RegionClassifier:
    try:
        return RegionClassifier.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        fault = "The region classifier is missing or cannot be read."
        raise InputError(Problem(str(path), fault, "Copy the model's whole folder again.")) from None
