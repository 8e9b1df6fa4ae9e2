"""The monitored units, each in the baseline or in a later calendar period."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from slidetrial.stats.drift import BASELINE, Series
from slidetrial.study.monitoring_settings import Monitoring

FREQUENCIES = {"week": "W", "month": "M", "quarter": "Q"}


@dataclass(frozen=True)
class Timeline:
    """The dated, unleaked test units from the baseline's first day on, labelled or not."""

    settings: Monitoring
    cases: pd.DataFrame

    @classmethod
    def of(cls, settings: Monitoring, cases: pd.DataFrame) -> "Timeline":
        dated = cases["date"] >= pd.Timestamp(settings.baseline[0])
        return cls(settings, cases[(cases["split"] == "test") & ~cases["_leaked"] & dated])

    @cached_property
    def first(self) -> pd.Period:
        """The period of the day after the baseline."""
        day = pd.Timestamp(self.settings.baseline[1]) + pd.Timedelta(days=1)
        return pd.Period(day, FREQUENCIES[self.settings.period])

    @cached_property
    def period(self) -> np.ndarray:
        dates = self.cases["date"]
        later = dates.dt.to_period(self.first.freq).astype("int64") - self.first.ordinal
        return np.where(dates <= pd.Timestamp(self.settings.baseline[1]), BASELINE, later)

    @cached_property
    def in_baseline(self) -> np.ndarray:
        return np.asarray(self.period == BASELINE)

    @cached_property
    def blank(self) -> Series:
        """Every unit, equally weighted. Its `of` gives them values."""
        truth, patient = self.cases["_value"].to_numpy(float), pd.factorize(self.cases["patient_id"])[0]
        unit = np.arange(len(truth))
        return Series(truth, unit, truth, self.period, patient, np.ones(len(unit)), np.zeros_like(unit))

    def name(self, period: int) -> str:
        if period == BASELINE:
            return "baseline"
        own = self.first + period
        return f"{own.start_time:%G-W%V}" if self.settings.period == "week" else str(own)

    def end(self, period: int) -> pd.Timestamp:
        return (self.first + period).end_time.normalize()
