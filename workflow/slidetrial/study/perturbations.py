"""The synthetic changes that robustness is tested under: names, units and default levels.

The protocol and the report read this table. `slides.perturbations` holds what each does to pixels.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Perturbation:
    """One kind of change. The condition `blur:2` is the perturbation `blur` at level 2.

    `levels` are the defaults, mildest first. Any level from `low` to `high` is valid.
    `neutral` is severity zero: the level that changes no pixel.
    """

    label: str
    unit: str
    levels: tuple[float, ...]
    low: float
    high: float
    neutral: float


PERTURBATIONS: dict[str, Perturbation] = {
    "stain": Perturbation(
        label="Stain balance",
        unit="share of haematoxylin added and of eosin taken away",
        levels=(0.1, 0.2, 0.4),
        low=-0.9,
        high=0.9,
        neutral=0,
    ),
    "blur": Perturbation(
        label="Focus blur", unit="Gaussian sigma, µm", levels=(0.25, 0.5, 1), low=0, high=8, neutral=0
    ),
    "jpeg": Perturbation(
        label="JPEG compression", unit="JPEG quality", levels=(70, 50, 30), low=1, high=100, neutral=100
    ),
}
