"""A listed image as the jobs see it, and what the store remembers of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from slidetrial.bundle import code_digest
from slidetrial.files import digest, file_digest
from slidetrial.models.store import Store
from slidetrial.slides import members
from slidetrial.slides.formats.source import Pixels
from slidetrial.slides.masks import own_tissue
from slidetrial.slides.overview import Overview, read_overview
from slidetrial.slides.pictures import fitted, save_picture
from slidetrial.slides.slide import Slide, open_slide
from slidetrial.slides.tissue import Tissue, find_tissue, load_tissue, save_tissue
from slidetrial.study.protocol import Study

THUMBNAIL_PX = 768


@dataclass(frozen=True)
class Scan:
    """`path`, `mpp` and `mask` are as the slides table has them."""

    slide_id: str
    path: str
    mpp: float | None = None
    mask: str | None = None
    fingerprint: str = ""


def scans_in(table: pd.DataFrame) -> list[Scan]:
    """The rows that have a path."""
    columns = [name for name in ("slide_id", "path", "mpp", "mask", "fingerprint") if name in table]
    rows = table.loc[table["path"].notna(), columns].astype(object)
    return [Scan(**row) for row in rows.where(rows.notna(), None).to_dict("records")]


@dataclass(frozen=True)
class Archive:
    """The study's images. What it derives from them is kept in the store, and made again if that is gone."""

    study: Study
    store: Store

    @contextmanager
    def open(self, scan: Scan) -> Iterator[Slide]:
        with open_slide(self.study.locate(scan.path), scan.mpp) as slide:
            yield slide

    def place(self, scan: Scan) -> str:
        """Where and how large the files are, and their dates: what a fingerprint is remembered by."""
        path = self.study.locate(scan.path)
        return digest(str(path.resolve()), members.stamp(path))

    def fingerprint(self, scan: Scan) -> str:
        path = self.study.locate(scan.path)
        return self.store.remembered("fingerprints", self.place(scan), lambda: members.fingerprint(path))

    def was_inspected(self, scan: Scan) -> bool:
        if not self.store.has(self.store.path("fingerprints", self.place(scan))):
            return False
        known = replace(scan, fingerprint=self.fingerprint(scan))
        return self.store.has(self.store.path("inspections", self.key(known)))

    def key(self, scan: Scan) -> str:
        """All that decides a slide's pixels and its tissue. No path or id is in it."""
        mask = scan.mask and file_digest(self.study.locate(scan.mask))
        return digest(scan.fingerprint, scan.mpp, mask, code_digest("slides"))

    def tissue(self, scan: Scan, slide: Slide, overview: Overview | None = None) -> Tissue:
        path = self.store.path("tissue", self.key(scan))
        if path.exists() and overview is None:
            return load_tissue(path)
        if scan.mask:
            tissue = own_tissue(self.study.locate(scan.mask), slide)
        else:
            tissue = find_tissue(overview or read_overview(slide))
        save_tissue(path, tissue)
        return tissue

    def picture_path(self, kind: str, scan: Scan) -> Path:
        return self.store.path(kind, self.key(scan)).with_suffix(".jpg")

    def keep_thumbnail(self, scan: Scan, overview: Overview) -> None:
        save_picture(self.picture_path("thumbnails", scan), fitted(overview.pixels, THUMBNAIL_PX))

    def thumbnail(self, scan: Scan, slide: Slide) -> Pixels:
        path = self.picture_path("thumbnails", scan)
        if not path.exists():
            self.keep_thumbnail(scan, read_overview(slide))
        with Image.open(path) as image:
            return np.asarray(image)
