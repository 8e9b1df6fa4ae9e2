"""Settings of the audit."""

from pydantic import Field

from slidetrial.study.strict import Names, Strict


class Audit(Strict):
    """Leaks and confounders."""

    follows_label: Names = Field(
        [], description="Columns that follow from the label, such as the diagnosis. They are only subgroups."
    )
