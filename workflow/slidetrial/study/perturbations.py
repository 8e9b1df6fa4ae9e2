"""The synthetic changes that robustness is tested under: names, units and default levels.

The protocol and the report read this table. `slides.perturbations` holds what each does to pixels, and
`models.attacks` the adversarial ones.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Perturbation:
    """One kind of change. The condition `blur:2` is the perturbation `blur` at level 2.

    `neutral` is severity zero: the level that changes no pixel. Any level from `low` to `high` is valid,
    if it is a multiple of `step`. `levels` are the suggested ones, which run unasked if `by_default`.
    """

    label: str
    unit: str
    levels: tuple[float, ...]
    low: float
    high: float
    neutral: float = 0
    step: float = 0
    by_default: bool = True

    def mildest_first(self, levels: list[float]) -> list[float]:
        return sorted(set(levels), key=lambda level: (round(abs(level - self.neutral), 9), level))


FACTOR = "factor"
COVERED = "% of the area"
TOWARDS = "grey levels; + raises the score"

PERTURBATIONS = {
    "stain": Perturbation(
        "Stain balance", "H up and E down by", (-0.05, 0.05, -0.1, 0.1, -0.2, 0.2), -0.9, 0.9
    ),
    "haematoxylin": Perturbation("Haematoxylin", FACTOR, (0.8, 1.2, 0.6, 1.4), 0, 4, 1, by_default=False),
    "eosin": Perturbation("Eosin", FACTOR, (0.8, 1.2, 0.6, 1.4), 0, 4, 1, by_default=False),
    "thickness": Perturbation("Section thickness", "µm, from 4", (3, 5, 2, 6), 1, 12, 4),
    "brightness": Perturbation("Brightness", FACTOR, (0.9, 1.1, 0.8, 1.2), 0.1, 2, 1),
    "contrast": Perturbation("Contrast", FACTOR, (0.85, 1.15, 0.7, 1.3), 0.1, 3, 1),
    "hue": Perturbation("Hue", "degrees", (-5, 5, -10, 10), -180, 180),
    "blur": Perturbation("Focus blur", "Gaussian sigma, µm", (0.25, 0.5, 1), 0, 8),
    "resolution": Perturbation("Resolution", "times the pixel size", (1.25, 1.5, 2), 1, 8, 1, 0.05),
    "jpeg": Perturbation("JPEG compression", "quality", (70, 50, 30), 1, 100, 100, 1),
    "noise": Perturbation("Sensor noise", "SD in grey levels", (2, 5, 10), 0, 100),
    "rotation": Perturbation("Rotation", "degrees", (90, 180, 270), 0, 270, step=90),
    "mirror": Perturbation("Mirroring", "1 left-right, 2 top-bottom", (1,), 0, 2, step=1),
    "pen": Perturbation("Pen marks", COVERED, (2, 5, 15), 0, 60),
    "bubbles": Perturbation("Air bubbles", COVERED, (2, 5, 15), 0, 60),
    "folds": Perturbation("Tissue folds", COVERED, (1, 3, 8), 0, 60),
    "dust": Perturbation("Dust", "specks per mm²", (5, 20, 80), 0, 2000),
    "fgsm": Perturbation("FGSM attack", TOWARDS, (-1, 1, -2, 2, -4, 4), -64, 64, step=1),
    "pgd": Perturbation("PGD attack", TOWARDS, (-1, 1, -2, 2, -4, 4), -64, 64, step=1, by_default=False),
}
ARTEFACTS = ("pen", "bubbles", "folds", "dust")
ATTACKS = ("fgsm", "pgd")
PGD_STEPS = 10
