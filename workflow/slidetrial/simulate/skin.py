"""A shave biopsy of normal skin: horn, epidermis, collagen, vessels, follicles and lymphocytes."""

from dataclasses import dataclass

import cv2
import numpy as np

from slidetrial.simulate.section import (
    HEIGHT_UM,
    WIDTH_UM,
    Cells,
    Section,
    add_blob,
    empty_mask,
    grown,
    smooth_noise,
)

SQUAMOUS = Cells(0.62, 0.78, 13.5, 3.2, 1.25, 0.85, 0.6)
FOLLICULAR = Cells(0.62, 0.58, 10.5, 2.9, 1.3, 1.0, 0.7)
LYMPHOCYTES = Cells(0.3, 0.4, 6.5, 2.3, 1.05, 1.9, 0.0)
FIBROBLASTS = Cells(0.0, 0.0, 14.0, 2.1, 3.2, 1.7, 0.0)


@dataclass(frozen=True)
class Skin:
    """A section with its anatomy. `depth_um` is each pixel's distance under the surface."""

    section: Section
    tissue: np.ndarray
    depth_um: np.ndarray
    epidermis_um: float

    def site(self, rng: np.random.Generator, shallowest_um: float, deepest_um: float) -> np.ndarray:
        """A point in the tissue, at a depth in this range, clear of the cut edges."""
        step = 8
        core = cv2.erode(self.tissue[::step, ::step], np.ones((5, 15), np.uint8)) > 0
        depth = self.depth_um[::step, ::step]
        y, x = np.nonzero(core & (depth >= shallowest_um) & (depth <= deepest_um))
        return step * rng.choice(np.column_stack([x, y])).astype(float)

    def living(self, mask: np.ndarray) -> np.ndarray:
        """The part of `mask` that lies in tissue under the horn."""
        return mask & self.tissue & (self.depth_um > 8)


def normal_skin(rng: np.random.Generator) -> Skin:
    y, x = np.indices((HEIGHT_UM, WIDTH_UM), np.float32)
    across = (x[0] - WIDTH_UM / 2) / np.float32(rng.uniform(340, 440))
    surface = 95 + rng.uniform(-20, 90) * across**2 + _waves(rng, 330, 13) + _waves(rng, 70, 3)
    depth = y - surface.astype(np.float32)
    broad, fine = smooth_noise(rng, 130), smooth_noise(rng, 16)
    taper = np.float32(rng.uniform(2, 5))
    bowl = np.abs(across) ** taper + (np.maximum(depth, 0) / np.float32(rng.uniform(300, 440))) ** 2
    tissue = ((bowl + 0.09 * broad + 0.025 * fine < 1) & (depth > -rng.uniform(14, 30))).view(np.uint8)
    tissue[[0, -1]] = tissue[:, [0, -1]] = 0
    skin = Skin(Section(rng), tissue, depth, rng.uniform(40, 65))
    _dermis(skin, rng, x + 22 * broad + 2 * fine, y + 13 * smooth_noise(rng, 60) + 2.6 * fine)
    _vessels(skin, rng)
    for _ in range(rng.poisson(0.7)):
        lymphoid_aggregate(skin, rng, rng.uniform(20, 45))
    _epidermis(skin, rng)
    for _ in range(rng.poisson(1.1)):
        _follicle(skin, rng)
    _horn(skin, rng, fine)
    return skin


def lymphoid_aggregate(skin: Skin, rng: np.random.Generator, radius_um: float) -> None:
    x, y = skin.site(rng, 100, 260).astype(np.float32)
    across, down = (
        np.exp(-(((np.arange(length, dtype=np.float32) - middle) / np.float32(reach)) ** 2))
        for length, middle, reach in (
            (WIDTH_UM, x, rng.uniform(1, 1.8) * radius_um),
            (HEIGHT_UM, y, radius_um),
        )
    )
    density = 2 * np.outer(down, across) * (skin.depth_um > skin.epidermis_um)
    matrix = (density > 0.8).view(np.uint8)
    skin.section.wash(matrix, LYMPHOCYTES.cytoplasm_haematoxylin, LYMPHOCYTES.cytoplasm_eosin, 0.6)
    skin.section.scatter(density, LYMPHOCYTES, rng)


