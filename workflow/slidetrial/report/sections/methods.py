"""How the numbers were made, and what limits them, written from this study's own protocol and results."""

from collections.abc import Iterator

import pandas as pd

from slidetrial import layout
from slidetrial.report import wording
from slidetrial.report.blocks import Block, Heading, Section, Table, Text
from slidetrial.report.outputs import Outputs
from slidetrial.stats import METRICS

SOURCES = {
    "label": "the label in the slides table",
    "adjudication": "an adjudicator's ruling",
    "consensus": "the raters' consensus",
}


def section(outputs: Outputs) -> Section:
    study = outputs.study
    result = (
        "Intervals are 95% confidence intervals with the patient as the independent unit. Where "
        "one rests on "
        f"resampling, it uses {study.draws:,} draws of patients with seed {study.seed}, shared by all models."
    )
    used = outputs.estimates[outputs.estimates["metric"].isin(METRICS) & (outputs.estimates["method"] != "")]
    definitions = [
        (wording.label(metric), METRICS[metric].definition, "; ".join(methods[:3]))
        for metric, methods in used.groupby("metric", sort=False)["method"].unique().items()
    ]
    blocks: list[Block] = [Text(text) for text in _references(outputs)]
    cells = pd.DataFrame(definitions, columns=["Metric", "Definition", "Interval"])
    blocks += [Table(cells, "The definition and interval of each metric", folded=True)] * bool(definitions)
    blocks += [Heading("Limitations"), *map(Text, _limitations(outputs))]
    return Section("report", "Methods", result, blocks)


def _references(outputs: Outputs) -> Iterator[str]:
    study, table = outputs.study, pd.read_parquet(layout.REFERENCE, columns=["task", "source"])
    for name, task in study.tasks.items():
        counts = table.loc[table["task"] == name, "source"].value_counts()
        told = [f"{SOURCES[source]} for {wording.count(n, task.unit)}" for source, n in counts.items()]
        if not told:
            continue
        text = f"The reference{f' for {name}' * (len(study.tasks) > 1)} is {wording.listing(told)}."
        if task.sum_of:
            text += f" It is the sum of the references of {wording.listing(task.sum_of)}."
        elif "consensus" in counts:
            method = study.agreement.consensus or ("median" if task.graded else "majority")
            named = "Dawid-Skene estimate" if method == "dawid_skene" else method
            text += f" The consensus is the {named} of first reads in the arm '{study.agreement.arm}'."
        if task.unit != "slide":
            text += (
                f" Slides add up to a {task.unit} by their "
                f"{'maximum' if task.combination == 'max' else 'mean'}."
            )
        yield text


def _limitations(outputs: Outputs) -> Iterator[str]:
    study, slides = outputs.study, outputs.slides
    if (slides["patient_id"] == slides["slide_id"]).all():
        yield (
            "No patients were named, so the slides were taken to be independent. If some share a "
            "patient, the "
            "intervals are too narrow."
        )
    if study.models and study.sampling != "consecutive":
        yield (
            "The cases are not known to be consecutive, so predictive values, workload and "
            "calibration on the "
            "whole test split do not describe a clinic."
        )
    if unassessed := int((outputs.findings["status"] == "not_assessed").sum()):
        yield (
            f"{wording.count(unassessed, 'check')} could not be made. Each says in its section what it needs."
        )
    yield (
        "The results describe these cases and this protocol. They are evidence for a decision, "
        "not the decision."
    )
