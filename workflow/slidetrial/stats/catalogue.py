"""What each metric is called and means. Imports nothing heavy, so a protocol can be checked against it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Literal

Kind = Literal["binary", "multiclass", "ordinal", "continuous"]

BINARY: tuple[Kind, ...] = ("binary",)
ORDINAL: tuple[Kind, ...] = ("ordinal",)
CONTINUOUS: tuple[Kind, ...] = ("continuous",)
CLASSES: tuple[Kind, ...] = ("binary", "multiclass", "ordinal")
GRADES_OR_NUMBERS: tuple[Kind, ...] = ("ordinal", "continuous")
ORDERED: tuple[Kind, ...] = ("binary", "ordinal", "continuous")
EVERY: tuple[Kind, ...] = (*CLASSES, "continuous")

SIGNED = (-1.0, 1.0)
POSITIVE = (0.0, inf)
UP_TO_ONE = (-inf, 1.0)
ANY = (-inf, inf)


@dataclass(frozen=True)
class Metric:
    """`better` is "target" where the best value is `target`, and None where no value is better than another.

    `needs` is what must be given: a model's "call" (a class or a number), its "score", its "probabilities",
    raters' "reads", "repeats" of one model, or "outlines" of lesions.
    `prevalence_dependent` metrics mean little on an enriched test set.
    """

    label: str
    definition: str
    kinds: tuple[Kind, ...]
    better: Literal["higher", "lower", "target"] | None = "higher"
    bounds: tuple[float, float] = (0.0, 1.0)
    prevalence_dependent: bool = False
    percent: bool = False
    needs: Literal["call", "score", "probabilities", "reads", "repeats", "outlines"] = "call"
    target: float | None = None


def _share(label: str, definition: str, kinds: tuple[Kind, ...] = BINARY) -> Metric:
    return Metric(label, definition, kinds, prevalence_dependent=True, percent=True)


def _panel(label: str, definition: str, kinds: tuple[Kind, ...], bounds: tuple[float, float]) -> Metric:
    return Metric(label, definition, kinds, bounds=bounds, needs="reads")


def _change(label: str, definition: str) -> Metric:
    return Metric(label, definition, (), None, percent=True, needs="reads")


def _located(label: str, definition: str, percent: bool = False) -> Metric:
    return Metric(label, definition, CLASSES, percent=percent, needs="outlines")


def _calibration(label: str, definition: str, target: float, bounds: tuple[float, float]) -> Metric:
    return Metric(label, definition, BINARY, "target", bounds, True, needs="probabilities", target=target)


METRICS: dict[str, Metric] = {
    "sensitivity": Metric("Sensitivity", "Share of positives called positive.", BINARY, percent=True),
    "specificity": Metric("Specificity", "Share of negatives called negative.", BINARY, percent=True),
    "ppv": _share("PPV", "Share of positive calls that are right."),
    "npv": _share("NPV", "Share of negative calls that are right."),
    "accuracy": _share("Accuracy", "Share of calls that are right.", CLASSES),
    "within_one": Metric("Within one grade", "Share of calls at most one grade off.", ORDINAL, percent=True),
    "balanced_accuracy": Metric(
        "Balanced accuracy", "Mean over classes of the share called right.", CLASSES, percent=True
    ),
    "f1": Metric(
        "F1",
        "Harmonic mean of sensitivity and PPV; with more than two classes, its mean over classes.",
        CLASSES,
        prevalence_dependent=True,
    ),
    "mcc": Metric(
        "Matthews correlation",
        "Correlation of call and truth.",
        CLASSES,
        bounds=SIGNED,
        prevalence_dependent=True,
    ),
    "lr_positive": Metric(
        "Positive likelihood ratio", "Sensitivity over one minus specificity.", BINARY, bounds=POSITIVE
    ),
    "lr_negative": Metric(
        "Negative likelihood ratio", "One minus sensitivity, over specificity.", BINARY, "lower", POSITIVE
    ),
    "ruled_out": _share("Share ruled out", "Share of cases called negative."),
    "workload": Metric(
        "Workload",
        "Share of cases called positive.",
        BINARY,
        "lower",
        prevalence_dependent=True,
        percent=True,
    ),
    "misses_per_10000": Metric(
        "Misses per 10,000", "False negatives in 10,000 cases.", BINARY, "lower", (0.0, 10_000.0), True
    ),
    "auroc": Metric(
        "AUROC",
        "Chance that a positive outscores a negative, a tie counting half; with more than two classes, "
        "the mean of each against the rest.",
        CLASSES,
        needs="score",
    ),
    "average_precision": Metric(
        "Average precision",
        "Mean over positives of the PPV at their score; a step sum, not a trapezoid.",
        BINARY,
        prevalence_dependent=True,
        needs="score",
    ),
    "precision_at_recall": Metric(
        "Precision at recall",
        "PPV at the highest threshold that reaches the stated recall on these cases.",
        BINARY,
        prevalence_dependent=True,
        percent=True,
        needs="score",
    ),
    "ruled_out_at_recall": Metric(
        "Share ruled out at recall",
        "Share of cases under the highest threshold that reaches the stated recall on these cases.",
        BINARY,
        prevalence_dependent=True,
        percent=True,
        needs="score",
    ),
    "brier": Metric(
        "Brier score",
        "Mean squared error of the probability; with more than two classes, half its sum over classes.",
        CLASSES,
        "lower",
        prevalence_dependent=True,
        needs="probabilities",
    ),
    "calibration_slope": _calibration(
        "Calibration slope", "Slope of the logistic regression of truth on the logit of the score.", 1.0, ANY
    ),
    "calibration_intercept": _calibration(
        "Calibration intercept", "Calibration in the large: the intercept with the slope held at 1.", 0.0, ANY
    ),
    "observed_over_expected": _calibration(
        "Observed over expected", "Positives over the sum of the probabilities.", 1.0, POSITIVE
    ),
    "kappa": Metric("Cohen's kappa", "Agreement of two readings beyond chance.", CLASSES, bounds=SIGNED),
    "kappa_linear": Metric(
        "Linear kappa", "Cohen's kappa, a disagreement weighing its distance.", ORDINAL, bounds=SIGNED
    ),
    "kappa_quadratic": Metric(
        "Quadratic kappa",
        "Cohen's kappa, a disagreement weighing its distance squared.",
        ORDINAL,
        bounds=SIGNED,
    ),
    "rmse": Metric("RMSE", "Root of the mean squared error.", CONTINUOUS, "lower", POSITIVE),
    "mae": Metric("MAE", "Mean absolute error.", GRADES_OR_NUMBERS, "lower", POSITIVE),
    "r2": Metric(
        "R²", "One minus the mean squared error over the truth's variance.", CONTINUOUS, bounds=UP_TO_ONE
    ),
    "bias": Metric(
        "Bias",
        "Mean of value minus truth, or first minus second.",
        GRADES_OR_NUMBERS,
        "target",
        ANY,
        target=0.0,
    ),
    "loa_lower": Metric(
        "Lower limit of agreement", "Bias minus 1.96 SD of the differences.", CONTINUOUS, "higher", ANY
    ),
    "loa_upper": Metric(
        "Upper limit of agreement", "Bias plus 1.96 SD of the differences.", CONTINUOUS, "lower", ANY
    ),
    "ccc": Metric("Lin's concordance", "Correlation about the line of equality.", CONTINUOUS, bounds=SIGNED),
    "raw_agreement": Metric(
        "Raw agreement",
        "Share of pairs of reads of one item that agree.",
        CLASSES,
        percent=True,
        needs="reads",
    ),
    "fleiss_kappa": _panel("Fleiss' kappa", "A panel's agreement beyond chance.", CLASSES, SIGNED),
    "gwet_ac1": _panel(
        "Gwet's AC1",
        "A panel's agreement, with a chance term that rare classes do not inflate.",
        CLASSES,
        SIGNED,
    ),
    "gwet_ac2_linear": _panel("Gwet's AC2, linear", "AC1 with linear weights.", ORDINAL, UP_TO_ONE),
    "gwet_ac2_quadratic": _panel("Gwet's AC2, quadratic", "AC1 with quadratic weights.", ORDINAL, UP_TO_ONE),
    "krippendorff_alpha": _panel(
        "Krippendorff's alpha",
        "One minus observed over expected disagreement: nominal, ordinal or interval, as the scale is.",
        EVERY,
        SIGNED,
    ),
    "icc": Metric("ICC", "Single rater, absolute agreement: ICC(A,1), or ICC(2,1).", ORDERED, bounds=SIGNED),
    "icc_average": _panel(
        "ICC, panel mean", "The raters' mean, absolute agreement: ICC(A,k), or ICC(2,k).", ORDERED, UP_TO_ONE
    ),
    "icc_consistency": _panel(
        "ICC, consistency", "Single rater, offsets forgiven: ICC(C,1), or ICC(3,1).", ORDERED, SIGNED
    ),
    "icc_consistency_average": _panel(
        "ICC, consistency, panel mean",
        "The raters' mean, offsets forgiven: ICC(C,k), or ICC(3,k).",
        ORDERED,
        UP_TO_ONE,
    ),
    "icc_oneway": _panel("ICC, one-way", "Single rater, raters not told apart: ICC(1,1).", ORDERED, SIGNED),
    "icc_oneway_average": _panel(
        "ICC, one-way, panel mean", "The raters' mean, raters not told apart: ICC(1,k).", ORDERED, UP_TO_ONE
    ),
    "agreement_with_rest": _panel(
        "Agreement with the rest",
        "A rater's kappa (quadratic for grades, concordance for numbers) with the others' reads.",
        EVERY,
        SIGNED,
    ),
    "agreement_gap": _panel(
        "Gap to the other raters",
        "A rater's agreement with the others, minus theirs with each other on the same items.",
        EVERY,
        ANY,
    ),
    "tendency": Metric(
        "Tendency",
        "Mean of a rater's read minus the others' mean; above 0 grades higher.",
        ORDERED,
        "target",
        ANY,
        needs="reads",
        target=0.0,
    ),
    "flip_rate": Metric(
        "Flip rate",
        "Share of calls that change on a repeat.",
        CLASSES,
        "lower",
        percent=True,
        needs="repeats",
    ),
    "score_shift": Metric(
        "Score shift",
        "Mean change of the score on a repeat.",
        EVERY,
        "target",
        ANY,
        needs="repeats",
        target=0.0,
    ),
    "prevalence": Metric("Prevalence", "Share of positives.", BINARY, None, percent=True, needs="reads"),
    "share": Metric(
        "Share of cases", "Share of cases in a subgroup.", EVERY, None, percent=True, needs="reads"
    ),
    "became_wrong": _change("Right, then wrong", "Share of right reads that are wrong in the other arm."),
    "became_right": _change("Wrong, then right", "Share of wrong reads that are right in the other arm."),
    "talked_into_error": _change(
        "Talked into an error", "Where the reader was right and the model wrong, the share that followed it."
    ),
    "talked_out_of_error": _change(
        "Talked out of an error",
        "Where the reader was wrong and the model right, the share that followed it.",
    ),
    "reading_seconds": Metric("Seconds a read", "Mean reading time.", (), "lower", POSITIVE, needs="reads"),
    "cramers_v": Metric("Cramér's V", "Bias-corrected association of a column with the label.", (), "lower"),
    "correlation_ratio": Metric(
        "Correlation ratio",
        "Root of the share of the label's rank variance that a column explains.",
        (),
        "lower",
    ),
    "froc": _located("FROC score", "Mean share of lesions found, over fixed rates of false marks.", True),
    "dice": _located("Dice", "Twice the area that two outlines share over the sum of both, pooled."),
    "slide_dice": _located("Dice by slide", "Mean Dice of the slides that have a lesion."),
    "lesion_sensitivity": Metric("Lesions found", "Share of lesions with a mark.", (), percent=True),
    "dice_gap": Metric("Dice gap", "A model's Dice with raters minus their own.", (), bounds=SIGNED),
    "auroc_within": Metric("AUROC within levels", "AUROC among cases that share a column's level.", ()),
    "auroc_gap": Metric("AUROC lost", "AUROC minus the AUROC within a column's levels.", (), "lower", SIGNED),
    "score_distance": Metric(
        "Absolute shift",
        "Mean size of the score's change on a repeat.",
        EVERY,
        "lower",
        POSITIVE,
        needs="repeats",
    ),
    "replicate_sd": Metric(
        "Replicate SD",
        "The scatter that a source adds to one slide's score.",
        EVERY,
        "lower",
        POSITIVE,
        needs="repeats",
    ),
}
METRICS |= {
    f"{name}_change": replace(
        METRICS[name],
        label=f"{METRICS[name].label} change",
        definition="The value under a condition minus that at baseline, on the same cases.",
        bounds=ANY if name == "mae" else SIGNED,
        needs="repeats",
    )
    for name in ("accuracy", "sensitivity", "specificity", "auroc", "mae")
}


def model_metrics(kind: Kind, call: bool = True, score: bool = True, probabilities: bool = True) -> list[str]:
    """What `evaluate` gives for a kind of task, from the outputs that a model has."""
    given = {"call": call, "score": score, "probabilities": probabilities}
    return [
        name
        for name, metric in METRICS.items()
        if kind in metric.kinds and given.get(metric.needs) and (name != "icc" or kind == "continuous")
    ]


def chosen(asked: Iterable[str] | str | None, offered: Sequence[str]) -> list[str]:
    """The metrics to compute: those asked for, or else all that the data allow."""
    names = list(offered if asked is None else [asked] if isinstance(asked, str) else asked)
    if refused := [name for name in names if name not in offered]:
        raise ValueError(f"These data do not give {', '.join(refused)}. They give {', '.join(offered)}.")
    return names
