"""The study file as a whole."""

import copy
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, PrivateAttr, Tag, model_validator

from slidetrial.study.analysis_settings import Agreement, Criterion, Performance
from slidetrial.study.audit_settings import Audit
from slidetrial.study.lesion_settings import Controls, Localisation
from slidetrial.study.model_settings import Predictions
from slidetrial.study.monitoring_settings import ClaimedResults, Monitoring
from slidetrial.study.networks import Network, Trained
from slidetrial.study.reader_settings import Readers
from slidetrial.study.source import Source
from slidetrial.study.spelling import label_key
from slidetrial.study.stability_settings import Repeatability, Reproducibility, Robustness
from slidetrial.study.strict import Names, Strict, Word
from slidetrial.study.task import Task
from slidetrial.study.test_sets import TestSet

ONLY_TASK = "main"
MODEL_KEYS = ("predictions", "network", "train")


def _model_kind(value: object) -> str | None:
    keys = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return next((f"<{key}>" for key in MODEL_KEYS if key in keys), None)


Model = Annotated[
    Annotated[Predictions, Tag("<predictions>")]
    | Annotated[Network, Tag("<network>")]
    | Annotated[Trained, Tag("<train>")],
    Discriminator(
        _model_kind,
        custom_error_type="model_kind",
        custom_error_message="A model needs one of the keys `predictions`, `network` and `train`",
    ),
]


class Study(Strict):
    """The protocol. Only `task` (or `tasks`) and one of `slides` and `ratings` are required."""

    format: int = Field(1, ge=1, le=1, description="The version of this file's format.")
    title: str = Field("Validation study", description="The report's heading.")
    description: str = Field("", description="A paragraph under the heading, such as the data's credit.")
    simulated: bool = Field(False, description="The data are simulated, and the report says so at the top.")
    seed: int = Field(0, ge=0, lt=2**32, description="Fixes every random choice.")
    draws: int = Field(2000, ge=200, le=20_000, description="Patient resamples behind each interval.")
    task: Task | None = Field(None, description=f"The study's one task, called `{ONLY_TASK}` in results.")
    named_tasks: dict[str, Task] = Field({}, alias="tasks", description="Several tasks, by name.")
    sampling: Annotated[Literal["consecutive", "enriched", "unknown"], Word] = Field(
        "unknown", description="How the cases were collected. Only consecutive cases have a true prevalence."
    )
    slides: Source | None = Field(None, description="The slides table.")
    ratings: Source | None = Field(None, description="The ratings table.")
    outlines: dict[str, Names] = Field({}, description="For each class, its names in the outline files.")
    models: dict[str, Model] = Field({}, description="The models under test, by name.")
    test_sets: dict[str, TestSet] = Field({}, description="Test sets beside `all`, by name.")
    subgroups: Names = Field([], description="Columns of the slides table to report performance by.")
    criteria: list[Criterion] = Field([], description="What the study must show.")
    audit: Audit = Field(Audit(), description="Leaks and confounders.")
    agreement: Agreement = Field(Agreement(), description="Rater agreement and the consensus.")
    performance: Performance = Field(Performance(), description="Metrics, calibration and subgroups.")
    localisation: Localisation = Field(Localisation(), description="FROC and Dice.")
    repeatability: Repeatability = Field(Repeatability(), description="Reruns and rescans.")
    reproducibility: Reproducibility = Field(Reproducibility(), description="Scanners and the tile grid.")
    robustness: Robustness = Field(Robustness(), description="Synthetic changes.")
    controls: Controls = Field(Controls(), description="Negative controls.")
    readers: Readers = Field(Readers(), description="The reader study.")
    recalibration: Annotated[Literal["logistic", "intercept", "none"], Word] = Field(
        "logistic", description="What is refitted on the tune split: slope and intercept, or the intercept."
    )
    monitoring: Monitoring | None = Field(None, description="Control charts over time.")
    show_ids: bool = Field(False, description="Show real ids in the report in place of study codes.")

    _path: Path = PrivateAttr(Path("study.yaml"))

    @model_validator(mode="after")
    def _has_a_subject(self) -> Self:
        if (self.task is None) == (not self.named_tasks):
            raise ValueError("Give either `task` or `tasks`.")
        if self.slides is None and self.ratings is None:
            raise ValueError("Name a `slides` table, a `ratings` table, or both.")
        return self

    @property
    def path(self) -> Path:
        return self._path

    @property
    def tasks(self) -> dict[str, Task]:
        return {ONLY_TASK: self.task} if self.task else self.named_tasks

    @property
    def imported(self) -> dict[str, Predictions]:
        return {name: model for name, model in self.models.items() if isinstance(model, Predictions)}

    @property
    def sources(self) -> list[Source]:
        """Every table that the study names."""
        named = [self.slides, self.ratings, *(model.predictions for model in self.imported.values())]
        named += [m.claims.source for m in self.models.values() if isinstance(m.claims, ClaimedResults)]
        return [source for source in (*named, *(m.trained_on for m in self.models.values())) if source]

    def locate(self, typed: str) -> Path:
        """A path from the study file or a table. Relative paths start at the study file's folder."""
        return self._path.parent / Path(typed.replace("\\", "/")).expanduser()

    def task_of(self, model: str) -> str:
        """The name of the one task that a network answers."""
        return self.models[model].task or next(iter(self.tasks))

    @property
    def outlined_tasks(self) -> list[str]:
        """The tasks that outlines speak of: the only one, or those whose classes `outlines` names."""
        named = set(map(label_key, self.outlines)) - {"ignore"}
        return [
            name
            for name, task in self.tasks.items()
            if task.classes
            and (len(self.tasks) == 1 or (named and named <= set(map(label_key, task.classes))))
        ]

    def test_sets_of(self, task: str) -> dict[str, TestSet]:
        return {name: spec for name, spec in self.test_sets.items() if spec.task in (None, task)}

    def only(self, sections: Iterable[str]) -> Self:
        """A copy that has just these keys, so that a job cannot read what its rerun key leaves out."""
        part = copy.copy(self)
        for name in type(self).model_fields.keys() - set(sections):
            del part.__dict__[name]
        return part
