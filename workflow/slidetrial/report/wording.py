"""Numbers as people read them. This is the only place where results are rounded."""

import math
from typing import Protocol

from slidetrial.stats import METRICS


class Interval(Protocol):
    """An Estimate, or a row of the estimates table."""

    @property
    def estimate(self) -> float: ...
    @property
    def lower(self) -> float: ...
    @property
    def upper(self) -> float: ...


def label(metric: str) -> str:
    return METRICS[metric].label if metric in METRICS else metric.replace("_", " ").capitalize()


def in_sentence(metric: str) -> str:
    return uncapitalised(label(metric))


def uncapitalised(text: str) -> str:
    """With a small first letter, unless it starts with an acronym or a name."""
    names = ("Brier", "Cohen", "Fleiss", "Gwet", "Krippendorff", "Lin's", "Matthews", "Cram")
    return text if not text[1:2].islower() or text.startswith(names) else text[0].lower() + text[1:]


def percent(value: float) -> str:
    """One decimal, or more where that would show 0% or 100% for something that is neither."""
    if math.isnan(value):
        return "–"
    nearest = min(abs(value), abs(1 - abs(value)))
    if 1e-9 < nearest < 1e-6 and value > 0:
        return "> 99.9999%" if 0.5 < value < 1 else "< 0.0001%" if value < 0.5 else "100.0%"
    digits = 1 if nearest <= 1e-9 or nearest >= 0.0005 else min(4, -math.floor(math.log10(nearest * 100)))
    return f"{value:.{digits}%}".replace("-", "−")


def number(value: float, metric: str = "") -> str:
    if metric in METRICS and METRICS[metric].percent:
        return percent(value)
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    size = abs(value)
    digits = 0 if size >= 1000 else 1 if size >= 100 else 2 if size >= 10 else 3
    return (f"{value:.2g}" if 1e-12 < size < 0.0005 else f"{value:,.{digits}f}").replace("-", "−")


def interval(row: Interval, metric: str = "") -> str:
    """As in `95.0% (86.3% to 98.3%)`."""
    if math.isnan(row.estimate):
        return "undefined"
    if math.isnan(row.lower) and math.isnan(row.upper):
        return f"{number(row.estimate, metric)} (no interval)"
    return f"{number(row.estimate, metric)} ({number(row.lower, metric)} to {number(row.upper, metric)})"


def p_value(value: float) -> str:
    return "–" if math.isnan(value) else "< 0.001" if value < 0.001 else f"{value:.3f}"


def sentence(note: str) -> str:
    return f"{note[0].upper()}{note[1:].rstrip('.')}." if note else ""


def count(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def listing(items: list[str], most: int = 6) -> str:
    """As in `a, b and c`."""
    shown = items if len(items) <= most else [*items[:most], f"{len(items) - most} more"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))
