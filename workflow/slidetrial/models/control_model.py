"""The model of the negative controls: kernel ridge regression on the colour and texture of tiles."""

import numpy as np
from numpy.typing import NDArray
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from slidetrial.models.outputs import Floats
from slidetrial.slides.formats.source import Pixels

LANDMARKS = 100
PENALTIES = np.geomspace(1, 1000, 7)
MOST_SHUFFLES = 500


def describe(tiles: Pixels) -> Floats:
    """For each tile: each channel's mean and SD, the extremes of grey, and contrast at 3 scales."""
    planes = np.ascontiguousarray(tiles.transpose(0, 3, 1, 2), np.float32)
    grey = planes.mean(axis=1)
    contrast = [
        sum(np.abs(plane[:, step:] - plane[:, :-step]).mean(axis=(1, 2)) for plane in (grey, grey.mT))
        for step in (1, 2, 4)
    ]
    spread = np.column_stack([planes.std(axis=(2, 3)), *contrast])
    extremes = grey.min(axis=(1, 2)), grey.max(axis=(1, 2))
    return np.column_stack([planes.mean(axis=(2, 3)), *extremes, np.log1p(spread)])


def pooled(described: Floats) -> Floats:
    """A slide's features: the mean over its tiles, and how they vary."""
    return np.concatenate([described.mean(axis=0), described.std(axis=0)])


def learned(train: Floats, labels: Floats, test: Floats, seed: int) -> Floats:
    """Scores for `test`, with a column for each column of `labels`. The penalty is tuned within `train`."""
    kernel = Nystroem(n_components=min(LANDMARKS, len(train)), random_state=seed)
    # A kernel's features have a total variance under 1, and the plain ones of 1 each.
    curved = make_pipeline(kernel, FunctionTransformer(lambda features: features * train.shape[1] ** 0.5))
    model = make_pipeline(StandardScaler(), make_union("passthrough", curved), RidgeCV(PENALTIES))
    return np.asarray(model.fit(train, labels).predict(test))


def learned_from_shuffled(
    train: Floats, labels: Floats, test: Floats, test_patient: NDArray[np.integer], seed: int
) -> Floats:
    """Each test patient is scored by a model of its own, trained on a shuffle of its own.

    One shuffle would not do. Where the classes truly differ, its random weights sort them one way or the
    other, and the AUROC strays further from 0.5 than an interval over test patients allows.
    """
    count = min(MOST_SHUFFLES, test_patient.max() + 1)
    shuffles = np.random.default_rng(seed).permuted(np.tile(labels, (count, 1)), axis=1).T
    scores = learned(train, shuffles, test, seed).reshape(len(test), count)
    return scores[np.arange(len(test)), test_patient % count]
