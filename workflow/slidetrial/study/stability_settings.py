"""The margins of the three stages of stability, and the conditions that networks are run under."""

from math import ceil
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from slidetrial.errors import choices
from slidetrial.study.perturbations import PERTURBATIONS, Perturbation
from slidetrial.study.strict import Share, Strict, Word

Stage = Literal["repeatability", "reproducibility", "robustness"]
STAGES: tuple[Stage, ...] = get_args(Stage)
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
Levels = Annotated[list[float], Field(max_length=50)]

Z_SQUARED = 3.841459
RERUN = "rerun"
RESCAN = "rescan"
RESCAN_COLUMNS = ("site", "stain", "operator", "scanner")
"""The columns of the slides table in which a rescan may differ from its first scan, outermost first."""
COMPUTED = {
    "grid_offset": "Grid offset",
    "tile_sample": "Tile sample",
    "batch_size": "Batch size",
    "threads": "Threads",
    "precision": "Number precision",
    "runtime": "Runtime",
    "device": "Device",
    "environment": "Software environment",
}
"""The sources of reproducibility that the workflow varies itself."""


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
    per_class: int | None = Field(
        None,
        ge=1,
        description="The most slides (or cases, or patients) of a class that a network is run on again. "
        "By default four times the fewest that can pass: 292 for a margin of 5%, of which 7 may change.",
    )

    @model_validator(mode="before")
    @classmethod
    def _off(cls, given: object) -> object:
        """`off` runs no network again. Rescans and a vendor's reruns, which cost nothing, still count."""
        if given != "off":
            return given
        lists = [name for name, field in cls.model_fields.items() if field.default and name != "margin"]
        return {name: 0 if name == "reruns" else [] for name in lists}

    @property
    def sample_size(self) -> int:
        return self.per_class or 4 * fewest_patients(self.margin)


class Repeatability(Stability):
    """Nothing known changes."""

    reruns: int = Field(1, ge=0, le=10, description="How often each network is run again in a new process.")


class Reproducibility(Stability):
    """One known source changes. A value that a network already has, or cannot take, is left out for it."""

    grid_offsets: list[Share] = Field([0.5], description="Shifts of the tile grid, as shares of a tile.")
    tile_samples: list[Share] = Field([0.9], description="Shares of the tiles to keep, at random.")
    batch_sizes: list[Annotated[int, Field(ge=1, le=4096)]] = Field([1, 16], description="Tiles in a pass.")
    threads: list[Annotated[int, Field(ge=1, le=256)]] = Field([2], description="Threads on a CPU.")
    precisions: list[Annotated[Literal["fp32", "bf16", "fp16"], Word]] = Field(
        ["fp32", "bf16"], description="What a PyTorch network computes in."
    )
    runtimes: list[Annotated[Literal["pytorch", "onnxruntime"], Word]] = Field(
        ["pytorch", "onnxruntime"], description="What runs a PyTorch network on a CPU."
    )
    devices: list[Annotated[Literal["cpu", "cuda"], Word]] = Field(["cpu"], description="Where it is run.")
    environments: dict[Name, str] = Field(
        {}, description="Other software environments by name: each one's folder, or its `python`."
    )


class Custom(Strict):
    """A perturbation of the user's own."""

    function: str = Field(
        pattern=r"^.+\.py:[^\W\d]\w*$",
        description="`file.py:name`. It takes RGB bytes, the level, a seeded NumPy generator and the "
        "microns per pixel, and returns RGB bytes of the same shape.",
    )
    levels: Levels = Field(min_length=1, description="The severities to run.")
    neutral: float = Field(0, description="The level that changes nothing.")
    unit: str = Field("level", description="What the levels are measured in.")
    margin_um: float = Field(
        0,
        ge=0,
        le=100,
        description="How much of a tile's surroundings it gets, so that filters leave no seam.",
    )


class Robustness(Stability):
    """Synthetic changes at graded severities."""

    levels: dict[str, Levels] = Field(
        {name: list(kind.levels) for name, kind in PERTURBATIONS.items() if kind.by_default},
        description="The perturbations to run, each with its levels. Those not listed are not run. "
        "A plain list of names takes the suggested levels.",
    )
    custom: dict[Name, Custom] = Field({}, description="Perturbations of your own, by name.")

    @field_validator("levels", mode="before")
    @classmethod
    def _suggested_where_none_are_given(cls, given: object) -> object:
        if isinstance(given, list):
            given = dict.fromkeys(map(str, given))
        if not isinstance(given, dict):
            return given
        if unknown := [str(name) for name in given if name not in PERTURBATIONS]:
            raise ValueError(f"'{unknown[0]}' is not a perturbation. {choices(unknown[0], PERTURBATIONS)}")
        return {name: PERTURBATIONS[name].levels if own is None else own for name, own in given.items()}

    @field_validator("levels")
    @classmethod
    def _in_range(cls, levels: dict[str, list[float]]) -> dict[str, list[float]]:
        for name, values in levels.items():
            kind = PERTURBATIONS[name]
            if not all(kind.low <= value <= kind.high for value in values):
                raise ValueError(
                    f"Levels of {name} lie between {kind.low:g} and {kind.high:g} ({kind.unit})."
                )
            if kind.step and any(round(value / kind.step, 9) % 1 for value in values):
                raise ValueError(f"Levels of {name} are multiples of {kind.step:g}.")
        return levels

    @model_validator(mode="after")
    def _names_are_free(self) -> Self:
        if taken := self.custom.keys() & {*PERTURBATIONS, *COMPUTED, RERUN, "baseline"}:
            raise ValueError(f"The name '{min(taken)}' is taken. Choose another under `custom`.")
        return self

    @property
    def kinds(self) -> dict[str, Perturbation]:
        """The built-in perturbations and the user's."""
        return PERTURBATIONS | {
            name: Perturbation(
                name, own.unit, tuple(own.levels), min(own.levels), max(own.levels), own.neutral
            )
            for name, own in self.custom.items()
        }

    @property
    def conditions(self) -> list[str]:
        """Every condition to run, each perturbation's mildest first."""
        asked = self.levels | {name: own.levels for name, own in self.custom.items()}
        kinds = self.kinds
        names = (f"{name}:{level:g}" for name in asked for level in kinds[name].mildest_first(asked[name]))
        return list(dict.fromkeys(names))
