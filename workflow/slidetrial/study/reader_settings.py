"""The reader study: which arms are compared, and by what."""

from typing import Annotated, Literal

from pydantic import Field

from slidetrial.study.strict import Names, Share, Strict, Word

AIDED = "aided"
UNAIDED = "unaided"
READER_METRICS = {
    "binary": ("auroc", "sensitivity", "specificity"),
    "multiclass": ("kappa", "accuracy"),
    "ordinal": ("kappa_quadratic", "kappa", "accuracy"),
    "continuous": ("ccc", "mae", "bias"),
}
Judged = Literal["auroc", "sensitivity", "specificity", "kappa_quadratic", "kappa", "accuracy", "ccc"]


class Readers(Strict):
    """Pathologists with and without the model, or on one modality and another."""

    baseline: str | None = Field(
        None,
        description="The arm that the others are compared with. By default `unaided`, or `agreement.arm`.",
    )
    arms: Names | None = Field(None, description="The arms to compare with it; by default all the others.")
    metrics: list[Annotated[Judged, Word]] = Field(
        [],
        description="Non-inferiority must hold for all of these, and superiority for the first. By default "
        "AUROC, sensitivity and specificity; kappa for classes, quadratic for grades; `ccc` for numbers.",
    )
    margin: Share = Field(0.05, description="How far an arm may fall under the baseline and be non-inferior.")
    superiority: bool | None = Field(None, description="Also judge superiority. By default only for `aided`.")
    model: str | None = Field(None, description="The model that aided the readers, if the study has several.")
    threshold: float | None = Field(
        None, description="For reads with a score and no label: the lowest score that is a positive call."
    )
    covariance: Annotated[Literal["jackknife", "delong"], Word] = Field(
        "jackknife", description="How the covariances between readers are estimated."
    )
