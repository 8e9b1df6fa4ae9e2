import json
from dataclasses import replace

import cv2
import numpy as np
import openslide
import pandas as pd
import pytest
import shapely

from slidetrial.simulate.design import LOOKALIKES, SUBTYPES, Design
from slidetrial.simulate.scanning import Specimen, scan
from slidetrial.simulate.write import write_cohort

DESIGN = Design(patients=10, slides_per_patient=1, rescan_share=0.2, identical_copies=1, altered_copies=1)
SPECIMEN = Specimen(0, 0, "Site A", "Scanner 1", "normal skin", "normal skin", 0.0)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root = tmp_path_factory.mktemp("study")
    write_cohort(root / "data", DESIGN, relative_to=root)
    return root, pd.read_csv(root / "data/slides.csv").merge(pd.read_csv(root / "data/truth.csv"))


def pixels(path):
    with openslide.OpenSlide(path) as slide:
        return np.asarray(slide.read_region((0, 0), 0, slide.dimensions).convert("RGB")).astype(float)


def specimen(row):
    return Specimen(row.glass, row.scan, row.site, row.scanner, row.diagnosis, row.lookalike, row.difficulty)


def test_openslide_reads_the_pyramid_its_pixel_size_and_its_colours(study):
    root, slides = study
    for row in slides.drop_duplicates("scanner").itertuples():
        with openslide.OpenSlide(root / row.path) as slide:
            assert slide.level_downsamples == (1, 4)
            assert (
                float(slide.properties["openslide.mpp-x"]) == {"Scanner 1": 1, "Scanner 2": 1.02}[row.scanner]
            )
        assert np.abs(pixels(root / row.path) - scan(DESIGN, specimen(row)).pixels).mean() < 3


def test_outlines_trace_the_tumour(study):
    root, slides = study
    assert (slides.outlines.notna() == (slides.label == "bcc")).all()
    y, x = np.indices((1024, 1024))[:, ::3, ::3] + 0.5
    for row in slides[slides.fault.isna()].dropna(subset="outlines").head(3).itertuples():
        features = json.loads((root / row.outlines).read_text())["features"]
        assert {feature["properties"]["classification"]["name"] for feature in features} == {"bcc"}
        outline = shapely.union_all([shapely.geometry.shape(feature["geometry"]) for feature in features])
        drawn, painted = shapely.contains_xy(outline, x, y), scan(DESIGN, specimen(row)).tumour[::3, ::3] > 0
        assert (drawn & painted).sum() / (drawn | painted).sum() > 0.95


def test_planted_copies(study):
    root, slides = study
    files = {
        fault: [root / path for path in slides.path[slides.scan == number]]
        for fault, number in slides.dropna(subset="fault")[["fault", "scan"]].to_numpy()
    }
    assert len({path.read_bytes() for path in files["identical_copy"]}) == 1
    original, copy = map(pixels, files["altered_copy"])
    assert 0 < np.abs(np.rot90(original) - copy).mean() < 4 < np.abs(original - copy).mean()


def test_workers_do_not_change_a_byte(study, tmp_path):
    write_cohort(tmp_path / "data", DESIGN, relative_to=tmp_path, workers=3)
    first, second = (
        {path.relative_to(root): path.read_bytes() for path in root.rglob("*.*")}
        for root in (study[0], tmp_path)
    )
    assert first == second


@pytest.mark.parametrize(("glass", "lookalike"), list(enumerate(LOOKALIKES)))
def test_nothing_outside_the_tumour_depends_on_the_label(glass, lookalike):
    benign = replace(SPECIMEN, glass=glass, diagnosis=lookalike, lookalike=lookalike)
    without, with_tumour = (
        scan(DESIGN, benign),
        scan(DESIGN, replace(benign, diagnosis=[*SUBTYPES][glass % 3])),
    )
    changed = (without.pixels != with_tumour.pixels).any(axis=2)
    assert not without.tumour.any()
    assert changed[with_tumour.tumour > 0].mean() > 0.9
    assert not changed[cv2.dilate(with_tumour.tumour, np.ones((9, 9), np.uint8)) == 0].any()


def test_site_changes_the_stain_and_scanner_the_glass_and_sharpness():
    base, site, scanner = (
        scan(DESIGN, replace(SPECIMEN, **change)).pixels
        for change in ({}, {"site": "Site B"}, {"scanner": "Scanner 2"})
    )
    tissue = base[..., 1] < 200
    assert np.abs(base[tissue].mean(axis=0) - site[tissue].mean(axis=0)).max() > 10
    assert (base[:20, :20] == site[:20, :20]).all()
    assert np.abs(base[:20, :20].mean(axis=(0, 1)) - scanner[:20, :20].mean(axis=(0, 1))).max() > 3
    assert cv2.Laplacian(scanner, cv2.CV_32F).var() < 0.6 * cv2.Laplacian(base, cv2.CV_32F).var()
