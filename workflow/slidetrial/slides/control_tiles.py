"""Tiles that should say nothing of the label: bare glass, and tissue away from every lesion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Geometry, affinity

from slidetrial.slides.grid import TileGrid, tile_grid
from slidetrial.slides.slide import Slide
from slidetrial.slides.tissue import Mask, Tissue

PLACEMENTS = 8
OUTLINE_POINTS = 64


def _distance_um(mask: Mask, slide: Slide) -> tuple[NDArray[np.floating], float]:
    """From each pixel of the mask to the nearest that is not in it, and the size of a pixel."""
    pixel_um = slide.mpp * slide.width_px / mask.shape[1]
    distance = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray(distance, np.float32).clip(0, sum(mask.shape)) * pixel_um, pixel_um


def glass_grid(
    slide: Slide, tissues: Sequence[Tissue], tile_px: int, mpp: float, margin_um: float
) -> TileGrid:
    """The tiles that lie wholly in the image, and at least the margin from the tissue of every mask."""
    grids = []
    for tissue in tissues:
        distance_um, pixel_um = _distance_um(~tissue.mask, slide)
        # Distances are between the centres of pixels, whose corners are nearer.
        clear = distance_um >= margin_um + 1.5 * pixel_um
        grids.append(tile_grid(slide, replace(tissue, mask=clear), tile_px, mpp, min_tissue=1))
    first, *others = (grid.cells @ (1, grid.shape[1]) for grid in grids)
    return grids[0].subset(np.all([np.isin(first, cells) for cells in (first, *others)], axis=0))


def clear_of(area: Geometry, xy: NDArray[np.float64], size_px: float, margin_px: float) -> Mask:
    """Which tiles, by their corners, come no nearer to an area than the margin."""
    near = shapely.STRtree(shapely.box(*xy.T, *(xy + size_px).T)).query(
        shapely.get_parts(area), "dwithin", margin_px
    )
    return np.bincount(near[1], minlength=len(xy)) == 0


@dataclass(frozen=True)
class Template:
    """A slide's lesions in microns about their centre, and how deep in the tissue that centre lay."""

    shape_um: Geometry
    depth_um: float

    @classmethod
    def of(cls, area: Geometry, slide: Slide, tissue: Tissue) -> "Template":
        centre = shapely.get_coordinates(area.centroid)
        depth_um = _at(_distance_um(tissue.mask, slide)[0], centre, slide)[0]
        return cls(shapely.transform(area, lambda points: (points - centre) * slide.mpp), float(depth_um))

    def placed(self, slide: Slide, tissue: Tissue, random: np.random.Generator) -> Geometry:
        """On another slide, about as deep in its tissue, and turned so as to lie on it as far as it can."""
        depths_um, pixel_um = _distance_um(tissue.mask, slide)
        gap_um = np.abs(depths_um - max(self.depth_um, pixel_um))
        places = np.argwhere(gap_um <= gap_um.min() + pixel_um / 2)[:, ::-1]
        centres = (random.choice(places, PLACEMENTS) + 0.5) * pixel_um / slide.mpp
        turns = np.exp(2j * np.pi * random.random(PLACEMENTS)) / slide.mpp
        rim = random.choice(shapely.get_coordinates(self.shape_um), OUTLINE_POINTS) @ (1, 1j)
        moved = rim * turns[:, None]
        points = np.stack([moved.real, moved.imag], axis=2) + centres[:, None]
        best = _at(tissue.mask, points, slide).sum(axis=1).argmax()
        cos, sin = turns[best].real, turns[best].imag
        return affinity.affine_transform(self.shape_um, [cos, -sin, sin, cos, *centres[best]])


def _at(plane: NDArray, points: NDArray, slide: Slide) -> NDArray:
    """A plane that is stretched over the slide, at level-0 points."""
    size = np.array(plane.shape[::-1])
    cells = (points * size / (slide.width_px, slide.height_px)).astype(int).clip(0, size - 1)
    return plane[cells[..., 1], cells[..., 0]]
