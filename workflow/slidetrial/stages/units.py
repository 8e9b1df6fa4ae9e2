"""From slides to the units that are labelled and decided: slides, cases or patients."""

import hashlib

import numpy as np
import pandas as pd

from slidetrial.study.tables.slides import metadata_columns
from slidetrial.study.task import Task

MIXED = "(mixed)"


def first_scans(slides: pd.DataFrame) -> pd.DataFrame:
    return slides[slides["rescan_of"].isna()]


def unit_of_slide(slides: pd.DataFrame, task: Task) -> pd.Series:
    """For each first scan, by `slide_id`, the id of its unit."""
    scans = first_scans(slides)
    return pd.Series(scans[task.id_column].to_numpy(), index=pd.Index(scans["slide_id"]), dtype="str")


def units(slides: pd.DataFrame, task: Task) -> pd.DataFrame:
    """A row per unit, sorted by `id`: `patient_id`, `split`, `date` (the first), `_slides` and metadata.

    Where a unit's slides differ in a column its level is `(mixed)`. A unit with any test slide is a test
    unit, so that the audit can leave it out for the leak that it is.
    """
    scans = first_scans(slides)
    columns = metadata_columns(slides)
    ids = pd.Index(scans[task.id_column], name="id")
    if task.unit == "slide":
        return scans[["patient_id", "split", "date", *columns]].set_axis(ids).assign(_slides=1).sort_index()
    groups = scans.set_axis(ids).groupby(level=0)
    table = groups[["patient_id", *columns]].first()
    table[columns] = table[columns].mask(groups[columns].nunique() > 1, MIXED)
    splits = np.array(["train", "tune", "test"])
    latest = pd.Series(pd.Index(splits).get_indexer(scans["split"]), ids).groupby(level=0).max()
    return table.assign(split=splits[latest], date=groups["date"].min(), _slides=groups.size())


def to_points(values: pd.Series | pd.DataFrame, task: Task) -> pd.Series | pd.DataFrame:
    """Class indices as the numbers that the classes stand for."""
    return values.replace(dict(enumerate(task.points or []))) if task.classes else values


def from_points(points: pd.Series | pd.DataFrame, task: Task) -> pd.Series | pd.DataFrame:
    return points.replace({p: float(n) for n, p in enumerate(task.points or [])}) if task.classes else points


def seeded_rank(ids: pd.Index, seed: int) -> pd.Series:
    """A random but fixed number for each id, so that adding a slide does not reshuffle a sample."""
    key = seed.to_bytes(4)
    hashes = (hashlib.blake2b(name.encode(), digest_size=6, key=key).digest() for name in ids)
    return pd.Series([int.from_bytes(value) for value in hashes], ids, "int64")
