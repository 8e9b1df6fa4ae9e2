"""Scarce labels: a sample across the range of scores to review, and weights that undo any such choice."""

from dataclasses import replace

import numpy as np
import pandas as pd

from slidetrial.stages.monitoring.timeline import Timeline
from slidetrial.stages.units import seeded_rank
from slidetrial.stats.drift import Series

BANDS = 4
UNREACHED = 0.02
"""A period waits for labels while bands that have none hold more than this share of its cases."""


def score_bands(timeline: Timeline, decisions: pd.DataFrame) -> np.ndarray:
    """Equal parts of the baseline's range of scores, split at the threshold; -1 without a result."""
    scored = decisions["score"][timeline.in_baseline].notna().any()
    values = decisions["score" if scored else "call"].to_numpy(float)
    known = values[timeline.in_baseline & ~np.isnan(values)]
    edges = np.linspace(known.min(), known.max(), BANDS + 1)[1:-1] if len(known) else known
    called = decisions["call"].fillna(0).to_numpy(int) if scored else 0
    return np.where(np.isnan(values), -1, np.searchsorted(edges, values, "right") + called)


def review_sample(timeline: Timeline, bands: np.ndarray, size: int, seed: int) -> pd.DataFrame:
    """For every unit, whether it is `drawn`, and its chance of that. Each band gets an equal quota."""
    quota = -(-size // max(len(np.unique(bands[timeline.in_baseline & (bands >= 0)])), 1))
    ranks = seeded_rank(timeline.cases.index, seed).groupby([timeline.period, bands])
    drawn = (ranks.rank() <= quota) & (bands >= 0)
    return pd.DataFrame(
        {"drawn": drawn, "inclusion_probability": (quota / ranks.transform("size")).clip(upper=1)}
    )


def labelled_cases(timeline: Timeline, bands: np.ndarray, drawn: np.ndarray | None) -> Series:
    """The labelled units, each weighted to stand for its band in its period.

    With a review sample, other labels count only where a whole band has them: they may have been chosen.
    """
    series = timeline.blank
    table = pd.DataFrame(
        {"used": ~np.isnan(series.truth) & (bands >= 0), "period": series.period, "band": bands}
    )
    if drawn is not None:
        table["used"] &= drawn | table.groupby(["period", "band"])["used"].transform("all")
    share = table.groupby(["period", "band"])["used"].transform("mean")
    unreached = (share == 0).where(bands >= 0).astype(float).groupby(series.period).transform("mean")
    used = (table["used"] & (unreached <= UNREACHED)).to_numpy()
    return replace(series, weights=1 / share.where(used, 1).to_numpy(), strata=bands.clip(0)).take(used)
