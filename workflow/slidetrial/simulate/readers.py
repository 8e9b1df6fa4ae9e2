"""Simulated raters and a simulated vendor's model.

Each has a normal margin in favour of the true class, which a slide's difficulty lowers. A call is right when
the margin is positive, so all of them tend to err on the same hard slides.
"""

from statistics import NormalDist

import numpy as np
import pandas as pd

from slidetrial.simulate.design import CLASSES, SITES, WEAK_BODY_SITE, Design, Stream
from slidetrial.simulate.laboratory import changed_logits
from slidetrial.simulate.metadata import dates, named, numbered

RATER_SKILL = (1.95, 1.8, 1.7, 1.6, 1.45)
RATER_LEANING_TO_BCC = (0.0, 0.25, -0.2, 0.35, -0.3)
RATER_OPINION_SD = 0.45
RATER_READ_SD = 0.4
WASHOUT_DAYS = (28, 57)
# The variance of the vendor's margin, by source. It adds up to 1, which makes the design's accuracy exact.
VENDOR_VARIANCE = {"difficulty": 0.6, "glass": 0.36, "scanner": 0.03, "scan": 0.01}
VENDOR_RERUN_SD = 0.002
SITE_LOGITS = dict(zip(SITES, (2.0, -2.0, 0.0), strict=True))
VENDOR_TRAINING_PATIENTS = 400


def rater_reads(design: Design, slides: pd.DataFrame) -> pd.DataFrame:
    """Two reads of each slide by each rater. A rater's opinion of a slide lasts from one read to the next."""
    rng, shape = design.random(Stream.RATERS), (len(slides), design.raters, 2)
    skill, leaning = (np.resize(each, design.raters)[:, None] for each in (RATER_SKILL, RATER_LEANING_TO_BCC))
    positive, difficulty, day = (
        slides[column].to_numpy()[:, None, None] for column in ("positive", "difficulty", "day")
    )
    opinion = skill - difficulty + rng.normal(0, RATER_OPINION_SD, (*shape[:2], 1))
    evidence = np.where(positive, 1, -1) * (opinion + rng.normal(0, RATER_READ_SD, shape)) + leaning
    waits = np.stack([rng.integers(1, 15, shape[:2]), rng.integers(*WASHOUT_DAYS, shape[:2])], axis=2)
    slide, rater, read = np.indices(shape).reshape(3, -1)
    return pd.DataFrame(
        {
            "slide_id": named(slides["slide_id"], slide),
            "rater": named((f"simulated_rater_{number + 1}" for number in range(design.raters)), rater),
            "read": read + 1,
            "date": dates((day + waits.cumsum(axis=2)).ravel()),
            "label": named(CLASSES, evidence.ravel() > 0),
        }
    )


def vendor_scores(design: Design, scans: pd.DataFrame) -> pd.DataFrame:
    """A probability for every image, and a second run on the first scans of the test split.

    Scores are binormal on the logit scale, and calibrated for a cohort that is half positive.
    """
    rng, quantile = design.random(Stream.VENDOR), NormalDist().inv_cdf
    positive, glass = scans["positive"].to_numpy(), scans["glass"].to_numpy()
    draws = rng.standard_normal((len(scans), 5))
    sources = {
        "difficulty": -scans["difficulty"].to_numpy(),
        "glass": draws[glass, 0],
        "scanner": draws[glass, 1 + pd.factorize(scans["scanner"])[0]],
        "scan": draws[scans["scan"], 3],
    }
    noise = sum(VENDOR_VARIANCE[source] ** 0.5 * values for source, values in sources.items())
    on_positives, on_negatives = quantile(design.vendor_sensitivity), quantile(design.vendor_specificity)
    skill = np.where(positive, on_positives, on_negatives)
    if design.weak_stratum_sensitivity is not None:
        skill[positive & (scans["body_site"] == WEAK_BODY_SITE)] = quantile(design.weak_stratum_sensitivity)
    logit = np.where(positive, 1, -1) * (skill + noise) * max(on_positives + on_negatives, 1.0)
    if design.vendor_reads_site:
        logit = scans["site"].map(SITE_LOGITS).to_numpy(float) + noise
    logit = changed_logits(design, scans, logit)
    rerun = np.flatnonzero((scans["split"] == "test") & ~scans["rescan"])
    logits = np.concatenate([logit, logit[rerun] + VENDOR_RERUN_SD * draws[rerun, 4]])
    return pd.DataFrame(
        {
            "slide_id": named(scans["slide_id"], np.concatenate([np.arange(len(scans)), rerun])),
            "run": np.repeat([1, 2], [len(scans), len(rerun)]),
            "score": (1 / (1 + np.exp(-logits))).round(6),
        }
    )


def vendor_training(design: Design, scans: pd.DataFrame) -> pd.DataFrame:
    """The vendor's own patients, from the two internal sites, and any test patients planted among them."""
    numbers = np.arange(VENDOR_TRAINING_PATIENTS)
    own = pd.DataFrame({"patient_id": numbered("V", numbers), "site": named(SITES, numbers % 2)})
    tested = scans.loc[(scans["split"] == "test") & scans["site"].isin(SITES[:2]), ["patient_id", "site"]]
    seen = tested.drop_duplicates().sample(
        design.vendor_leaked_patients, random_state=design.random(Stream.FAULTS, 1)
    )
    return pd.concat([own, seen], ignore_index=True)
