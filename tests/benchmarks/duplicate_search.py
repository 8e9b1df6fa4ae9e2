"""The search for copies: what it finds, whom it accuses wrongly, and how its time grows.

SLIDETRIAL_DATA=... python tests/benchmarks/duplicate_search.py
"""

import os
import time
from pathlib import Path

import cv2
import numpy as np

from slidetrial.simulate.cohort import make_cohort
from slidetrial.simulate.design import Design
from slidetrial.simulate.scanning import Specimen, scan
from slidetrial.stats.screens.copies import SIDE_PX, same_pictures

QUALITIES = (75, 30, 10)
SIMULATED = 600


def miniature(grey):
    return cv2.resize(grey, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)


def copy_of(grey, rng, quality):
    """In a random orientation, at 60% to 100% of the size, as a JPEG."""
    turned = np.rot90(grey[:: rng.choice([1, -1])], rng.integers(4)).copy()
    side = round(len(grey) * rng.uniform(0.6, 1))
    small = cv2.resize(turned, (side, side), interpolation=cv2.INTER_AREA)
    return cv2.imdecode(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 0)


def simulated_slides():
    design = Design(patients=SIMULATED, slides_per_patient=1, rescan_share=0)
    cohort = make_cohort(design)
    for row in cohort.truth.join(cohort.slides[["site", "scanner"]]).itertuples():
        specimen = Specimen(**{name: getattr(row, name) for name in Specimen.__annotations__})
        yield cv2.cvtColor(scan(design, specimen).pixels, cv2.COLOR_RGB2GRAY)


def search(originals, copies, others):
    """The share of copies found, and the number of distinct images put in a group with another."""
    groups = same_pictures(np.concatenate([originals, copies, others]))
    first, second, rest = np.split(groups, [len(originals), 2 * len(originals)])
    distinct = np.concatenate([first, rest])
    distinct = distinct[distinct >= 0]
    return np.mean((first == second) & (first >= 0)), len(distinct) - len(set(distinct))


def main():
    rng = np.random.default_rng(1)
    folder = Path(os.environ["SLIDETRIAL_DATA"], "upstream/AMi-Br_Benchmark/AMi-Br")
    mitoses = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(folder.glob("*/*.png"))]
    for name, images in (("simulated slides", simulated_slides()), ("mitosis images", mitoses)):
        versions = np.array(
            [[miniature(grey), *(miniature(copy_of(grey, rng, q)) for q in QUALITIES)] for grey in images]
        )
        for number, quality in enumerate(QUALITIES, 1):
            found, accused = search(versions[:, 0], versions[:, number], versions[:0, 0])
            print(f"{len(versions):,} {name}, JPEG quality {quality}: {found:.1%} found, {accused} accused")
    # Distinct pictures with real texture: four halved mitosis images to a square.
    quarters = np.array([cv2.resize(grey, (16, 16), interpolation=cv2.INTER_AREA) for grey in mitoses])
    for total in (12_500, 25_000, 50_000, 100_000):
        picked = quarters[rng.integers(len(quarters), size=(total - 2 * len(versions), 2, 2))]
        others = picked.transpose(0, 1, 3, 2, 4).reshape(-1, SIDE_PX, SIDE_PX)
        started = time.process_time()
        found, accused = search(versions[:, 0], versions[:, 2], others)
        seconds = time.process_time() - started
        print(f"{total:,} images: {seconds:.1f} CPU s, {found:.1%} found, {accused} accused")


if __name__ == "__main__":
    main()
