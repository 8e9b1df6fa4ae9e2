"""Statistics for validating a model: arrays in, estimates out, with the patient as the independent unit.

Names load on first use, so reading `METRICS` costs no numerical library.
"""

# ruff: noqa: F401
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .agreement import pair_agreement, panel_agreement
    from .bootstrap import mean
    from .catalogue import METRICS, Metric, model_metrics
    from .clinic import next_cases, prevalence_curve, replicate_values
    from .curves import decision_curve, precision_recall_curve, reliability, roc_curve
    from .estimate import Estimate, holm, verdict
    from .evaluation import compare, evaluate, heterogeneity
    from .icc import classical_icc
    from .mrmc import reader_differences, reader_means
    from .predictions import Binary, Continuous, Graded, Predictions
    from .proportions import paired_proportions, proportion
    from .raters import Standing, against_raters, rater_profile
    from .sample import Sample
    from .scale import Scale
    from .thresholds import Threshold, choose_threshold
    from .votes import Consensus, consensus

_EXPORTS = {
    "agreement": ("pair_agreement", "panel_agreement"),
    "bootstrap": ("mean",),
    "clinic": ("next_cases", "prevalence_curve", "replicate_values"),
    "curves": ("decision_curve", "precision_recall_curve", "reliability", "roc_curve"),
    "estimate": ("Estimate", "holm", "verdict"),
    "evaluation": ("compare", "evaluate", "heterogeneity"),
    "icc": ("classical_icc",),
    "mrmc": ("reader_differences", "reader_means"),
    "catalogue": ("METRICS", "Metric", "model_metrics"),
    "predictions": ("Binary", "Continuous", "Graded", "Predictions"),
    "proportions": ("paired_proportions", "proportion"),
    "raters": ("Standing", "against_raters", "rater_profile"),
    "sample": ("Sample",),
    "scale": ("Scale",),
    "thresholds": ("Threshold", "choose_threshold"),
    "votes": ("Consensus", "consensus"),
}

__all__ = sorted(name for names in _EXPORTS.values() for name in names)


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
