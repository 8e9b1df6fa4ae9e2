"""A laboratory over time: from one month on, its scores or its scanners change."""

import numpy as np
import pandas as pd

from slidetrial.simulate.design import Design, Stream
from slidetrial.simulate.metadata import FIRST_DAY

NEW_SCANNER = "Scanner 3"
DAYS_PER_MONTH = 365.25 / 12


def days_in(months: int) -> int:
    """The length of the cohort's first months."""
    return int(((FIRST_DAY.astype("datetime64[M]") + months).astype("datetime64[D]") - FIRST_DAY).astype(int))


def changed_logits(design: Design, scans: pd.DataFrame, logit: np.ndarray) -> np.ndarray:
    """A shift and a stretch keep the order of a month's scores, and so its AUROC. Noise does not."""
    days = scans["day"].to_numpy() - days_in(design.stable_months)
    shift = design.score_shift_sd + design.score_drift_sd * days / DAYS_PER_MONTH
    noise = design.score_noise_sd * design.random(Stream.CHANGES).standard_normal(len(logit))
    return np.where(days >= 0, logit * design.score_stretch + (shift + noise) * logit.std(), logit)


def changed_scanners(design: Design, scans: pd.DataFrame) -> pd.Series:
    """The `scanner` column, with the new scanner's share of the later patients."""
    chosen = design.random(Stream.CHANGES, 1).random(scans["patient"].max() + 1) < design.new_scanner_share
    return scans["scanner"].mask(
        (scans["day"] >= days_in(design.stable_months)) & chosen[scans["patient"]], NEW_SCANNER
    )
