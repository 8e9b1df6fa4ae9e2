"""Conditions are written `source:level`, as in `blur:0.5`. Here are the sources' names and stages."""

from slidetrial.study.perturbations import PERTURBATIONS
from slidetrial.study.stability_settings import RERUN, RESCAN, Stage

COMPUTED = {"grid_offset": "Tile grid moved"}
"""The sources of reproducibility that the workflow varies itself."""


def source_of(condition: str) -> str:
    return condition.partition(":")[0]


def level_of(condition: str) -> str:
    return condition.partition(":")[2]


def stage_of(condition: str) -> Stage:
    """For a condition of the scores table, other than the baseline."""
    source = source_of(condition)
    return "repeatability" if source == RERUN else "reproducibility" if source in COMPUTED else "robustness"


def source_label(stage: str, source: str) -> str:
    if stage == "robustness":
        return PERTURBATIONS[source].label if source in PERTURBATIONS else source
    known = COMPUTED | {RERUN: "Rerun", RESCAN: "Rescan"}
    return known.get(source, f"Other {source.replace('+', ' and ')}")


def condition_label(stage: str, condition: str) -> str:
    level = level_of(condition)
    return source_label(stage, source_of(condition)) + f" ({level})" * bool(level)
