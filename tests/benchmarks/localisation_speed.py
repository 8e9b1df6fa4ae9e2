"""FROC and Dice on a slide of 100,000 by 80,000 px with 500 outlines, from a pixel map of every tile."""

import resource
import time

import numpy as np
import shapely

from slidetrial.models.stitching import Frame, stitch
from slidetrial.stages.localisation.answers import answer_of
from slidetrial.stages.localisation.measures import detections_of
from slidetrial.stages.localisation.survey import Survey
from slidetrial.stats import Sample
from slidetrial.stats.localisation import froc
from slidetrial.study.lesion_settings import Localisation

FRAME = Frame((100_000, 80_000), 0.25, 512)


def parts(xy, area, random):
    """Tiles whose centre is in a lesion are hot, and so is one cell in a thousand elsewhere."""
    for block in np.array_split(xy, 100):
        heat = random.random((len(block), 16, 16), np.float32)
        heat = np.where(shapely.contains_xy(area, block + 256)[:, None, None], heat**0.2, heat**1500)
        yield {"xy": block, "cells": np.stack([1 - heat, heat], axis=1)}


def main():
    random, settings = np.random.default_rng(0), Localisation()
    centres = shapely.points(random.uniform(0, FRAME.size_px, (500, 2)))
    area = shapely.union_all(shapely.buffer(centres, random.lognormal(6.3, 0.7, 500), quad_segs=100))
    shapely.prepare(area)
    xy = np.mgrid[0 : FRAME.size_px[0] : 512, 0 : FRAME.size_px[1] : 512].reshape(2, -1).T.astype(float)
    tiles, started = list(parts(xy, area, random)), time.process_time()
    survey = Survey(settings)
    survey.add(("slide", "patient"), area, FRAME.mpp, {"m": answer_of(stitch(xy, tiles, FRAME), settings)})
    found = detections_of(*map(survey.table, ("slides", "lesions", "false_marks")))
    froc(found, Sample(["patient"]), settings.false_marks)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{len(found.lesion_score)} lesions and {len(found.false_score)} false marks")
    print(f"{time.process_time() - started:.1f} CPU s, {peak_mb:.0f} MB at the peak")


if __name__ == "__main__":
    main()
