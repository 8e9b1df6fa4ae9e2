"""The two loops over rows and draws that no matrix product can do. Draws run innermost, so they vectorise."""

import numpy as np
from numba import njit


@njit(cache=True, error_model="numpy")
def add_to_bins(
    levels: np.ndarray,
    rescaling: np.ndarray,
    patient: np.ndarray,
    stratum: np.ndarray,
    weights: np.ndarray,
    bins: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each row's weight in each draw to `sums` [bins, draws]."""
    for row in range(len(patient)):
        level, factor, total = levels[patient[row]], rescaling[stratum[row]], sums[bins[row]]
        weight = weights[row]
        for draw in range(len(total)):
            total[draw] += weight * level[draw] * factor[draw]


@njit(cache=True, error_model="numpy")
def sweep(
    levels: np.ndarray,
    rescaling: np.ndarray,
    patient: np.ndarray,
    stratum: np.ndarray,
    weights: np.ndarray,
    positive: np.ndarray,
    step: np.ndarray,
    own: np.ndarray,
    head_start: np.ndarray,
    leak: np.ndarray,
    area: np.ndarray,
    wanted: np.ndarray,
    reached: np.ndarray,
    work: np.ndarray,
) -> None:
    """Lower the threshold through rows sorted by falling score, in every draw at once.

    `step` marks the last row of each run of equal scores that holds a positive. There:

    - `area` [versions, draws] gains the run's positives times the precision. That leaves out the share
      `own` of those positives, and adds `head_start` true positives and `leak` false ones for each true one.
    - `reached` [false and true, versions, draws] follows the counts until the true ones reach `wanted`.

    `work` [3, draws] starts at zero.
    """
    false, true, before = work[0], work[1], work[2]
    for row in range(len(patient)):
        level, factor, total = levels[patient[row]], rescaling[stratum[row]], work[positive[row]]
        weight, excluded = weights[row], own[row]
        for draw in range(len(total)):
            total[draw] += weight * level[draw] * factor[draw]
        if not step[row]:
            continue
        for version in range(len(area)):
            start, rate, total = head_start[version], leak[version], area[version]
            for draw in range(len(true)):
                gained = true[draw] - before[draw]
                found = start[draw] + true[draw] - excluded * gained
                total[draw] += gained * found / (found + false[draw] + rate[draw] * true[draw])
        for version in range(len(wanted)):
            goal, false_at, true_at = wanted[version], reached[0, version], reached[1, version]
            for draw in range(len(true)):
                if true_at[draw] < goal[draw]:
                    false_at[draw], true_at[draw] = false[draw], true[draw]
        for draw in range(len(true)):
            before[draw] = true[draw]
