"""What a network says of one slide: where its marks are, and what it outlines."""

from dataclasses import dataclass

import numpy as np

from slidetrial.models.outputs import Floats
from slidetrial.models.region_classifier import RegionClassifier, candidates
from slidetrial.models.regions import find_regions
from slidetrial.models.stitching import HeatMap
from slidetrial.slides.tissue import Mask
from slidetrial.study.lesion_settings import Localisation

KEPT = 0.5


@dataclass(frozen=True)
class Answer:
    """Marks in level-0 pixels with their scores, and the cells of the heat map that the model outlines."""

    heat_map: HeatMap
    marks: np.ndarray
    scores: Floats
    outline: Mask


def answer_of(
    heat_map: HeatMap, settings: Localisation, classifier: RegionClassifier | None = None
) -> Answer:
    """A region classifier scores the marks, and the regions that it drops leave the outline."""
    outline = heat_map.heat >= settings.outline_level
    if classifier is None:
        regions = find_regions(heat_map, settings.mark_level)
        return Answer(heat_map, regions.marks, regions.peaks, outline)
    regions = candidates(heat_map)
    chances = classifier.judge(regions)
    kept = np.concatenate([[False], chances >= KEPT])[regions.labels]
    return Answer(heat_map, regions.marks, chances, outline & kept)
