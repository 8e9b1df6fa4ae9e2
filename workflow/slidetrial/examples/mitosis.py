"""Normal against atypical mitotic figures (AMi-Br): the MIDOG21 images, with three experts' votes."""

import shutil
from pathlib import Path

import pandas as pd

from slidetrial.errors import InputError, Problem
from slidetrial.files import write_csv

SCANNERS = ("Hamamatsu XR", "Hamamatsu S360", "Aperio CS2")
CASES_PER_SCANNER = 50
TUNE_EVERY = 4
NOMINAL_MPP = 0.25


def prepare(table: Path, folder: Path) -> None:
    """Test on the Aperio. Of the Hamamatsu cases, in numeric order, every fourth tunes and the rest train."""
    rows = pd.read_csv(table, dtype=str, keep_default_na=False).query("dataset == 'MIDOG21'")
    case = rows["slide"].str.extract(r"(\d+)")[0].astype(int)
    scanner = ((case - 1) // CASES_PER_SCANNER).map(dict(enumerate(SCANNERS)))
    tunes = case.rank(method="dense") % TUNE_EVERY == 0
    (folder / "images").mkdir()
    for label, name in zip(rows["final_label"], rows["dataset_uid"], strict=True):
        image = table.parent / "AMi-Br" / label / name
        if not image.is_file():
            raise InputError(
                Problem(str(image), "There is no such image.", "Use a whole copy of the repository.")
            )
        shutil.copyfile(image, folder / "images" / image.name)
    slides = pd.DataFrame(
        {
            "slide_id": rows["dataset_uid"].str.removesuffix(".png"),
            "patient_id": "case " + case.astype(str),
            "path": "images/" + rows["dataset_uid"],
            "mpp": NOMINAL_MPP,
            "split": tunes.map({True: "tune", False: "train"}).where(scanner != SCANNERS[2], "test"),
            "scanner": scanner,
        }
    )
    votes = {
        f"expert {n}": rows[f"expert{n}_atypical"].map({"True": "atypical", "False": "normal"})
        for n in (1, 2, 3)
    }
    reads = slides[["slide_id"]].assign(**votes).melt("slide_id", var_name="rater", value_name="label")
    write_csv(folder / "slides.csv", slides)
    write_csv(folder / "ratings.csv", reads)
