"""The slides of a task with their labels, and the lesions outlined on them."""

import numpy as np
import pandas as pd
from shapely import Geometry

from slidetrial import layout
from slidetrial.slides.outlines import by_class, read_outlines
from slidetrial.slides.outlines.shapes import NOTHING, merged
from slidetrial.slides.slide import Slide
from slidetrial.stages.cases import in_split, load_cases
from slidetrial.stages.units import first_scans
from slidetrial.study.protocol import Study
from slidetrial.study.task import Task


def labelled_slides(study: Study, name: str) -> pd.DataFrame:
    """First scans, in the order of their content, with each image's `fingerprint` and `status`.

    `unit` is the id of the slide's unit, and `analysed` says that it has a reference and has not leaked.
    `value` is the slide's own label, or else its unit's. `outlines` is empty text where there is no file.
    """
    columns = ["slide_id", "patient_id", "case_id", "split", "path", "mpp", "mask", "outlines", "rescan_of"]
    slides = first_scans(pd.read_parquet(layout.SLIDES, columns=columns))
    images = pd.read_parquet(layout.IMAGES, columns=["slide_id", "fingerprint", "status"])
    slides = slides.merge(images, how="left").sort_values(["fingerprint", "slide_id"], ignore_index=True)
    cases, unit = load_cases(study, name), slides[study.tasks[name].id_column]
    labels = pd.read_parquet(layout.SLIDE_LABELS, filters=[("task", "=", name)]).set_index("slide_id")
    analysed = np.any([in_split(cases, split) for split in ("train", "tune", "test")], axis=0)
    return slides.assign(
        unit=unit,
        split=unit.map(cases["split"]),
        analysed=unit.isin(cases.index[analysed]),
        value=slides["slide_id"].map(labels["value"]).astype(float).fillna(unit.map(cases["_value"])),
        outlines=slides["outlines"].fillna("") if name in study.outlined_tasks else "",
    )


def outlined(study: Study, task: Task, file: str, slide: Slide) -> Geometry:
    """All that a file outlines as any class but the first, in level-0 pixels."""
    if not file:
        return NOTHING
    named = read_outlines(study.locate(file), slide)
    return merged(by_class(named, task.classes, study.outlines, file).values())


def is_known(value: float, area: Geometry) -> bool:
    """Whether we know where a slide's lesions are: they are outlined, or its label says that it has none."""
    return value == 0 or not area.is_empty
