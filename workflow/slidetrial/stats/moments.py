"""Agreement of two series of numbers, from their first and second moments."""

from collections.abc import Callable, Sequence

import numpy as np

from .bootstrap import Drawn, from_sums
from .estimate import Z
from .sample import Sample


class Moments:
    """Of the truth and of the error, value minus truth. Variances divide by n, as in Lin's concordance."""

    def __init__(self, sums: np.ndarray, shift: float, n: int) -> None:
        truth, error, truth_squared, error_squared, product, self.mae = sums[1:] / sums[0]
        self.n = n
        self.bias = error + shift
        self.truth_variance = truth_squared - truth**2
        self.error_variance = error_squared - error**2
        self.covariance = self.truth_variance + product - truth * error
        self.mse = self.error_variance + self.bias**2

    def limit(self, side: int) -> np.ndarray:
        return self.bias + side * Z * np.sqrt(self.error_variance * self.n / (self.n - 1))

    def icc(self) -> np.ndarray:
        """ICC(A,1) of two readings: the concordance, with an analysis of variance's degrees of freedom."""
        return 2 * self.covariance / (2 * self.covariance + self.mse * (self.n - 1) / self.n)


FORMULAS: dict[str, Callable[[Moments], np.ndarray]] = {
    "icc": Moments.icc,
    "ccc": lambda m: 2 * m.covariance / (2 * m.covariance + m.mse),
    "bias": lambda m: m.bias,
    "loa_lower": lambda m: m.limit(-1),
    "loa_upper": lambda m: m.limit(1),
    "rmse": lambda m: np.sqrt(m.mse),
    "mae": lambda m: m.mae,
    "r2": lambda m: 1 - m.mse / m.truth_variance,
}


def moment_fits(
    truth: np.ndarray, value: np.ndarray, names: Sequence[str], sample: Sample
) -> dict[str, Drawn]:
    """From two numbers for each of the sample's rows."""
    if sample.n < 2:
        return dict.fromkeys(names, Drawn.undefined(sample, "fewer than two cases"))
    # Sums about the medians lose no digits, and are exactly zero where nothing varies.
    shift = float(np.median(value - truth))
    x, e = truth - np.median(truth), value - truth - shift
    features = np.array([np.ones(sample.n), x, e, x * x, e * e, x * e, np.abs(value - truth)])

    def on_sums(name: str) -> Callable[[np.ndarray], np.ndarray]:
        return lambda sums: FORMULAS[name](Moments(sums, shift, sample.n))

    return from_sums(features, {name: on_sums(name) for name in names}, sample, "the values do not vary")
