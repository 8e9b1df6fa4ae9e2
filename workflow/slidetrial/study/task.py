"""What is being decided, and on which scale."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from slidetrial.errors import choices
from slidetrial.study.spelling import MISSING, NO, YES, label_key
from slidetrial.study.strict import Names, Strict, Word

Use = Literal["diagnosis", "triage", "decision_support", "grading", "quantification"]


class Task(Strict):
    """A question that raters and models answer."""

    type: Annotated[Literal["binary", "multiclass", "ordinal", "continuous"], Word] = Field(
        description="The kind of answer."
    )
    classes: list[str] = Field(
        [], max_length=200, description="In order. For a binary task the second is the positive one."
    )
    use: Annotated[Use | None, Word] = Field(
        None,
        description="The intended use, which picks the leading metrics. By default `grading` for an ordinal "
        "task, `quantification` for a continuous one, and otherwise `diagnosis`.",
    )
    unit: Annotated[Literal["slide", "case", "patient"], Word] = Field(
        "slide", description="What is labelled and decided. Resampling is always by patient."
    )
    combine: Annotated[Literal["max", "mean"] | None, Word] = Field(
        None,
        description="How slides add up to a case or patient. `max` (the default for binary and ordinal "
        "tasks) takes the highest score and the latest class. `mean` averages scores and numbers, and needs "
        "class labels to agree.",
    )
    values: dict[str, str | None] = Field(
        {}, description="What people typed, and the class or number it means. An empty value means no label."
    )
    cuts: dict[str, str] = Field(
        {}, description="Named binary questions on a graded scale: positive from this class or number up."
    )
    sum_of: Names = Field([], description="Other tasks whose numbers add up to this one.")

    @field_validator("type", mode="before")
    @classmethod
    def _not_survival(cls, value: object) -> object:
        if any(word in str(value).lower() for word in ("survival", "event")):
            raise ValueError(
                "Time-to-event outcomes are not supported: censoring needs other statistics. "
                "Use binary, multiclass, ordinal or continuous."
            )
        return value

    @model_validator(mode="after")
    def _scale_holds(self) -> Self:
        if self.type == "continuous" and self.classes:
            raise ValueError("A continuous task has no classes. Remove them, or use `type: ordinal`.")
        if self.type == "binary" and len(self.classes) != 2:
            raise ValueError("A binary task needs two classes, as in `classes: [benign, tumour]`.")
        if self.type != "continuous" and len(self.classes) < 2:
            raise ValueError("List every class in order, as in `classes: [low, mid, high]`.")
        if len({label_key(name) for name in self.classes}) < len(self.classes):
            raise ValueError("Two classes differ only in case, spaces or decimals. Rename one.")
        if (self.cuts or self.sum_of) and not self.graded:
            raise ValueError("`cuts` and `sum_of` need an ordinal or continuous task.")
        for meant in (*self.values.values(), *self.cuts.values()):
            if meant is not None:
                self.level(meant)
        if self.classes and any(self.level(start) == 0 for start in self.cuts.values()):
            raise ValueError("A cut at the first class has no negatives. Name the lowest positive class.")
        return self

    @property
    def graded(self) -> bool:
        return self.type in ("ordinal", "continuous")

    @property
    def intended_use(self) -> str:
        return self.use or {"ordinal": "grading", "continuous": "quantification"}.get(self.type, "diagnosis")

    @property
    def combination(self) -> str:
        return self.combine or ("max" if self.type in ("binary", "ordinal") else "mean")

    @property
    def id_column(self) -> str:
        return f"{self.unit}_id"

    def level(self, name: str) -> float:
        """The index of a class as the protocol spells it, or the number on a continuous scale."""
        if not self.classes:
            try:
                return float(name)
            except ValueError:
                raise ValueError(f"'{name}' is not a number. A continuous task needs one.") from None
        keys = [label_key(known) for known in self.classes]
        if label_key(name) not in keys:
            raise ValueError(f"'{name}' is not a class. {choices(name, self.classes)}")
        return float(keys.index(label_key(name)))

    def name_of(self, value: float) -> str:
        return self.classes[int(value)] if self.classes else f"{value:g}"

    @cached_property
    def spellings(self) -> dict[str, float | None]:
        """Every accepted `label_key`, with its level; None for the ways to write "no label"."""
        own = {label_key(name): float(index) for index, name in enumerate(self.classes)}
        typed = {label_key(k): None if v is None else self.level(v) for k, v in self.values.items()}
        return dict.fromkeys(MISSING) | self._yes_and_no(own | typed) | own | typed

    def _yes_and_no(self, declared: dict[str, float | None]) -> dict[str, float | None]:
        """`1`, `TRUE` and `yes` are the positive class, unless the study gives such words a meaning."""
        if self.type != "binary":
            return {}
        yes, no = ({declared[word] for word in words & declared.keys()} for words in (YES, NO))
        if not yes and not no and not any(key.isdigit() for key in declared):
            yes, no = {1.0}, {0.0}
        if len(yes) != 1 or len(no) != 1 or yes == no:
            return {}
        return dict.fromkeys(YES, yes.pop()) | dict.fromkeys(NO, no.pop())

    @property
    def points(self) -> list[float] | None:
        """The classes as numbers, for sums; None if they are words."""
        try:
            return [float(name) for name in self.classes]
        except ValueError:
            return None
