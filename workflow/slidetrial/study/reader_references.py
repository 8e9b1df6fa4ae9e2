"""The names in the settings of the reader study, checked against the protocol and the ratings."""

from collections.abc import Iterator

import pandas as pd

from slidetrial.errors import Problem, choices
from slidetrial.study.protocol import Study
from slidetrial.study.reader_settings import READER_METRICS


def reader_problems(study: Study, ratings: pd.DataFrame) -> Iterator[Problem]:
    settings, file, arms = study.readers, str(study.path), list(ratings["arm"].unique())
    for arm in filter(None, (settings.baseline, *(settings.arms or ()))):
        if arm.casefold() not in arms:
            yield Problem(file, f"In `readers`: no read is in arm '{arm}'.", choices(arm, arms))
    if settings.model not in (None, *study.models):
        yield Problem(
            file,
            f"In `readers`: '{settings.model}' is not a model.",
            choices(str(settings.model), study.models),
        )
    offered = [metric for task in study.tasks.values() for metric in READER_METRICS[task.type]]
    for metric in settings.metrics:
        if metric not in offered:
            yield Problem(
                file, f"In `readers`: no task here has {metric}.", choices(metric, dict.fromkeys(offered))
            )
