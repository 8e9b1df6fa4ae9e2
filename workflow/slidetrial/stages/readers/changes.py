"""What differs between a reader's two reads of a case: the answer, and the time that it took."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from slidetrial.stages.readers.arms import Arm, ReaderStudy, paired
from slidetrial.stages.results import About, Results
from slidetrial.stats import Binary, Continuous, Graded, Predictions
from slidetrial.stats.mrmc import reader_differences, reader_means
from slidetrial.stats.raters import HEADLINE
from slidetrial.study.reader_settings import AIDED

SECONDS = "reading_seconds"


def assess(design: ReaderStudy, pair: Sequence[Arm], about: About, results: Results) -> None:
    arm, baseline = pair
    twice = arm.calls.notna() & baseline.calls.notna()
    if twice.any(axis=None):
        _agreement(design, arm.only(twice), baseline, results)
        if design.task.classes and not np.isnan(design.truth).all():
            _errors(design, arm.only(twice), baseline.only(twice), about, results)
    if all(each.seconds.notna().any(axis=None) for each in pair):
        _time(design, pair, about, results)


def _agreement(design: ReaderStudy, arm: Arm, baseline: Arm, results: Results) -> None:
    """Each reader against their own baseline read, which needs no reference."""
    task, answers = design.task, dict[str, Predictions]()
    for reader in arm.readers:
        before, after = (each.calls[reader].to_numpy(float) for each in (baseline, arm))
        answers[reader] = (
            Graded(before, after, len(task.classes), task.graded)
            if task.classes
            else Continuous(before, after)
        )
    metrics = [HEADLINE[task.type], *(() if task.classes else ("bias",))]
    about = About(design.name, arm.name).within("reference", f"own {baseline.name} read")
    results.add(about, reader_means(answers, design.sample, metrics))


def _errors(design: ReaderStudy, arm: Arm, baseline: Arm, about: About, results: Results) -> None:
    """How often a right answer turned wrong and a wrong one right, and how often that followed the model."""
    known = arm.calls.notna() & ~np.isnan(design.truth)[:, None]
    was_right, is_right = (each.calls.eq(design.truth, axis=0) for each in (baseline, arm))
    kinds = {"became_wrong": (was_right, ~is_right), "became_right": (~was_right, is_right)}
    if design.advice is not None and (arm.name == AIDED or design.study.readers.model):
        followed, sound = arm.calls.eq(design.advice, axis=0), (design.advice == design.truth)[:, None]
        unsound = ~sound & ~np.isnan(design.advice)[:, None]
        kinds["talked_into_error"] = (was_right & unsound, followed)
        kinds["talked_out_of_error"] = (~was_right & sound, followed)
    for metric, (possible, happened) in kinds.items():
        chances = known & possible
        # A share of the chances is the sensitivity of the event to them.
        shares: dict[str, Predictions] = {
            reader: Binary(np.where(chances[reader], 1, np.nan), call=happened[reader])
            for reader in arm.readers
        }
        results.add(about, {metric: reader_means(shares, design.sample, ["sensitivity"])["sensitivity"]})
        counts = pd.DataFrame(
            {"metric": metric, "events": (chances & happened).sum(), "chances": chances.sum()}
        )
        results.detail("changes", counts.loc[arm.readers].reset_index(names="rater"), about)


def _time(design: ReaderStudy, pair: Sequence[Arm], about: About, results: Results) -> None:
    """A mean time is the bias of the times against none."""
    none = np.zeros(len(design.cases))
    times = [replace(arm, calls=arm.seconds, scores=arm.seconds) for arm in pair]
    answers: list[dict[str, Predictions]] = [
        {reader: Continuous(none, arm.seconds[reader]) for reader in arm.readers} for arm in paired(*times)
    ]
    for arm, own in zip(pair, answers, strict=True):
        where = About(design.name, arm.name).within("reads", about.subject)
        results.add(where, {SECONDS: reader_means(own, design.sample, ["bias"])["bias"]})
    results.add(about, {SECONDS: reader_differences(answers[0], answers[1], design.sample, ["bias"])["bias"]})
