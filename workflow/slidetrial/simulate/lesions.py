"""Basal cell carcinoma and the benign lesions that resemble it.

`hardness` runs from 0 to 1. A hard tumour is small and pale, with little palisading and no cleft; a hard
look-alike is dark and palisaded. The two overlap, so that no model can be always right.
"""

import cv2
import numpy as np

from slidetrial.simulate.section import Cells, add_blob, empty_mask, grown
from slidetrial.simulate.skin import FOLLICULAR, SQUAMOUS, Skin, lymphoid_aggregate

BASALOID = Cells(0.8, 0.36, 7.2, 2.8, 1.6, 1.3, 1.0)
MELANOCYTIC = Cells(0.4, 0.5, 9.0, 2.8, 1.1, 1.25, 0.0)
STROMA_UM = 9


def add_lookalike(skin: Skin, rng: np.random.Generator, diagnosis: str, hardness: float) -> None:
    match diagnosis:
        case "dermatitis":
            for _ in range(rng.integers(2, 5)):
                lymphoid_aggregate(skin, rng, rng.uniform(30, 65))
        case "seborrhoeic keratosis":
            _keratosis(skin, rng, SQUAMOUS.towards(BASALOID, 0.2 + 0.4 * hardness))
        case "naevus":
            nests = _cluster(skin, rng, rng.integers(8, 20), radius_um=17, spread_um=75)
            skin.section.sheet(nests, MELANOCYTIC.towards(BASALOID, 0.45 * hardness), rng)
        case "trichoepithelioma":
            nests = _cluster(skin, rng, rng.integers(3, 8), radius_um=26, spread_um=60)
            skin.section.wash(grown(nests, STROMA_UM), 0.25, 0.7, 0.6)
            skin.section.sheet(nests, FOLLICULAR.towards(BASALOID, 0.1 + 0.5 * hardness**2), rng)


def add_tumour(skin: Skin, rng: np.random.Generator, subtype: str, hardness: float) -> np.ndarray:
    """Paint nests with their cleft and pale stroma, and return the mask outside which nothing has changed."""
    size = 1.35 - 0.65 * hardness
    match subtype:
        case "nodular bcc":
            nests = _cluster(skin, rng, rng.integers(3, 7), radius_um=52 * size, spread_um=85 * size)
        case "superficial bcc":
            nests = empty_mask()
            for _ in range(rng.integers(2, 5)):
                bud = skin.site(rng, skin.epidermis_um + 15, skin.epidermis_um + 35)
                add_blob(nests, rng, bud, size * rng.uniform(30, 48), rng.uniform(1.1, 1.8))
        case _:
            nests = _cluster(skin, rng, rng.integers(7, 14), radius_um=15 * size, spread_um=65, stretch=3.5)
    nests &= skin.depth_um > 0.6 * skin.epidermis_um
    lesion = skin.living(grown(nests, STROMA_UM))
    dermal = skin.depth_um > skin.epidermis_um
    skin.section.wash(lesion & dermal, 0.25, 0.32, 0.75 - 0.5 * hardness)
    if rng.random() > hardness:
        cleft = np.roll(grown(nests, 2), rng.integers(-3, 4, 2), axis=(0, 1))
        skin.section.wash(cleft & lesion & dermal, 0.03, 0.04)
    cells = BASALOID.towards(FOLLICULAR, 0.6 * hardness**3 * rng.uniform(0.6, 1.2))
    skin.section.sheet(skin.living(nests), cells, rng)
    return lesion


def _cluster(
    skin: Skin,
    rng: np.random.Generator,
    count: int | np.integer,
    radius_um: float,
    spread_um: float,
    stretch: float = 1.4,
) -> np.ndarray:
    nests, centre, angle = empty_mask(), skin.site(rng, 130, 230), rng.uniform(0, np.pi)
    offsets = rng.normal(0, (spread_um, 0.55 * spread_um), (count, 2))
    offsets[0] = 0  # At least one nest lies in the tissue.
    for offset in offsets:
        radius = radius_um * rng.uniform(0.65, 1.25)
        add_blob(nests, rng, centre + offset, radius, stretch * rng.uniform(0.7, 1.2), rng.normal(angle, 0.5))
    return skin.living(nests)


def _keratosis(skin: Skin, rng: np.random.Generator, cells: Cells) -> None:
    """A plaque of thickened epidermis with horn cysts."""
    plaque, cysts, centre = empty_mask(), empty_mask(), skin.site(rng, 45, 70)
    add_blob(plaque, rng, centre, rng.uniform(70, 105), rng.uniform(1.6, 2.4))
    plaque = skin.living(plaque)
    skin.section.sheet(plaque, cells, rng)
    for offset in rng.normal(0, (75, 22), (rng.integers(2, 6), 2)):
        add_blob(cysts, rng, centre + offset, rng.uniform(8, 19))
    cysts &= plaque
    skin.section.wash(cysts, 0.7, 1.2)
    skin.section.wash(cv2.erode(cysts, np.ones((5, 5), np.uint8)), 0.12, 0.5)
