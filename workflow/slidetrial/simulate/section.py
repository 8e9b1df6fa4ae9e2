"""A tissue section as amounts of haematoxylin and eosin, and the brushes that paint it.

One pixel is one micron. Amounts are optical densities in natural logarithms.
"""

from dataclasses import astuple, dataclass

import cv2
import numpy as np

WIDTH_UM, HEIGHT_UM = 960, 640
NUCLEUS_REACH_UM = 6
NUCLEUS_EOSIN = 0.3


@dataclass(frozen=True)
class Cells:
    """How a sheet of cells looks. `palisade` is the share of its rim at which nuclei stand in a row."""

    cytoplasm_haematoxylin: float
    cytoplasm_eosin: float
    spacing_um: float
    nucleus_radius_um: float
    elongation: float
    chromatin: float
    palisade: float

    def towards(self, other: "Cells", share: float) -> "Cells":
        return Cells(*(a + share * (b - a) for a, b in zip(astuple(self), astuple(other), strict=True)))


def smooth_noise(rng: np.random.Generator, scale_um: float) -> np.ndarray:
    """A field of about unit variance that changes over `scale_um`."""
    coarse = rng.standard_normal((int(HEIGHT_UM / scale_um) + 2, int(WIDTH_UM / scale_um) + 2), np.float32)
    return cv2.resize(coarse, (WIDTH_UM, HEIGHT_UM), interpolation=cv2.INTER_CUBIC)


def empty_mask() -> np.ndarray:
    return np.zeros((HEIGHT_UM, WIDTH_UM), np.uint8)


def grown(mask: np.ndarray, by_um: int) -> np.ndarray:
    return cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * by_um + 1, 2 * by_um + 1)))


def add_blob(
    mask: np.ndarray,
    rng: np.random.Generator,
    centre: np.ndarray,
    radius_um: float,
    stretch: float = 1.0,
    angle: float = 0.0,
) -> None:
    """Mark a lobed ellipse whose long axis lies at `angle` radians."""
    around, lobes = np.linspace(0, 2 * np.pi, 64, endpoint=False), np.arange(2, 7)[:, None]
    waves = rng.normal(0, 0.22, lobes.shape) / lobes * np.cos(lobes * around + rng.uniform(0, 7, lobes.shape))
    edge = radius_um * (1 + waves.sum(axis=0)) * (stretch * np.cos(around) + 1j * np.sin(around))
    edge *= np.exp(1j * angle)
    cv2.fillPoly(mask, [(np.column_stack([edge.real, edge.imag]) + centre).astype(np.int32)], 1)


class Section:
    """The stain in the cytoplasm and matrix, and the nuclei over it."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.haematoxylin, self.eosin, self.nuclei = np.zeros((3, HEIGHT_UM, WIDTH_UM), np.float32)
        self.grain = 1 + 0.09 * smooth_noise(rng, 2.5) + 0.06 * smooth_noise(rng, 14)

    def wash(self, mask: np.ndarray, haematoxylin: float, eosin: float, opacity: float = 1.0) -> None:
        """Cover what lies under `mask` with an even stain."""
        left, top, width, height = cv2.boundingRect(mask)
        box = np.s_[top : top + height, left : left + width]
        cover = mask[box] * np.float32(opacity)
        for plane, amount in ((self.haematoxylin, haematoxylin), (self.eosin, eosin), (self.nuclei, 0.0)):
            plane[box] += cover * (amount - plane[box])

    def sheet(self, mask: np.ndarray, cells: Cells, rng: np.random.Generator) -> None:
        """Fill `mask` with cells, palisaded along its rim."""
        self.wash(mask, cells.cytoplasm_haematoxylin, cells.cytoplasm_eosin)
        depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
        self.scatter(depth > 2 + 8 * cells.palisade, cells, rng)
        rims, _ = cv2.findContours((depth > 4.5).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        if not rims:
            return
        points = np.concatenate([rim[::5, 0] for rim in rims])
        along = np.concatenate([(np.roll(rim, -3, axis=0) - np.roll(rim, 3, axis=0))[::5, 0] for rim in rims])
        kept = rng.random(len(points)) < 0.3 + 0.7 * cells.palisade
        across = np.arctan2(along[:, 0], -along[:, 1]) + rng.normal(0, 1.1 - cells.palisade, len(points))
        self.stamp(points[kept], across[kept], 2.7, 1.2 + cells.palisade, 1.15 * cells.chromatin, rng)

    def scatter(
        self, where: np.ndarray, cells: Cells, rng: np.random.Generator, spread: float = np.pi
    ) -> None:
        """Put nuclei on a shaken hexagonal grid, each with the probability that `where` gives its place.

        Their long axes lie within `spread` radians of the skin's surface.
        """
        step = cells.spacing_um
        y, x = np.mgrid[0 : HEIGHT_UM : 0.87 * step, 0:WIDTH_UM:step]
        x[::2] += step / 2
        points = np.column_stack([x.ravel(), y.ravel()]) + rng.normal(0, 0.2 * step, (x.size, 2))
        points = points.clip(0, (WIDTH_UM - 1, HEIGHT_UM - 1))
        points = points[rng.random(x.size) < where[points[:, 1].astype(int), points[:, 0].astype(int)]]
        angles = rng.uniform(-spread, spread, len(points))
        self.stamp(points, angles, cells.nucleus_radius_um, cells.elongation, cells.chromatin, rng)

    def stamp(
        self,
        points: np.ndarray,
        angles: np.ndarray,
        radius_um: float,
        elongation: float,
        chromatin: float,
        rng: np.random.Generator,
    ) -> None:
        """Draw soft-edged elliptical nuclei, all at once."""
        reach = NUCLEUS_REACH_UM
        points = points.clip(reach, (WIDTH_UM - reach - 1, HEIGHT_UM - reach - 1))
        corner, offsets = points.astype(np.intp), np.arange(-reach, reach + 1)
        x, y = corner[:, 0, None, None] + offsets, corner[:, 1, None, None] + offsets[:, None]
        dx, dy = ((at - points[:, axis, None, None]).astype(np.float32) for axis, at in enumerate((x, y)))
        cos, sin, size, dark = np.array(
            [np.cos(angles), np.sin(angles), *rng.lognormal(0, (0.13, 0.17), (len(points), 2)).T], np.float32
        )[..., None, None]
        squash = np.float32(elongation)
        distance = np.sqrt((dx * cos + dy * sin) ** 2 / squash + (dy * cos - dx * sin) ** 2 * squash)
        amount = (np.float32(radius_um) * size + 0.5 - distance).clip(0, 1) * dark * np.float32(chromatin)
        np.maximum.at(self.nuclei.reshape(-1), (y * WIDTH_UM + x).ravel(), amount.ravel())

    def stains(self, tissue: np.ndarray) -> np.ndarray:
        """Haematoxylin and eosin in the last axis, with nothing outside `tissue`."""
        texture = self.grain * tissue
        return cv2.merge(
            [
                (self.haematoxylin + self.nuclei) * texture,
                (self.eosin + NUCLEUS_EOSIN * self.nuclei) * texture,
            ]
        )
