"""Non-inferiority and superiority of each arm, judged on the interval for other readers and patients."""

import numpy as np

from slidetrial.report import wording
from slidetrial.stages.readers import CHECK
from slidetrial.stages.readers.arms import ReaderStudy
from slidetrial.stages.results import About, Results
from slidetrial.stats import Estimate, holm, verdict
from slidetrial.study.reader_settings import AIDED, READER_METRICS

ALPHA = 0.05


def judge(design: ReaderStudy, results: Results) -> None:
    settings, offered = design.study.readers, READER_METRICS[design.task.type]
    baseline, *others = design.arms
    wanted = [m for m in settings.metrics if m in offered] or offered[
        : 3 if design.task.type == "binary" else 1
    ]
    compared = {}
    for arm in others:
        about = About(design.name, f"{arm.name} vs {baseline.name}")
        called = all(each.calls.notna().any(axis=None) for each in (arm, baseline))
        metrics = [metric for metric in wanted if called or metric == "auroc"]
        if not metrics or (settings.metrics and len(metrics) < len(wanted)):
            summary = "The reads have scores and no labels. Give `readers.threshold`."
            results.find(CHECK, about, "not_assessed", summary)
            continue
        changes = {metric: results.get(about, metric) for metric in metrics}
        statuses = {verdict(change, at_least=-settings.margin) for change in changes.values()}
        status = "fail" if "fail" in statuses else "pass" if statuses == {"pass"} else "inconclusive"
        unscored = arm.unscored or baseline.unscored
        caveats = _caveats(design, changes, unscored)
        summary = f"{_told(changes)}, with a margin of −{settings.margin:g}.{caveats}"
        results.find("reader_non_inferiority", about, status, summary)
        if settings.superiority or (settings.superiority is None and arm.name == AIDED):
            compared[about] = metrics[0], changes[metrics[0]], unscored
    adjusted = holm(change.p_value for _, change, _ in compared.values())
    for (about, (metric, change, unscored)), p in zip(compared.items(), adjusted, strict=True):
        status = verdict(change, at_least=0) if p < ALPHA else "inconclusive"
        tested = f", {'Holm-adjusted ' * (len(compared) > 1)}p {wording.p_value(p)}" * (not np.isnan(p))
        summary = f"{_told({metric: change})}{tested}.{_caveats(design, {metric: change}, unscored)}"
        results.find("reader_superiority", about, status, summary)


def _told(changes: dict[str, Estimate]) -> str:
    parts = [
        f"{wording.interval(change, metric)} in {wording.in_sentence(metric)}"
        for metric, change in changes.items()
    ]
    return f"The difference is {wording.listing(parts)}"


def _caveats(design: ReaderStudy, changes: dict[str, Estimate], unscored: str) -> str:
    caveats = [
        wording.sentence(change.note.split("; ")[0]) for change in changes.values() if np.isnan(change.lower)
    ][:1]
    if unscored and "auroc" in changes:
        caveats.append(f"AUROC ranks the calls in both arms, since {unscored}.")
    if lacking := int(np.isnan(design.truth).sum()):
        caveats.append(
            f"Left out, for want of an independent reference: {wording.count(lacking, design.task.unit)}."
        )
    return "".join(f" {caveat}" for caveat in caveats)
