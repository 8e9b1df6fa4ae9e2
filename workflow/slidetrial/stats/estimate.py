"""An estimate with its 95% interval, and what may be concluded from it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import isnan, nan
from typing import Literal, Protocol, Self

import numpy as np

TAIL = 0.025
Z = 1.959963984540054
HANDFUL = 5
"""With this many patients or fewer, only an exact interval is given."""
FEW = 20
"""With fewer patients than this, an approximate interval is marked as rough."""


@dataclass(frozen=True)
class Estimate:
    """NaN marks what is undefined or absent, and `note` says why. `n` counts the rows used."""

    estimate: float = nan
    se: float = nan
    lower: float = nan
    upper: float = nan
    p_value: float = nan
    n: int = 0
    n_patients: int = 0
    method: str = ""
    note: str = ""

    def noting(self, note: str) -> "Estimate":
        """The same estimate with one more remark."""
        return replace(self, note="; ".join(filter(None, (self.note, note))))

    def resting_on(self, patients: int, too_few: int = HANDFUL) -> "Estimate":
        """Withhold an approximate interval from a handful of patients, and mark one from few."""
        if patients >= FEW or isnan(self.estimate):
            return self
        if patients > too_few:
            return self.noting(f"{self.only(patients)}: a rough interval")
        bare = replace(self, lower=nan, upper=nan, p_value=nan)
        return bare.noting(f"{self.only(patients)}: too few for an interval")

    def only(self, patients: int) -> str:
        """Words for a small number of patients, who may be the smallest class of more."""
        where = " in the smallest class" if patients < self.n_patients else ""
        return f"only {patients} patient{'s' * (patients != 1)}{where}"


class Fit(Protocol):
    """A metric on a sample, with what is needed to compare it with the same metric on the same draws."""

    @property
    def value(self) -> float: ...

    def estimate(self) -> Estimate: ...

    def minus(self, other: Self) -> Estimate:
        """The paired difference, with the p-value that it is zero."""

    @property
    def deviations(self) -> np.ndarray:
        """A number per patient or per draw. Two fits are correlated as their deviations are."""


def verdict(
    estimate: Estimate, at_least: float | None = None, at_most: float | None = None
) -> Literal["pass", "fail", "inconclusive"]:
    """Pass when the whole interval meets the bounds, fail when the whole of it misses them."""
    if at_least is None and at_most is None:
        raise ValueError("A verdict needs at_least, at_most or both.")
    low = -np.inf if at_least is None else at_least
    high = np.inf if at_most is None else at_most
    if not low <= high:
        raise ValueError(f"No value is at least {at_least} and at most {at_most}.")
    if isnan(estimate.estimate) or not estimate.lower < estimate.upper:
        return "inconclusive"
    if estimate.upper < low or estimate.lower > high:
        return "fail"
    return "pass" if low <= estimate.lower and estimate.upper <= high else "inconclusive"


def holm(p_values: Iterable[float]) -> np.ndarray:
    """Holm's adjusted p-values, which hold the false alarms of a family. NaN stays NaN and does not count."""
    p = np.array(list(p_values), dtype=float)
    if ((p < 0) | (p > 1)).any():
        raise ValueError("p-values lie between 0 and 1.")
    order = np.argsort(p)[: np.isfinite(p).sum()]
    p[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return p
