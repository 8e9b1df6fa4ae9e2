"""Conditions are written `source:level`, as in `blur:0.5`. Here are the sources' names and stages."""

from slidetrial.study.protocol import Study
from slidetrial.study.stability_settings import COMPUTED, RERUN, RESCAN, Stage


def source_of(condition: str) -> str:
    return condition.partition(":")[0]


def level_of(condition: str) -> str:
    return condition.partition(":")[2]


def stage_of(condition: str) -> Stage:
    """For a condition of the scores table, other than the baseline."""
    source = source_of(condition)
    return "repeatability" if source == RERUN else "reproducibility" if source in COMPUTED else "robustness"


def source_label(study: Study, stage: str, source: str) -> str:
    if stage == "robustness":
        return study.robustness.kinds[source].label
    known = COMPUTED | {RERUN: "Rerun", RESCAN: "Rescan"}
    return known.get(source, f"Other {source.replace('+', ' and ')}")


def condition_label(study: Study, stage: str, condition: str) -> str:
    level = level_of(condition)
    return source_label(study, stage, source_of(condition)) + f" ({level})" * bool(level)
