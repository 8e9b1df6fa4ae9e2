"""What a clinic would see: predictive values at any prevalence, and the range of its next cases."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .arrays import numbers, same_length
from .bootstrap import limits
from .catalogue import chosen
from .confusion import FORMULAS, Table, features_of, imagined_cells, one_hot
from .estimate import HANDFUL, TAIL, Estimate
from .predictions import Binary, Continuous, Predictions
from .sample import Sample, complete

_CELLS = ("true_negatives", "false_positives", "false_negatives", "true_positives")
_CELL_FEATURES = features_of(one_hot(np.array([0, 0, 1, 1]), 2), one_hot(np.array([0, 1, 0, 1]), 2))


def _cells(binary: Binary, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The weight of each of `_CELLS`, as observed [4] and in the draws [4, versions, draws]."""
    if binary.call is None:
        raise ValueError("This needs calls: give Binary a call, such as score >= threshold.")
    truth = one_hot(binary.truth[sample.rows], 2)
    features = features_of(truth, one_hot(binary.call[sample.rows], 2))
    observed = Table(features @ sample.weights)
    drawn = Table(sample.drawn_sums(features)[:, None] + imagined_cells(truth, sample, 0))
    first, second = (np.array([t.right[0], t.missed[0], t.missed[1], t.right[1]]) for t in (observed, drawn))
    return first, second


def _table(cells: np.ndarray) -> Table:
    return Table(np.tensordot(_CELL_FEATURES, cells, 1))


def prevalence_curve(binary: Binary, sample: Sample | None, prevalences: ArrayLike) -> pd.DataFrame:
    """prevalence, then ppv, npv, workload and misses_per_10000, each with `_lower` and `_upper`.

    It agrees with `evaluate` on `sample.at_mix(truth, ...)`, at the cost of one pass for all prevalences.
    """
    prevalence = numbers(prevalences, "prevalences")
    if not ((prevalence > 0) & (prevalence < 1)).all():
        raise ValueError("Prevalences lie strictly between 0 and 1.")
    sample = complete(sample, binary.present)[0]
    observed, drawn = _cells(binary, sample)
    handful = sample.smaller_class(binary.truth[sample.rows] == 1) <= HANDFUL

    def at_each(cells: np.ndarray) -> Table:
        negative, positive = cells[:2] / cells[:2].sum(axis=0), cells[2:] / cells[2:].sum(axis=0)
        scaled = np.multiply.outer(1 - prevalence, negative), np.multiply.outer(prevalence, positive)
        return _table(np.concatenate(scaled, axis=1).swapaxes(0, 1))

    columns = {"prevalence": prevalence}
    with np.errstate(all="ignore"):
        point, draws = at_each(observed), at_each(drawn)
        for name in ("ppv", "npv", "workload", "misses_per_10000"):
            value = FORMULAS[name](point)
            lower, upper = np.where(handful, np.nan, limits(FORMULAS[name](draws)))
            columns |= {name: value, f"{name}_lower": np.minimum(lower, value)}
            columns[f"{name}_upper"] = np.maximum(upper, value)
    return pd.DataFrame(columns)


def next_cases(binary: Binary, sample: Sample | None = None, cases: int = 10_000) -> dict[str, Estimate]:
    """The 95% range that the next `cases` independent cases would show, in the sample's weighting.

    It adds the luck of those cases to the uncertainty about the model, so it is no confidence interval,
    and as `cases` grows it shrinks only to that interval. It has the four counts and the metrics of calls.
    """
    if cases < 1:
        raise ValueError("cases must be at least 1.")
    names = [name for name in binary.offered if name in FORMULAS]
    sample, left_out = complete(sample, binary.present)
    observed, drawn = _cells(binary, sample)
    if not (observed[:2].any() and observed[2:].any()):
        return dict.fromkeys([*_CELLS, *names], Estimate(note=sample.unmet or "only one class is present"))
    shares = np.moveaxis(drawn / drawn.sum(axis=0), 0, -1)
    counts = np.moveaxis(sample.generator(1).multinomial(cases, shares), -1, 0).astype(float)
    positive = binary.truth[sample.rows] == 1
    fewest = sample.smaller_class(positive)
    results = {}
    with np.errstate(all="ignore"):
        ranges = dict(zip(_CELLS, zip(cases * observed / observed.sum(), counts, strict=True), strict=True))
        ranges |= {name: (FORMULAS[name](_table(observed)), FORMULAS[name](_table(counts))) for name in names}
    for name, (value, seen) in ranges.items():
        defined = np.isfinite(seen).all(axis=0)
        lower, upper = limits(seen[:, defined]) if defined.mean() > 1 - TAIL else (np.nan, np.nan)
        result = Estimate(
            float(value) if np.isfinite(value) else np.nan,
            lower=float(lower),
            upper=float(upper),
            n=sample.n,
            n_patients=sample.n_patients,
            method=f"range of the next {cases:,} cases",
            note="" if defined.all() else f"undefined in {np.sum(~defined)} of {defined.size} draws",
        )
        results[name] = result.resting_on(fewest).noting(left_out)
    return results


def replicate_values(
    predictions: Predictions, counts: ArrayLike, metrics: Iterable[str] | None = None
) -> dict[str, np.ndarray]:
    """Each metric, without an interval, in each replicate of `counts` [replicates, rows]; NaN if undefined.

    The metrics of called classes take one product for all replicates. The others take a pass each.
    """
    names, counts = chosen(metrics, predictions.offered), numbers(counts, "counts", 2)
    same_length(predictions=predictions.truth, counts=counts.T)
    if not (counts >= 0).all():
        raise ValueError("Counts must not be negative or missing.")
    values = {name: np.full(len(counts), np.nan) for name in names}
    if not isinstance(predictions, Continuous) and predictions.call is not None:
        truth, call = (one_hot(array, predictions.classes) for array in (predictions.truth, predictions.call))
        table = Table(features_of(truth, call) * predictions.present @ counts.T)
        with np.errstate(all="ignore"):
            values |= {name: FORMULAS[name](table) for name in names if name in FORMULAS}
        names = [name for name in names if name not in FORMULAS]
    if names:
        rows = Sample(np.arange(counts.shape[1]), draws=100).where(predictions.present)
        for replicate, weights in enumerate(counts):
            fits = predictions.fits(names, rows.weighted(weights), 0, paired=False)
            for name in names:
                values[name][replicate] = fits[name].value
    return {name: np.where(np.isfinite(value), value, np.nan) for name, value in values.items()}
