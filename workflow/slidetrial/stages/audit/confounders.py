"""Each metadata column against the label, and all of them together."""

from dataclasses import dataclass, replace

import numpy as np

from slidetrial.report import wording
from slidetrial.stages.audit.columns import Column
from slidetrial.stages.audit.scope import Scope
from slidetrial.stages.results import About, Results
from slidetrial.stats import Estimate, holm, verdict
from slidetrial.stats.screens.association import association
from slidetrial.stats.screens.levels import label_classes

DEVELOPMENT = "train and tune"
EACH_VALUE = "each value"
METADATA_ALONE = "metadata alone"
NO_METADATA = "Add metadata that varies, such as `site`, `scanner` and `date`, to the slides table."
CONSEQUENCES = {
    "test": "In the test split, a model that only recognises it would look accurate",
    DEVELOPMENT: "In the train and tune splits, a model can learn it in place of the tissue",
}


@dataclass(frozen=True)
class Tie:
    """One column's association with the label in one part of the study."""

    column: Column
    split: str
    each_value: bool
    estimate: Estimate


def screen(test: Scope, development: Scope, results: Results) -> None:
    """The two parts are screened apart: a tie in either does harm, and pooling could fake or cancel one."""
    views = [
        (scope, split, column, each_value)
        for scope, split in ((test, "test"), (development, DEVELOPMENT))
        for columns, each_value in ((scope.varying, False), (scope.batches, True))
        for column in columns
    ]
    graded = test.task.graded
    metric = "correlation_ratio" if graded else "cramers_v"
    ties = [
        Tie(
            column,
            split,
            each_value,
            association(column.codes, scope.truth, graded, scope.sample, len(views)),
        )
        for scope, split, column, each_value in views
    ]
    for tie, p_value in zip(ties, holm(tie.estimate.p_value for tie in ties), strict=True):
        about = About(test.name, tie.column.name)
        about = about if tie.split == "test" else about.within("split", tie.split)
        about = about.within("levels", EACH_VALUE) if tie.each_value else about
        note = "" if np.isnan(p_value) else "p is Holm-adjusted"
        results.add(about, {metric: replace(tie.estimate, p_value=float(p_value))}, note)
    names = dict.fromkeys(column.name for scope in (test, development) for column in scope.columns)
    for name in names:
        own = [tie for tie in ties if tie.column.name == name]
        judged = _judge(name, own, metric, test.study.audit.confounder_margin)
        results.find("confounder", About(test.name, name), *judged)
    if not names:
        results.find("confounder", About(test.name), "not_assessed", NO_METADATA)


def _judge(name: str, ties: list[Tie], metric: str, margin: float) -> tuple[str, str]:
    label = wording.label(metric)
    failed = [tie for tie in ties if verdict(tie.estimate, at_most=margin) == "fail"]
    if failed:
        worst = {tie.split: tie for tie in sorted(failed, key=lambda tie: tie.estimate.lower)}
        told = [
            f"{CONSEQUENCES[split]}: {label} is {wording.interval(tie.estimate)}."
            for split, tie in worst.items()
        ]
        remedy = "If it follows from the label, as a diagnosis does, list it under `audit.follows_label`."
        return "fail", " ".join([f"The label is tied to {name}.", *told, remedy])
    main = [tie for tie in ties if not tie.each_value and not np.isnan(tie.estimate.estimate)]
    if not main:
        why = ties[0].estimate.note if ties else "it has one value, or one for nearly every patient"
        return "not_assessed", f"It cannot be screened: {why}."
    shown = wording.listing([f"{wording.interval(tie.estimate)} in {tie.split}" for tie in main])
    if any(tie.column.rare_share > 0.5 for tie in main):
        return "inconclusive", f"{label} is {shown}, but most of its values are too rare to screen."
    if all(verdict(tie.estimate, at_most=margin) == "pass" for tie in main):
        return "pass", f"{label} is {shown}, under the margin of {margin:g}."
    return "inconclusive", f"{label} is {shown}. The data allow values on both sides of {margin:g}."


def baseline(test: Scope, results: Results) -> None:
    """What a model could score on these test cases without seeing them."""
    about = About(test.name, METADATA_ALONE)
    if not test.varying:
        results.find("metadata_baseline", about, "not_assessed", NO_METADATA)
        return
    # Imported here because scikit-learn takes longer to load than the rest of the audit takes to run.
    from slidetrial.stats.screens.baseline import metadata_baseline

    classes = label_classes(test.truth, test.task.graded, test.sample.patient)
    levels, ordered = np.column_stack([c.codes for c in test.varying]), [bool(c.ends) for c in test.varying]
    estimate = metadata_baseline(levels, ordered, classes, test.sample.where(classes >= 0))
    question = "the upper half of the scale against the lower" * test.task.graded
    results.add(about, {"auroc": estimate}, question)
    if np.isnan(estimate.estimate):
        results.find("metadata_baseline", about, "not_assessed", wording.sentence(estimate.note))
        return
    limit = 0.5 + test.study.audit.baseline_margin
    status = verdict(estimate, at_most=limit)
    meaning = {
        "fail": f"That is over {limit:g}: judge the models against it, and not against 0.5.",
        "pass": f"That is under {limit:g}.",
        "inconclusive": f"The data allow values on both sides of {limit:g}.",
    }
    summary = (
        f"Trees that see {wording.count(len(test.varying), 'metadata column')} and no image reach a "
        f"cross-validated AUROC of {wording.interval(estimate)}{f' for {question}' if question else ''}."
    )
    results.find("metadata_baseline", about, status, f"{summary} {meaning[status]}")
