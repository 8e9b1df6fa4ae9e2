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
    head_start: np.ndarray,
    leak: np.ndarray,
    wanted: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """Lower the threshold through rows sorted by falling score, in every draw at once.

    `step` marks the last row of each run of equal scores that holds a positive. Each version of the draws
    starts with `head_start` true positives and gains `leak` false ones for each true one. `out`
    [3, versions, draws] gets the sum of precision over positives, and the true and false positives when
    the true ones first reach `wanted`. `work` [3, draws] starts at zero.
    """
    false, true, before = work[0], work[1], work[2]
    for row in range(len(patient)):
        level, factor, total = levels[patient[row]], rescaling[stratum[row]], work[positive[row]]
        weight = weights[row]
        for draw in range(len(total)):
            total[draw] += weight * level[draw] * factor[draw]
        if not step[row]:
            continue
        for version in range(len(wanted)):
            start, rate, goal = head_start[version], leak[version], wanted[version]
            area, true_at, false_at = out[0, version], out[1, version], out[2, version]
            for draw in range(len(true)):
                found, raised = start[draw] + true[draw], false[draw] + rate[draw] * true[draw]
                area[draw] += (true[draw] - before[draw]) * found / (found + raised)
            for draw in range(len(true)):
                if true_at[draw] < goal[draw]:
                    true_at[draw] = start[draw] + true[draw]
                    false_at[draw] = false[draw] + rate[draw] * true[draw]
        for draw in range(len(true)):
            before[draw] = true[draw]