def _waves(rng: np.random.Generator, length_um: float, height_um: float) -> np.ndarray:
    lengths, phases = length_um * rng.uniform(0.6, 1.6, (3, 1)), rng.uniform(0, 7, (3, 1))
    return height_um * np.sin(2 * np.pi * np.arange(WIDTH_UM) / lengths + phases).sum(axis=0) / 1.5


def _dermis(skin: Skin, rng: np.random.Generator, x: np.ndarray, y: np.ndarray) -> None:
    """Collagen is noise drawn out along wavy coordinates: fine under the epidermis, coarse below."""
    noise = rng.standard_normal((256, 256), np.float32)
    fibres, bundles = (
        cv2.remap(noise, along, across, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        for along, across in ((x / 9, y / 1.9), (x / 24, y / 5.5))
    )
    deep = ((skin.depth_um - 60) / 220).clip(0.1, 0.8)
    collagen = ((1 - deep) * fibres + (0.25 + deep) * bundles + 0.8).clip(0, 1.35)
    collagen = np.sqrt(collagen) * (0.68 + 0.5 * deep) * (1 + 0.15 * fibres)
    skin.section.eosin[:] = np.float32(rng.uniform(0.9, 1.2)) * collagen + 0.04
    skin.section.haematoxylin[:] = (0.27 - 0.17 * deep) * collagen + 0.02
    skin.section.scatter((0.95 - deep) * 0.5 * skin.tissue, FIBROBLASTS, rng, spread=0.6)
    skin.section.scatter((0.85 - deep) * np.float32(rng.uniform(0.01, 0.08)) * skin.tissue, LYMPHOCYTES, rng)


def _vessels(skin: Skin, rng: np.random.Generator) -> None:
    lumens = empty_mask()
    for _ in range(rng.integers(3, 9)):
        add_blob(
            lumens, rng, skin.site(rng, 90, 380), rng.uniform(3, 8), rng.uniform(1, 3), rng.normal(0, 0.6)
        )
    walls = grown(lumens, 4)
    skin.section.wash(walls, 0.35, 0.75)
    skin.section.scatter(0.6 * walls.astype(np.float32), LYMPHOCYTES.towards(FIBROBLASTS, 0.3), rng)
    skin.section.wash(lumens, 0.02, 0.06)


def _epidermis(skin: Skin, rng: np.random.Generator) -> None:
    ridges = np.maximum(_waves(rng, 75, rng.uniform(12, 34)), -6)
    sheet = (skin.depth_um < (skin.epidermis_um + ridges).astype(np.float32)).view(np.uint8)
    skin.section.sheet(sheet & (skin.depth_um > -14), SQUAMOUS.towards(FOLLICULAR, rng.uniform(0, 0.6)), rng)
    skin.section.wash(((skin.depth_um < 9) & (skin.depth_um > -20)).view(np.uint8), 1.05, 1.0, 0.8)


def _follicle(skin: Skin, rng: np.random.Generator) -> None:
    """An oblique cut through a hair follicle. Some cuts miss the shaft, and then look like a tumour nest."""
    centre, radius = skin.site(rng, 110, 300), rng.uniform(22, 42)
    stretch, angle = rng.uniform(1, 2.2), rng.normal(np.pi / 2, 0.4)
    sheath = empty_mask()
    add_blob(sheath, rng, centre, radius, stretch, angle)
    skin.section.sheet(skin.living(sheath), FOLLICULAR, rng)
    if rng.random() < 0.75:
        for share, haematoxylin, eosin in ((0.42, 0.8, 1.25), (0.27, 0.05, 0.15), (0.16, 0.2, 1.1)):
            ring = empty_mask()
            add_blob(ring, rng, centre, share * radius, stretch, angle)
            skin.section.wash(ring, haematoxylin, eosin)


def _horn(skin: Skin, rng: np.random.Generator, fine: np.ndarray) -> None:
    """Loose layers of keratin."""
    horn = (skin.depth_um < 0) & skin.tissue.view(bool)
    layers = (np.sin(np.float32(rng.uniform(0.9, 1.3)) * (skin.depth_um[horn] + 3 * fine[horn])) + 0.5).clip(
        0.1, 1
    )
    skin.section.haematoxylin[horn] = 0.45 * layers
    skin.section.eosin[horn] = 1.1 * layers
    skin.section.nuclei[horn] = 0
