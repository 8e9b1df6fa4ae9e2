"""Simulated raters who read every slide without the vendor's model and with it.

Raters are drawn at random, and so is how each takes to each arm. With a reliance of 0 the two arms are
exchangeable: any difference between them is chance.
"""

import numpy as np
import pandas as pd

from slidetrial.simulate.design import CLASSES, Design, Stream
from slidetrial.simulate.metadata import dates, named

ARMS = ("unaided", "aided")
SKILL = 1.3
SD = {
    "rater": 0.25,
    "leaning": 0.25,
    "rater and arm": 0.12,
    "opinion": 0.5,
    "slide and arm": 0.25,
    "read": 0.5,
}
LOGITS_PER_MARGIN = 2.5
MEDIAN_SECONDS = 60
WASHOUT_DAYS = 28


def aided_reads(design: Design, slides: pd.DataFrame, vendor: pd.DataFrame) -> pd.DataFrame:
    """A read with a confidence `score` from 0 to 100, and its `seconds`, by each rater in each arm."""
    assert design.reliance is not None
    rng, (n, raters) = design.random(Stream.AIDED), (len(slides), design.raters)
    positive, difficulty, day = (
        slides[c].to_numpy()[:, None, None] for c in ("positive", "difficulty", "day")
    )
    shapes = {
        "rater": (raters, 1),
        "rater and arm": (raters, 2),
        "opinion": (n, raters, 1),
        "slide and arm": (n, 1, 2),
        "read": (n, raters, 2),
    }
    margin = SKILL - 0.8 * difficulty + sum(rng.normal(0, SD[name], shape) for name, shape in shapes.items())
    evidence = np.where(positive, 1, -1) * margin + rng.normal(0, SD["leaning"], (raters, 1))
    score = vendor[vendor["run"] == 1].set_index("slide_id")["score"][slides["slide_id"]].clip(1e-6, 1 - 1e-6)
    advice = np.log(score / (1 - score)).to_numpy()[:, None] / LOGITS_PER_MARGIN
    evidence[..., 1] += design.reliance * (advice - evidence[..., 1])
    pace = rng.normal(0, 0.2, (raters, 1)) + rng.normal(0, 0.3, evidence.shape) + 0.2 * difficulty
    seconds = MEDIAN_SECONDS * np.exp(pace) * [1, 1 - design.reliance / 2]
    slide, rater, arm = np.indices(evidence.shape).reshape(3, -1)
    return pd.DataFrame(
        {
            "slide_id": named(slides["slide_id"], slide),
            "rater": named((f"simulated_rater_{number + 1}" for number in range(raters)), rater),
            "arm": named(ARMS, arm),
            "date": dates(day.ravel()[slide] + 1 + WASHOUT_DAYS * arm),
            "label": named(CLASSES, evidence.ravel() > 0),
            "score": (100 / (1 + np.exp(-evidence.ravel()))).round(),
            "seconds": seconds.ravel().round(1),
        }
    )
