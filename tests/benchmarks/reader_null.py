"""How often the reader test rejects when two arms are equally good: the table in docs/readers.md.

Scores follow Roe and Metz (1997): normal effects of readers, cases and arms, at an AUROC of about 0.85.
"""

import numpy as np
import pandas as pd

from slidetrial.stages.readers.arms import Arm, paired
from slidetrial.stats import Binary, Sample, reader_differences

STUDIES = 1000
TRUTH = np.arange(100) % 2
SEPARATION = 1.5
READER_VARIANCES = (0.0055, 0.03)
DESIGNS = {"complete": 5, "30% missing": 5, "split-plot": 8}


def scores(rng, readers, reader_variance):
    """[arms, readers, cases]"""
    skill = sum(rng.normal(0, reader_variance**0.5, (arms, readers, 2)) for arms in (1, 2))[..., TRUTH]
    parts = {(1, 1): 0.3, (2, 1): 0.3, (1, readers): 0.2, (2, readers): 0.2}
    cases = sum(rng.normal(0, variance**0.5, (*shape, len(TRUTH))) for shape, variance in parts.items())
    return SEPARATION * TRUTH + skill + cases


def rejects(rng, design, reader_variance):
    given = scores(rng, DESIGNS[design], reader_variance)
    if design == "30% missing":
        given[rng.random(given.shape) < 0.3] = np.nan
    elif design == "split-plot":
        given[:, ::2, : len(TRUTH) // 2] = given[:, 1::2, len(TRUTH) // 2 :] = np.nan
    tables = [pd.DataFrame(arm.T) for arm in given]
    arms = paired(*(Arm("", table * np.nan, table, table * np.nan) for table in tables))
    a, b = ({reader: Binary(TRUTH, arm.scores[reader]) for reader in arm.readers} for arm in arms)
    return reader_differences(a, b, Sample(np.arange(len(TRUTH))), ["auroc"])["auroc"].p_value < 0.05


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    for variance in READER_VARIANCES:
        for design in DESIGNS:
            rate = np.mean([rejects(rng, design, variance) for _ in range(STUDIES)])
            print(f"reader variance {variance}, {design}: {rate:.1%}", flush=True)
