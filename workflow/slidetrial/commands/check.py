"""`slidetrial check`."""

from pathlib import Path

import pandas as pd

from slidetrial.errors import Problem
from slidetrial.study.load import load_study
from slidetrial.study.protocol import Study
from slidetrial.study.tables.inputs import Inputs, read_inputs


def check_study(path: Path | str) -> tuple[Study, Inputs]:
    """Read the protocol, the tables, the slides' headers and the networks. Raises InputError."""
    study = load_study(path)

    def image_problems(slides: pd.DataFrame) -> list[Problem]:
        if slides["path"].isna().all() and len(study.imported) == len(study.models):
            return []
        from slidetrial.stages.imaging.check import problems

        return problems(study, slides)

    return study, read_inputs(study, image_problems)


def describe(study: Study, inputs: Inputs) -> str:
    """What was understood, so that a misread table shows before any run."""
    slides = inputs.slides
    splits = ", ".join(f"{count:,} {split}" for split, count in slides["split"].value_counts().items())
    lines = [f"{study.title}: the inputs are in order."]
    lines.append(f"  {len(slides):,} slides of {slides['patient_id'].nunique():,} patients ({splits})")
    for name, labels in inputs.labels.groupby("task", sort=False):
        task = study.tasks[name]
        counts = labels["value"].value_counts().sort_index()
        told = (
            ", ".join(f"{n:,} {task.name_of(value)}" for value, n in counts.items()) if task.classes else ""
        )
        lines.append(f"  labels for {name}: {told or f'{len(labels):,}, mean {labels.value.mean():.4g}'}")
    if len(inputs.ratings):
        lines.append(f"  {len(inputs.ratings):,} reads by {inputs.ratings['rater'].nunique()} raters")
    for name, rows in inputs.predictions.groupby("model", sort=False):
        answered = rows[["score", "call", "probabilities"]].notna().any(axis=1)
        mean = f", mean score {rows['score'].mean():.4g}" if rows["score"].notna().any() else ""
        lines.append(f"  {answered.sum():,} predictions of {name}{mean}")
    return "\n".join(lines)
