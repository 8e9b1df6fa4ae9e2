"""Write a simulated cohort as the files of a study."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from slidetrial.files import write_csv
from slidetrial.simulate.cohort import Cohort, make_cohort
from slidetrial.simulate.design import CLASSES, Design


def write_cohort(
    folder: Path, design: Design, relative_to: Path | None = None, images: bool = True, workers: int = 1
) -> Cohort:
    """Write the tables and, with `images`, the slides and outlines.

    Paths in slides.csv start at `relative_to`, by default `folder`. That file is written last, so it exists
    only once the cohort is whole. The bytes do not depend on `workers`.
    """
    cohort = make_cohort(design)
    slides = cohort.slides.copy()
    if images:
        names = "slides/" + slides["slide_id"] + ".svs"
        outlines = ("outlines/" + slides["slide_id"] + ".geojson").where(slides["label"] == CLASSES[1])
        _write_images(folder, design, cohort, names, outlines, workers)
        start = Path(os.path.relpath(folder, relative_to or folder)).as_posix()
        prefix = "" if start == "." else f"{start}/"
        slides.insert(2, "path", prefix + names)
        slides.insert(list(slides).index("rescan_of") + 1, "outlines", prefix + outlines)
        if design.outlining_raters:
            from slidetrial.simulate.rater_outlines import write_rater_outlines

            drawn = write_rater_outlines(folder, design, cohort.ratings, slides)
            cohort = replace(cohort, ratings=cohort.ratings.assign(outlines=prefix + drawn))
    for name in ("ratings", "vendor", "vendor_training", "truth"):
        write_csv(folder / f"{name}.csv", getattr(cohort, name))
    write_csv(folder / "slides.csv", slides)
    return cohort


def _write_images(
    folder: Path, design: Design, cohort: Cohort, names: pd.Series, outlines: pd.Series, workers: int
) -> None:
    # Imported here so that a cohort of tables alone needs no image library.
    from slidetrial.simulate.scanning import Specimen
    from slidetrial.simulate.slide_files import write_scan

    table = cohort.truth.join(cohort.slides[["site", "scanner"]])
    specimens = [Specimen(*row) for row in table[[f.name for f in fields(Specimen)]].itertuples(index=False)]

    def write(specimen: Specimen, fault: str, name: str, outline: str) -> None:
        write_scan(
            design, specimen, fault == "altered_copy", folder / name, folder / outline if outline else None
        )

    with ThreadPoolExecutor(workers) as pool:
        written = pool.map(write, specimens, table["fault"], names, outlines.fillna(""))
        for _ in tqdm(written, "Simulating slides", len(specimens), unit="slide", mininterval=1):
            pass
