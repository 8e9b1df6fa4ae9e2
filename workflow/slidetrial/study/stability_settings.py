"""The margins of the three stages of stability, and the conditions that networks are run under."""

from math import ceil
from typing import Literal

from pydantic import Field, field_validator

from slidetrial.errors import choices
from slidetrial.study.perturbations import PERTURBATIONS
from slidetrial.study.strict import Share, Strict

Stage = Literal["repeatability", "reproducibility", "robustness"]

Z_SQUARED = 3.841459
RERUN = "rerun"
RESCAN = "rescan"
RESCAN_COLUMNS = ("site", "stain", "operator", "scanner")
"""The columns of the slides table in which a rescan may differ from its first scan, outermost first."""


def fewest_patients(margin: float) -> int:
    """The patients of a class with which no change at all shows a margin: 73 for 5%, by Wilson's limit."""
    return ceil(Z_SQUARED * (1 - margin) / margin)


class Stability(Strict):
    margin: Share = Field(0.05, description="The share of each class's decisions that may change.")
    tolerance: float | None = Field(
        None,
        gt=0,
        description="For a continuous task: a value that moves by more than this has changed, as has one "
        "that crosses a cut. By default, without cuts, a fifth of the values' standard deviation.",
    )


class Repeatability(Stability):
    """Nothing known changes."""

    reruns: int = Field(1, ge=0, le=10, description="How often each network is run again in a new process.")


class Reproducibility(Stability):
    """One known source changes."""

    grid_offsets: list[Share] = Field([0.5], description="Shifts of the tile grid, as shares of a tile.")


class Robustness(Stability):
    """Synthetic changes at graded severities."""

    levels: dict[str, list[float]] = Field(
        {name: list(kind.levels) for name, kind in PERTURBATIONS.items()},
        description="The perturbations to run, each with its levels. Those not listed are not run.",
    )

    @field_validator("levels")
    @classmethod
    def _known_and_in_range(cls, levels: dict[str, list[float]]) -> dict[str, list[float]]:
        for name, values in levels.items():
            if name not in PERTURBATIONS:
                raise ValueError(f"'{name}' is not a perturbation. {choices(name, PERTURBATIONS)}")
            kind = PERTURBATIONS[name]
            if not all(kind.low <= value <= kind.high for value in values):
                raise ValueError(f"Levels of {name} lie between {kind.low:g} and {kind.high:g}.")
        return {name: list(dict.fromkeys(values)) for name, values in levels.items()}
