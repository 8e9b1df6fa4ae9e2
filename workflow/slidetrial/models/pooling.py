"""The rules that make one result of a slide's tiles."""

import numpy as np

from slidetrial.models.card import Pooling
from slidetrial.models.outputs import Columns, Floats, suspicion


def pool(tiles: Columns, pooling: Pooling) -> Floats:
    """A slide's class probabilities, or its value.

    `max` is the most suspicious tile (or pixel) and `top_k` the mean of the k most suspicious tiles, so that
    probabilities still add up to 1. `area` is the share of tiles (or pixels) that each class wins.
    `regions` needs a whole map, and of scattered tiles it is `max`.
    """
    outputs = tiles["output"]
    if pooling.rule == "mean":
        return outputs.mean(axis=0)
    if pooling.rule == "area":
        shares = tiles["share"] if "share" in tiles else np.eye(outputs.shape[1])[outputs.argmax(axis=1)]
        return shares.mean(axis=0)
    peaks = tiles.get("peak", outputs)
    order = np.argsort(-suspicion(peaks, pooling.meaning), kind="stable")
    return peaks[order[: pooling.top_k if pooling.rule == "top_k" else 1]].mean(axis=0)
