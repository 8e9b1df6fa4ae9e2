"""Settings of the analyses that ask where on a slide a model looks."""

from pydantic import Field

from slidetrial.study.networks import Mpp, Positive, Side
from slidetrial.study.strict import Share, Strict


class Localisation(Strict):
    """FROC and Dice. The defaults are the rule of the CAMELYON16 challenge."""

    margin_um: float = Field(37.5, ge=0, description="Outlines grow by this on each side, and then merge.")
    smallest_um: float = Field(
        275, ge=0, description="A grown lesion less wide than this counts neither way."
    )
    false_marks: list[Positive] = Field(
        [0.25, 0.5, 1, 2, 4, 8],
        min_length=1,
        description="`froc` is the mean sensitivity at these numbers of false marks a slide.",
    )
    mark_level: Share = Field(0.25, description="Each connected region with this much heat gives one mark.")
    outline_level: Share = Field(0.5, description="The model's outline holds what has this much heat.")
    size_edges_um: list[Positive] = Field([500, 2000], description="Where the bands of lesion size meet.")
    sizes_at: Positive = Field(1, description="The false marks a slide at which sizes are compared.")
    rater_margin: Share = Field(
        0.1, description="How far the model's Dice with the raters may fall short of theirs with each other."
    )


class Controls(Strict):
    """Negative controls."""

    margin: float = Field(0.1, gt=0, lt=0.5, description="How far from 0.5 a control's AUROC may be.")
    margin_um: float = Field(
        50, ge=0, description="How far background keeps from tissue, and lesion-free tissue from outlines."
    )
    tiles: int = Field(16, ge=1, le=1024, description="The most tiles that a slide gives to each region.")
    tile_px: Side = Field(64, description="The side of the control model's tiles.")
    mpp: Mpp = Field(1, description="Their microns per pixel.")
