"""Which slides leak, given something that they share: a patient, or an image."""

import pandas as pd

from slidetrial.report import wording

SPLIT_ORDER = {"train": 0, "tune": 1, "test": 2}


def after_earlier_split(slides: pd.DataFrame, shared: pd.Series) -> pd.Series:
    """Test slides that share with a train or tune slide, and tune slides that share with a train slide."""
    order = slides["split"].map(SPLIT_ORDER)
    return order > order.groupby(shared).transform("min")


def across_folds(folds: pd.DataFrame, shared: pd.Series) -> pd.Series:
    """Slides that share with a slide of another fold: each was then scored by a model that saw the other."""
    own = folds.assign(shared=shared.to_numpy()[folds["at"]])
    divided = own.groupby(["scheme", "shared"])["fold"].transform("nunique") > 1
    return pd.Series(shared.index.isin(own.loc[divided, "at"]), shared.index)


def counted(slides: pd.DataFrame, mask: pd.Series) -> str:
    """As in `3 test slides of 2 patients`. Rescans are not counted, unless there is nothing else."""
    first_scans = mask & slides["rescan_of"].isna()
    rows = slides[first_scans if first_scans.any() else mask]
    parts = [wording.count(n, f"{split} slide") for split, n in rows.groupby("split").size().items()]
    return f"{wording.listing(parts)} of {wording.count(rows['patient_id'].nunique(), 'patient')}"
