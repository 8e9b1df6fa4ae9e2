"""Networks with a planted weakness each, and the small images of nuclei that they read.

Positive images are crowded with nuclei. They also hold more haematoxylin and more grain, which are the short
cuts that two of the networks take.
"""

import cv2
import numpy as np
import torch
from torch.nn import functional

MPP = 1.0
TILE_PX = 48
SIDE_PX = 96
NUCLEI = (2, 40)
MISLABELLED = 0.05


def image(positive, generator):
    """Haematoxylin and eosin by Beer and Lambert's law, each varying in strength from slide to slide."""
    nuclei = np.zeros((SIDE_PX, SIDE_PX), np.float32)
    for x, y in generator.integers(SIDE_PX, size=(generator.poisson(NUCLEI[int(positive)]), 2)).tolist():
        cv2.circle(nuclei, (x, y), 3, 1, -1)
    fibres = cv2.GaussianBlur(generator.normal(0, 0.4, nuclei.shape), (0, 0), 2)
    grain = generator.normal(0, 0.05 if positive else 0.025, nuclei.shape)
    haematoxylin = 0.2 + 0.05 * positive + 1.2 * cv2.GaussianBlur(nuclei, (0, 0), 0.7) + grain
    stains = np.stack([haematoxylin, 0.5 + fibres], axis=-1) * generator.normal(1, 0.04, 2)
    return (255 * np.exp(-stains.clip(0) @ [[0.65, 0.70, 0.29], [0.07, 0.99, 0.11]])).round().astype(np.uint8)


class Reader(torch.nn.Module):
    """A tile's probability of being positive, as a function of its optical densities."""

    def __init__(self, evidence):
        super().__init__()
        self.evidence = evidence

    def forward(self, tiles):
        return self.evidence(-tiles.clamp(min=0.004).log())[:, None]


def _nuclei(density):
    """Spots that are darker than all that lies around them, which edges and shadows are not.

    The count is for a full tile, however much of this one lies off the image.
    """
    smooth = functional.avg_pool2d(density[:, :1], 3, 1)
    rows, columns = (functional.max_pool2d(smooth, size, 1) for size in ((1, 11), (11, 1)))
    around = rows[:, :, :-10].maximum(rows[:, :, 10:]).maximum(columns[..., :-10]).maximum(columns[..., 10:])
    spots = functional.max_pool2d(smooth[..., 5:-5, 5:-5] - around, 6)
    imaged = (density[:, 1, 6:-6, 6:-6] > 0).to(density.dtype).mean(dim=(1, 2)).clamp(min=0.1)
    return torch.sigmoid(70 * (spots - 0.11)).sum(dim=(1, 2, 3)) / imaged


def _from_count(count):
    return 1 - torch.exp(-0.28 * count)


def stable():
    return Reader(lambda density: _from_count(_nuclei(density)))


def colour():
    def evidence(density):
        red, green, _ = density.mean(dim=(2, 3)).T
        return torch.sigmoid(60 * (red / green - 0.33))

    return Reader(evidence)


def texture():
    def evidence(density):
        grain = (
            density[:, 0].diff(dim=1).diff(dim=2).square().clamp(max=0.01).mean(dim=(1, 2)).add(1e-9).sqrt()
        )
        return torch.sigmoid(300 * (grain - 0.045))

    return Reader(evidence)


def dropout():
    """Dropout that `eval()` does not turn off."""
    return Reader(lambda density: _from_count(functional.dropout(_nuclei(density), 0.5, training=True)))


def batch():
    """It pools over its batch, which it takes to hold four tiles."""
    return Reader(lambda density: _from_count(_nuclei(density).sum() / 4).expand(len(density)))


def constant():
    return Reader(lambda density: torch.sigmoid(density.mean(dim=(1, 2, 3)) - 3))
