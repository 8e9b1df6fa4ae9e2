"""From a row of the truth table to pixels: cut the section, stain it as its site does, and scan it."""

from dataclasses import dataclass
from statistics import NormalDist

import cv2
import numpy as np

from slidetrial.simulate.design import SCANNERS, SITES, SUBTYPES, Design, Stream
from slidetrial.simulate.lesions import add_lookalike, add_tumour
from slidetrial.simulate.section import HEIGHT_UM, WIDTH_UM, empty_mask
from slidetrial.simulate.skin import normal_skin

SLIDE_PX = 1024
DUST_SPECKS = 12
# Red, green and blue optical density of haematoxylin and of eosin, at each site's usual strength.
STAINS = {
    SITES[0]: np.array([[0.72, 0.62, 0.31], [0.10, 0.88, 0.46]]) * [[1.05], [1.05]],
    SITES[1]: np.array([[0.65, 0.70, 0.29], [0.14, 0.94, 0.30]]) * [[0.95], [0.85]],
    SITES[2]: np.array([[0.76, 0.58, 0.29], [0.13, 0.91, 0.39]]) * [[1.15], [0.8]],
}


@dataclass(frozen=True)
class Scanner:
    mpp: float
    white: tuple[int, int, int]
    gamma: float
    blur_um: float
    jpeg_quality: int


OPTICS = {
    SCANNERS[0]: Scanner(1.0, (245, 243, 243), 1.0, 0.4, 85),
    SCANNERS[1]: Scanner(1.02, (238, 239, 244), 0.92, 0.7, 80),
}


@dataclass(frozen=True)
class Specimen:
    """What decides an image. `glass` numbers the section, and `scan` one pass through a scanner."""

    glass: int
    scan: int
    site: str
    scanner: str
    diagnosis: str
    lookalike: str
    difficulty: float


@dataclass(frozen=True)
class Scan:
    """RGB pixels, and the mask of the tumour in the same frame."""

    pixels: np.ndarray
    tumour: np.ndarray


def scan(design: Design, specimen: Specimen) -> Scan:
    """The tumour has a random stream of its own, so pixels away from it do not depend on the label."""
    hardness = NormalDist().cdf(specimen.difficulty)
    anatomy, glass = design.random(Stream.SKIN, specimen.glass), design.random(Stream.GLASS, specimen.glass)
    skin = normal_skin(anatomy)
    add_lookalike(skin, anatomy, specimen.lookalike, hardness)
    tumour = empty_mask()
    if specimen.diagnosis in SUBTYPES:
        tumour = add_tumour(skin, design.random(Stream.TUMOUR, specimen.glass), specimen.diagnosis, hardness)

    scanner, rng = OPTICS[specimen.scanner], design.random(Stream.SCAN, specimen.scan)
    stains = STAINS[specimen.site] * glass.lognormal(0, 0.09, (2, 1))
    is_tumour = specimen.diagnosis in SUBTYPES
    stains[1] *= 1 + is_tumour * design.normal_tissue_shift
    light = cv2.exp(cv2.transform(skin.section.stains(skin.tissue), -scanner.gamma * stains.T))
    if is_tumour and design.glass_tint:
        light[..., 2] *= np.where(skin.tissue, np.float32(1), np.float32(1 - design.glass_tint))
    pixels = cv2.transform(light, np.diag(scanner.white) * rng.normal(1, 0.004)).clip(0, 255).astype(np.uint8)
    white = pixels[0, 0].tolist()
    for x, y, radius in glass.integers(
        (8, 8, 1), (WIDTH_UM - 8, HEIGHT_UM - 8, 3), (DUST_SPECKS, 3)
    ).tolist():
        if not skin.tissue[y, x]:
            cv2.circle(pixels, (x, y), radius, (150, 140, 155), -1, cv2.LINE_AA)

    centre = (WIDTH_UM / 2, 0.42 * HEIGHT_UM)
    mounting = cv2.getRotationMatrix2D(centre, glass.uniform(0, 360) + rng.normal(0, 0.3), 1 / scanner.mpp)
    mounting[:, 2] += SLIDE_PX / 2 - np.array(centre) + glass.uniform(-25, 25, 2) + rng.uniform(-12, 12, 2)
    frame = (SLIDE_PX, SLIDE_PX)
    mounted = cv2.warpAffine(pixels, mounting, frame, borderValue=white)
    focused = cv2.GaussianBlur(mounted, (5, 5), scanner.blur_um / scanner.mpp * rng.lognormal(0, 0.1))
    sensor_noise = cv2.cvtColor(rng.integers(3, size=frame, dtype=np.uint8), cv2.COLOR_GRAY2RGB)
    return Scan(
        cv2.subtract(focused, sensor_noise), cv2.warpAffine(tumour, mounting, frame, flags=cv2.INTER_NEAREST)
    )
