"""Settings of the audit."""

from pydantic import Field

from slidetrial.study.strict import Names, Share, Strict


class Audit(Strict):
    """Leaks and confounders."""

    follows_label: Names = Field(
        [], description="Columns that follow from the label, such as the diagnosis. They are only subgroups."
    )
    confounder_margin: Share = Field(
        0.1,
        description="The association with the label (Cramér's V) that makes a column a confounder. "
        "0.1 is a prevalence of 55% at one site and 45% at another.",
    )
    baseline_margin: float = Field(
        0.1, gt=0, lt=0.5, description="How far above 0.5 the AUROC of metadata alone may be."
    )
    within_level_margin: Share = Field(
        0.05, description="How much AUROC a model may lose when cases are compared only within a level."
    )
