"""The slides' dates, checked against what the control charts need."""

from collections.abc import Iterator

import pandas as pd

from slidetrial.errors import Problem
from slidetrial.study.protocol import Study


def date_problems(study: Study, slides: pd.DataFrame) -> Iterator[Problem]:
    """A mistyped year would become the latest period. A day's grace allows for time zones."""
    dated = slides.dropna(subset="date")
    if study.monitoring is None or study.slides is None or dated.empty:
        return
    file, days = study.slides.file, dated["date"].dt.normalize()
    for slide in dated[days > pd.Timestamp.now() + pd.Timedelta(days=1)].itertuples():
        yield Problem(file, f"The date {slide.date:%Y-%m-%d} is in the future.", "Correct it.", slide.row)
    first, last = map(pd.Timestamp, study.monitoring.baseline)
    tested = days[dated["split"] == "test"]
    if not tested.between(first, last).any():
        message = f"No test slide is dated within the baseline, {first:%Y-%m-%d} to {last:%Y-%m-%d}."
        if len(tested):
            nearest = dated.loc[(tested - tested.clip(first, last)).abs().idxmin()]
            message += f" The nearest is {nearest['date']:%Y-%m-%d}, in row {nearest['row']} of {file}."
        yield Problem(str(study.path), message, "Correct `monitoring.baseline`, or the dates.")
