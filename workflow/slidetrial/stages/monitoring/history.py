"""Alarms are remembered for as long as the data only grow.

Cases of later periods cannot change an old point, but the rest of a half-entered month or a late label can.
An alarm that was once raised stays all the same. If any earlier value is corrected or removed, or the
settings change, the memory is dropped and the alarms are those of the present data.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from slidetrial import layout
from slidetrial.files import write_parquet

KEYS = ["task", "subject", "family", "chart", "period"]
SEEN = layout.RESULTS / "monitoring" / ".history" / "seen.parquet"
RAISED = SEEN.with_name("raised.parquet")


def fingerprints(settings: str, tables: Iterable[pd.DataFrame]) -> np.ndarray:
    """A hash of the settings, and one of each cell that is filled, with its row's id and its column."""
    hashes = [pd.util.hash_array(np.array([settings], object))]
    for number, table in enumerate(tables):
        ids = pd.util.hash_array(table.index.to_numpy(object))
        for name, column in table.items():
            salt = pd.util.hash_array(np.array([f"{number} {name}"], object))
            cells = (
                pd.util.hash_array(ids + salt) ^ pd.util.hash_pandas_object(column, index=False).to_numpy()
            )
            hashes.append(cells[column.notna().to_numpy()])
    return np.concatenate(hashes)


def with_past_alarms(alarms: pd.DataFrame, seen: np.ndarray) -> pd.DataFrame:
    """`reproduced` is false for an alarm that the present data would no longer raise."""
    alarms = alarms.assign(reproduced=True)
    if SEEN.is_file() and RAISED.is_file() and pd.read_parquet(SEEN)["hash"].isin(seen).all():
        past = pd.read_parquet(RAISED)
        past["reproduced"] = past.set_index(KEYS).index.isin(alarms.set_index(KEYS).index)
        alarms = pd.concat([past, alarms]).drop_duplicates(KEYS) if len(past) else alarms
    # The alarms must never be paired with the fingerprints of other data, even if the job is killed.
    SEEN.unlink(missing_ok=True)
    write_parquet(RAISED, alarms)
    write_parquet(SEEN, pd.DataFrame({"hash": seen}))
    return alarms.sort_values("period_end", kind="stable", ignore_index=True)
