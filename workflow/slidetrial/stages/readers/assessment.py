"""Accuracy in each arm and the differences between arms: pooled, by reader and by subgroup."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from slidetrial.report import wording
from slidetrial.stages.cases import Question, questions
from slidetrial.stages.levels import levels_of
from slidetrial.stages.readers import CHECK, changes, verdicts
from slidetrial.stages.readers.arms import Arm, ReaderStudy, paired
from slidetrial.stages.results import About, Results
from slidetrial.stats import Estimate, Predictions, Sample, compare, evaluate
from slidetrial.stats.estimate import HANDFUL
from slidetrial.stats.mrmc import reader_differences, reader_means
from slidetrial.study.reader_settings import READER_METRICS

Answers = list[dict[str, Predictions]]


def assess(design: ReaderStudy, results: Results) -> None:
    baseline, *others = design.arms
    referenced = ~np.isnan(design.truth)
    if not referenced.any():
        results.find(CHECK, About(design.name), "not_assessed", _why_not(design))
    for arm in design.arms if referenced.any() else ():
        _accuracy(design, [arm], About(design.name, arm.name), results)
    for other in others:
        pair = paired(other, baseline)
        about = About(design.name, f"{other.name} vs {baseline.name}")
        dropped = sum(
            int(a.read.sum().sum() - b.read.sum().sum()) for a, b in zip((other, baseline), pair, strict=True)
        )
        row = {"arm": other.name, "baseline": baseline.name, "unpaired_reads": dropped}
        row |= {
            "readers": len({*pair[0].readers, *pair[1].readers}),
            "unreferenced": int((~referenced).sum()),
        }
        results.detail("comparisons", pd.DataFrame([row]), about)
        if referenced.any():
            _accuracy(design, pair, about, results)
        for arm in pair if dropped and referenced.any() else ():
            own = About(design.name, arm.name).within("reads", about.subject)
            results.add(own, _pooled(design, [arm], Question(design.task), design.sample))
        changes.assess(design, pair, about, results)
    if referenced.any():
        verdicts.judge(design, results)


def _why_not(design: ReaderStudy) -> str:
    if design.cases.empty:
        return f"No test {design.task.unit} was read in these arms."
    cause = "These readers helped to make the reference, which would reward them for agreeing. " * bool(
        design.dependent
    )
    return (
        f"{cause}Accuracy needs a reference that is independent of the readers: a `label` in the slides "
        "table, or the reads of other pathologists in an arm that `agreement.arm` names."
    )


def _accuracy(design: ReaderStudy, arms: Sequence[Arm], about: About, results: Results) -> None:
    """One arm's figures, or the first arm's minus the second's."""
    sample = design.sample
    for question in questions(design.task):
        own = question.about(about)
        results.add(own, _pooled(design, arms, question, sample))
        for answers, metrics, note in _blocks(design, arms, question):
            for reader in (name for name in answers[0] if name in answers[-1]):
                a, b = answers[0][reader], answers[-1][reader]
                found = compare(a, b, sample, metrics) if len(arms) == 2 else evaluate(a, sample, metrics)
                results.add(own.within("rater", reader), {m: e for m, e in found.items() if e.n}, note)
        for column in design.study.subgroups:
            groups = levels_of(design.cases[column])
            for level in groups.cat.categories:
                results.add(
                    own.within(column, level), _pooled(design, arms, question, sample.where(groups == level))
                )
        if sample.n_patients <= HANDFUL < sample.n - sample.n_patients:
            alone = Sample(design.cases.index, design.study.draws, design.study.seed)
            note = f"describes these {wording.count(sample.n_patients, 'patient')} only"
            results.add(own.within("patients", "ignored"), _pooled(design, arms, question, alone), note)


def _blocks(
    design: ReaderStudy, arms: Sequence[Arm], question: Question
) -> Iterator[tuple[Answers, Sequence[str], str]]:
    """Each arm's answers, with the metrics that they give and a note on them."""
    metrics = READER_METRICS["binary" if question.is_binary else design.task.type]
    if question.is_binary:
        note = arms[0].unscored and f"{arms[0].unscored}, so this is the mean of sensitivity and specificity"
        yield [arm.answers(question, design.truth, ranked=True) for arm in arms], metrics[:1], note
        metrics = metrics[1:]
    if all(arm.calls.notna().any(axis=None) for arm in arms):
        yield [arm.answers(question, design.truth) for arm in arms], metrics, ""


def _pooled(
    design: ReaderStudy, arms: Sequence[Arm], question: Question, sample: Sample
) -> dict[str, Estimate]:
    jackknife, estimates = design.study.readers.covariance == "jackknife", dict[str, Estimate]()
    for answers, metrics, note in _blocks(design, arms, question):
        if len(answers) == 2:
            found = reader_differences(answers[0], answers[1], sample, metrics, jackknife)
        else:
            found = reader_means(answers[0], sample, metrics, jackknife)
        estimates |= {metric: estimate.noting(note) for metric, estimate in found.items()}
    return estimates
