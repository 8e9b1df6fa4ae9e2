"""Simulated clinics: test units drawn with replacement, at the clinic's mix."""

import numpy as np
import pandas as pd

from slidetrial.study.test_sets import TestSet


def draw_replicates(stratum: pd.Series, shares: dict[str, float], spec: TestSet, seed: int) -> pd.DataFrame:
    """`replicate`, `id` and `count`. The mix varies between replicates as it would between real clinics."""
    chance = (stratum.map(shares) / stratum.map(stratum.value_counts())).fillna(0).to_numpy(float)
    rng = np.random.default_rng([seed, 1])
    tables = []
    for replicate in range(1, spec.replicates + 1):
        counts = rng.multinomial(spec.cases, chance / chance.sum())
        drawn = np.flatnonzero(counts)
        tables.append(
            pd.DataFrame({"replicate": replicate, "id": stratum.index[drawn], "count": counts[drawn]})
        )
    return pd.concat(tables, ignore_index=True)
