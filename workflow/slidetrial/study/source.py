"""Where a table is, and how it is laid out."""

import codecs
import re
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from slidetrial.study.strict import Names, Strict, Word

PLACEHOLDERS = ("rater", "task", "read", "slide")


class Source(Strict):
    """A table: its file name alone, or the keys below."""

    file: str = Field(min_length=1, description="CSV, TSV, Excel or Parquet.")
    columns: dict[str, Annotated[Names, Field(min_length=1)]] = Field(
        {},
        description="Our name for a column, and the file's. A list, as in `[Case, Core]`, is joined by `/`.",
    )
    raters: Names = Field([], description="In a table with one column a rater: their names.")
    wide: str | None = Field(
        None,
        description="The pattern of the columns to stack, with any of `{rater}`, `{task}`, `{read}` and "
        "`{slide}`, as in `{task}_{rater}` or `core {slide}`.",
    )
    cells: Annotated[Literal["label", "score"], Word] = Field(
        "label", description="What the stacked columns hold."
    )
    where: dict[str, Names] = Field({}, description="Keep only the rows with these values.")
    metadata: Names | None = Field(None, description="The metadata columns to keep; by default all.")
    sheet: str | None = Field(None, description="The sheet of a workbook, if several would fit.")
    dates: Annotated[Literal["dmy", "mdy"] | None, Word] = Field(
        None, description="How to read dates such as 01/02/2026."
    )
    decimal: Literal[".", ","] | None = Field(None, description="How to read numbers such as 1,234.")
    encoding: str | None = Field(None, description="If not UTF-8, UTF-16 or Windows-1252.")

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: object) -> object:
        return {"file": value} if isinstance(value, str) else value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"'{name}' is not an encoding. Use a name such as cp1250.") from None

    @model_validator(mode="after")
    def _pattern_holds(self) -> Self:
        used = re.findall(r"\{(.*?)\}", self.pattern or "")
        if self.pattern and (not used or set(used) - set(PLACEHOLDERS) or len(set(used)) < len(used)):
            raise ValueError("`wide` takes {rater}, {task}, {read} and {slide}: at least one, each once.")
        if ("rater" in used) != bool(self.raters):
            raise ValueError("List the raters under `raters`, and put {rater} in `wide`.")
        return self

    @property
    def mapped(self) -> list[str]:
        """The file's columns that `columns` names."""
        return [name for names in self.columns.values() for name in names]

    @property
    def pattern(self) -> str | None:
        return self.wide or ("{rater}" if self.raters else None)
