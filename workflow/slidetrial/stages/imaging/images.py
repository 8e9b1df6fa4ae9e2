"""One table of what was found in every image, and contact sheets of their overlays."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from slidetrial import layout
from slidetrial.files import write_csv, write_parquet
from slidetrial.report import wording
from slidetrial.slides.pictures import contact_sheet, save_picture
from slidetrial.stages.results import About, Results
from slidetrial.study.protocol import Study

PER_SHEET = 80
COLUMNS = 10
CELL_PX = 192


def run(study: Study, *parts: str) -> None:
    order = pd.read_parquet(layout.SLIDES, columns=["slide_id"])
    images = order.merge(pd.concat(map(pd.read_parquet, parts)))
    shown = {slide_id: path for slide_id in images["slide_id"] if (path := layout.overlay(slide_id)).exists()}
    sheets = layout.OVERLAYS.with_name("contact_sheets")
    for stale in (set(layout.OVERLAYS.glob("*.jpg")) - set(shown.values())) | set(sheets.glob("*.jpg")):
        stale.unlink()
    ids = list(shown)
    for page, start in enumerate(range(0, len(ids), PER_SHEET), 1):
        pictures = [(name, _small(shown[name])) for name in ids[start : start + PER_SHEET]]
        save_picture(sheets / f"{page:03}.jpg", contact_sheet(pictures, COLUMNS, CELL_PX))
    write_csv(layout.IMAGES.with_suffix(".csv"), images.drop(columns="miniature"))
    write_parquet(layout.IMAGES, images)
    results = Results("ingest")
    reasons = images["reason"].str.partition(":")[0].value_counts()
    if len(reasons):
        told = wording.listing([f"{reason} ({count:,})" for reason, count in reasons.items()])
        summary = f"{reasons.sum():,} of {wording.count(len(images), 'image')} can have no result: {told}."
        results.find("slide_quality", About(), "fail", summary)
    else:
        results.find("slide_quality", About(), "pass", "Every image could be read, and holds tissue.")
    results.write()


def _small(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        image.draft("RGB", (CELL_PX, CELL_PX))
        return np.asarray(image)
