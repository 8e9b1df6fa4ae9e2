"""The one engine: each row's patient and weight, and the draws that resample the patients."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .arrays import numbers, same_length

# A draw gives each patient an exponential weight (the Bayesian bootstrap), held in one byte: a random
# byte picks one of 256 equally likely levels.
_LEVELS = np.ceil(-32 * np.log1p(-(np.arange(256) + 0.5) / 256) - 0.5).clip(1).astype(np.uint8)
_LEVELS[-1] = 230  # stands for the whole tail, and brings the variance up to the square of the mean
_PER_LEVEL = 1 / _LEVELS.mean()
_BLOCK = 64
"""Patients multiplied at a time, so that their weights stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class _Draws:
    patient: np.ndarray
    patients: int
    count: int
    seed: int

    @cached_property
    def levels(self) -> np.ndarray:
        rng = np.random.default_rng(self.seed)
        levels = np.empty((self.patients, self.count), np.uint8)
        for block in np.array_split(levels, 1 + levels.size // 2**20):
            raw = rng.bit_generator.random_raw(1 + block.size // 8).tobytes().translate(_LEVELS.tobytes())
            block[:] = np.frombuffer(raw, np.uint8, block.size).reshape(block.shape)
        return levels

    def sums(self, patient: np.ndarray, weighted: np.ndarray) -> np.ndarray:
        """[features, draws] from [features, rows], as a product with the sums per patient."""
        members, index = np.unique(patient, return_inverse=True)
        by_patient = np.array([np.bincount(index, feature) for feature in weighted])
        total = np.zeros((len(weighted), self.count))
        for start in range(0, len(members), _BLOCK):
            block = slice(start, start + _BLOCK)
            total += by_patient[:, block] @ self.levels[members[block]].astype(float)
        return total


@dataclass(frozen=True, eq=False)
class _Mix:
    """Strata held at fixed shares of the rows that `base` weighs."""

    draws: _Draws
    stratum: np.ndarray
    shares: dict[Any, float]
    base: np.ndarray

    @cached_property
    def totals(self) -> np.ndarray:
        return np.bincount(self.stratum, self.base, len(self.shares))

    @cached_property
    def rescaling(self) -> np.ndarray:
        """[strata, draws]: what restores each stratum's total in each draw."""
        rows = [np.flatnonzero((self.stratum == s) & (self.base > 0)) for s in range(len(self.shares))]
        drawn = np.vstack([self.draws.sums(self.draws.patient[r], self.base[None, r]) for r in rows])
        return self.totals[:, None] / drawn


class Sample:
    """Rows grouped by patient, and seeded draws of those patients.

    `where`, `weighted` and `at_mix` give a new Sample on the same draws, and apply in the order written.
    Data arrays always keep the length of the first Sample; what they hold outside a subset is ignored.
    The draws are made on first use and depend on the set of patient ids, not on the order of the rows.
    """

    def __init__(self, patients: ArrayLike, draws: int = 2000, seed: int = 0) -> None:
        if np.ndim(patients) != 1:
            raise ValueError("patients must be one id a row.")
        if draws < 100 or seed < 0:
            raise ValueError("A sample needs at least 100 draws and a seed that is not negative.")
        codes, ids = pd.factorize(pd.Series(patients), sort=True)
        if (codes < 0).any():
            raise ValueError(f"The patient id at position {np.argmin(codes)} is missing.")
        self._draws = _Draws(codes, len(ids), draws, seed)
        self._design = np.ones(len(codes))
        self._mix: _Mix | None = None

    def _derived(self, design: np.ndarray, mix: _Mix | None) -> "Sample":
        sample = object.__new__(Sample)
        sample._draws, sample._design, sample._mix = self._draws, design, mix
        return sample

    def where(self, mask: ArrayLike) -> "Sample":
        """The rows where `mask` is true. After `at_mix` this is a subgroup of that clinic."""
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.ndim != 1:
            raise ValueError("A mask must be True or False for every row.")
        same_length(sample=self._design, mask=mask)
        return self._derived(self._design * mask, self._mix)

    def weighted(self, weights: ArrayLike) -> "Sample":
        """Fixed design weights, such as inverse inclusion probabilities. Their scale does not matter."""
        weights = numbers(weights, "weights")
        same_length(sample=self._design, weights=weights)
        weights = np.where(self._design > 0, weights, 0)
        if not (weights >= 0).all():
            raise ValueError("Weights must not be negative or missing.")
        return self._derived(self._design * weights, self._mix)

    def at_mix(self, strata: ArrayLike, shares: Mapping[Any, float]) -> "Sample":
        """Reweight, anew in every draw, so that each stratum has its share: `at_mix(truth, {0: .9, 1: .1})`.

        Rows with a missing stratum or a share of 0 drop out. If a stratum with a share has no rows,
        every estimate is undefined and says so.
        """
        if self._mix:
            raise ValueError("This sample already has a mix. Cross the strata and call at_mix once.")
        if not (all(share >= 0 for share in shares.values()) and abs(sum(shares.values()) - 1) < 1e-6):
            raise ValueError(f"Shares must not be negative and must add up to 1, unlike {dict(shares)}.")
        codes, labels = pd.factorize(pd.Series(strata))
        same_length(sample=self._design, strata=codes)
        for code in np.unique(codes[(self._design > 0) & (codes >= 0)]):
            if labels[code] not in shares:
                raise ValueError(f"The stratum '{labels[code]}' has no share. Give it one, or 0 to drop it.")
        kept: dict[Hashable, float] = {label: share for label, share in shares.items() if share > 0}
        position = {label: index for index, label in enumerate(kept)}
        stratum = np.array([*(position.get(label, -1) for label in labels), -1])[codes]
        design = self._design * (stratum >= 0)
        return self._derived(design, _Mix(self._draws, stratum.clip(0), kept, design))

    def having(self, present: np.ndarray) -> "Sample":
        """Leave out rows that lack data. Unlike `where`, a mix is then restored among the rest."""
        same_length(sample=self._design, data=present)
        if present[self._design > 0].all():
            return self
        mix = self._mix and replace(self._mix, base=self._mix.base * (present | (self._design == 0)))
        return self._derived(self._design * present, mix)

    @cached_property
    def unmet(self) -> str:
        """Why the mix cannot be made; empty if it can."""
        if self._mix is None or self._mix.totals.all():
            return ""
        absent = list(self._mix.shares)[np.argmin(self._mix.totals)]
        return f"the mix needs '{absent}', of which there is no case"

    @cached_property
    def rows(self) -> np.ndarray:
        """Positions of the rows in this sample. The arrays below have one entry for each of them."""
        return np.flatnonzero((self._design > 0) & (not self.unmet))

    @cached_property
    def patient(self) -> np.ndarray:
        return self._draws.patient[self.rows]

    @cached_property
    def stratum(self) -> np.ndarray:
        return self._mix.stratum[self.rows] if self._mix else np.zeros(self.n, np.intp)

    @cached_property
    def weights(self) -> np.ndarray:
        """What each row weighs in the estimate, with a mean of 1."""
        weights = self._design[self.rows]
        if self._mix:
            shares = np.array(list(self._mix.shares.values()))
            weights = weights * shares[self.stratum] / self._mix.totals[self.stratum]
        return weights / weights.mean() if self.n else weights

    @property
    def n(self) -> int:
        return len(self.rows)

    @cached_property
    def n_patients(self) -> int:
        return int(np.count_nonzero(np.bincount(self.patient)))

    @cached_property
    def is_weighted(self) -> bool:
        return self._mix is not None or bool((self.weights != self.weights[:1]).any())

    def patient_weight(self, share: np.ndarray | float = 1.0) -> float:
        """The weight of the patient to whom a typical row belongs, counting `share` of each row."""
        totals = np.bincount(self.patient, self.weights * share)
        return float(totals @ totals / totals.sum()) if totals.any() else 0.0

    def patients_among(self, mask: np.ndarray) -> int:
        return int(np.count_nonzero(np.bincount(self.patient[mask])))

    def smaller_class(self, positive: np.ndarray) -> int:
        """The number of patients with positive rows or with negative rows, whichever is less."""
        return min(self.patients_among(positive), self.patients_among(~positive))

    def influence(self, slopes: np.ndarray) -> np.ndarray:
        """Each patient's pull on a statistic, given its derivative in each row's weight.

        The sum of squares is the statistic's variance. A mix removes the part that its shares fix.
        """
        pulls = self.weights * slopes
        total = np.bincount(self.patient, pulls, self._draws.patients).astype(float)
        if (mix := self._mix) and self.n:
            means = np.bincount(self.stratum, pulls, len(mix.shares)) / mix.totals
            total -= np.bincount(self._draws.patient, mix.base * means[mix.stratum])
        return total

    @property
    def levels(self) -> np.ndarray:
        """[patients, draws]. In a draw, a row weighs `weights * levels[patient] * rescaling[stratum]`."""
        return self._draws.levels

    @property
    def rescaling(self) -> np.ndarray:
        return self._mix.rescaling if self._mix and self.n else np.full((1, self._draws.count), _PER_LEVEL)

    def drawn_sums(self, features: np.ndarray) -> np.ndarray:
        """[features, draws]: the weighted sums of [features, rows] in each draw."""
        weighted = features * self.weights
        total = np.zeros((len(features), self._draws.count))
        for stratum, factor in enumerate(self.rescaling):
            rows = self.stratum == stratum
            total += factor * self._draws.sums(self.patient[rows], weighted[:, rows])
        return total

    def binned_sums(self, bins: np.ndarray, size: int) -> np.ndarray:
        """[size, draws]: the weight of the rows in each bin, in each draw."""
        from .kernels import add_to_bins

        sums = np.zeros((size, self._draws.count))
        rows = self.patient, self.stratum, self.weights, bins.astype(np.intp)
        add_to_bins(self.levels, self.rescaling, *rows, sums)
        return sums

    def generator(self, *stream: int) -> np.random.Generator:
        """Seeded random numbers that are independent of the draws and of other streams."""
        return np.random.default_rng(np.random.SeedSequence(self._draws.seed, spawn_key=stream))


def complete(sample: Sample | None, present: np.ndarray) -> tuple[Sample, str]:
    """The part of a sample that has data, and a remark on the rest. By default each row is a patient."""
    if sample is None:
        sample = Sample(np.arange(len(present)))
    elif not isinstance(sample, Sample):
        raise ValueError("sample must be a Sample, such as Sample(patient_ids).")
    kept = sample.having(present)
    lost = sample.n - kept.n
    return kept, kept.unmet or (f"{lost} of {sample.n} rows lack a value and are left out" if lost else "")
