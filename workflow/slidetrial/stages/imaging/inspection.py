"""Fingerprint a share of the slides, find their tissue and measure their quality."""

import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import pandas as pd

from slidetrial import layout
from slidetrial.files import replacing, write_parquet
from slidetrial.models.store import Store
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.overview import miniature, read_overview
from slidetrial.slides.pictures import save_picture, tissue_overlay
from slidetrial.slides.quality import MEASURES, measure
from slidetrial.stages.imaging.progress import counted
from slidetrial.stages.imaging.scans import Archive, Scan, scans_in
from slidetrial.study.protocol import Study

TYPES = (
    dict.fromkeys(("slide_id", "fingerprint", "status", "reason"), "str")
    | dict.fromkeys(("width_px", "height_px"), "Int64")
    | dict.fromkeys(("mpp", *MEASURES), "float64")
    | {"miniature": "object"}
)


def run(study: Study, part: str, parts: str, output: str) -> None:
    cv2.setNumThreads(1)
    archive = Archive(study, Store(layout.STORE))
    scans = scans_in(pd.read_parquet(layout.SLIDES))[int(part) :: int(parts)]
    rows = [_row(archive, scan) for scan in counted(scans, "Finding tissue")]
    write_parquet(Path(output), pd.DataFrame(rows, columns=list(TYPES)).astype(TYPES))


def _row(archive: Archive, scan: Scan) -> dict[str, object]:
    scan = replace(scan, fingerprint=archive.fingerprint(scan))
    row = archive.store.remembered("inspections", archive.key(scan), lambda: _inspect(archive, scan))
    # A slide in which no tissue was found is shown as it is.
    overlay = archive.picture_path("overlays" if row["status"] == "ok" else "thumbnails", scan)
    if row["status"] == "ok" and not overlay.exists():
        _inspect(archive, scan)
    if overlay.exists():
        with replacing(layout.overlay(scan.slide_id)) as temporary:
            shutil.copyfile(overlay, temporary)
    else:
        layout.overlay(scan.slide_id).unlink(missing_ok=True)
    small = bytes.fromhex(row["miniature"]) if "miniature" in row else None
    return row | {"slide_id": scan.slide_id, "fingerprint": scan.fingerprint, "miniature": small}


def _inspect(archive: Archive, scan: Scan) -> dict[str, object]:
    """Only a defect in the file's content is an answer. Any other error fails the job, and is not stored."""
    row: dict[str, object] = {}
    try:
        with archive.open(scan) as slide:
            row |= {"width_px": slide.width_px, "height_px": slide.height_px, "mpp": slide.mpp}
            overview = read_overview(slide)
            archive.keep_thumbnail(scan, overview)
            tissue = archive.tissue(scan, slide, overview)
            save_picture(archive.picture_path("overlays", scan), tissue_overlay(overview, tissue))
            row |= measure(slide, overview, tissue) | {"miniature": miniature(overview).hex()}
    except SlideDefect as defect:
        return row | {"status": "no_result", "reason": str(defect)}
    return row | {"status": "ok"}
