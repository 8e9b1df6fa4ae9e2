"""From what a network returns to probabilities or values, checking that the study declared it rightly."""

import numpy as np
from numpy.typing import NDArray

from slidetrial.models.card import Meaning

MAP_CELLS = 16
SUM_TOLERANCE = 0.02  # Half precision rounds each probability by up to 0.004.

Floats = NDArray[np.floating]
Columns = dict[str, NDArray]


class WrongOutput(Exception):
    """The network's output is not what the study says. The arguments are a message and a remedy."""


def interpret(raw: Floats, meaning: Meaning) -> Floats:
    """Outputs as (tiles, classes) or (tiles, classes, rows, columns), in the task's order of classes.

    A value takes the place of the classes, and an embedding passes through. Probabilities are in double
    precision, where confident scores stay apart instead of all rounding to 1.
    """
    if meaning.output == "embedding":
        if raw.ndim != 2 and raw.shape[2:] != (1, 1):
            raise WrongOutput(
                f"It returns the shape {_shape(raw)}, but an embedding is (tiles, features).",
                "Pool its tokens or pixels inside the network.",
            )
        return raw.reshape(len(raw), -1).astype(np.float32)
    values: Floats = _chosen_channels(raw, meaning).astype(np.float64)
    if meaning.output == "value":
        return values
    if meaning.output == "logits":
        values = _sigmoid(values) if values.shape[1] == 1 else _softmax(values)
    elif not _could_be_probabilities(values, SUM_TOLERANCE):
        raise WrongOutput(
            f"The study says `probabilities`, but it returns numbers from {values.min():.3g} to "
            f"{values.max():.3g}" + (" that do not add up to 1." if values.shape[1] > 1 else "."),
            "Declare `logits`; or, if each output answers a question of its own, pick one with `channels`.",
        )
    if values.shape[1] == 1:
        pair = [values, 1 - values] if meaning.classes == (0,) else [1 - values, values]
        return np.concatenate(pair, axis=1)
    if meaning.classes:
        owners = np.array(meaning.classes)
        values = np.stack(
            [values[:, owners == index].sum(axis=1) for index in range(meaning.n_classes)], axis=1
        )
    return values.clip(0, 1)


def refuse_second_softmax(raw: Floats, meaning: Meaning) -> None:
    """Logits that vary, and yet always look like probabilities, are probabilities."""
    if meaning.output != "logits":
        return
    values = _chosen_channels(raw, meaning)
    values = values[np.isfinite(values).reshape(len(values), -1).all(axis=1)]
    if np.ptp(values, axis=0).any() and _could_be_probabilities(values, SUM_TOLERANCE / 2):
        raise WrongOutput(
            "The study says `logits`, but whatever it is shown it returns probabilities.",
            "Declare `probabilities`, or they would be squashed a second time.",
        )


def suspicion(values: Floats, meaning: Meaning) -> Floats:
    """What ranks tiles: the value, the expected grade, or the chance of any class but the first."""
    if meaning.output == "value":
        return values[:, 0]
    if meaning.ordered:
        return np.tensordot(values, np.arange(meaning.n_classes), axes=(1, 0))
    return values[:, 1:].sum(axis=1)


def summarise(values: Floats, meaning: Meaning) -> Columns:
    """What is kept of each tile: its `output`, which for a pixel map is the mean over its pixels.

    A map also keeps what the pooling rules need, taken at full resolution: the `peak` (its most suspicious
    pixel) and each class's `share` of its pixels. `cells` is the map itself, averaged down for heat maps.
    """
    if values.ndim == 2:
        return {"output": values}
    count, channels, rows, columns = values.shape
    pixels = values.reshape(count, channels, -1)
    winners = pixels.argmax(axis=1)
    cells = values
    for axis, side in ((2, rows), (3, columns)):
        if side > MAP_CELLS:
            edges = np.linspace(0, side, MAP_CELLS + 1).round().astype(int)
            widths = np.diff(edges).reshape(-1, *[1] * (3 - axis))
            cells = np.add.reduceat(cells, edges[:-1], axis=axis) / widths
    return {
        "output": pixels.mean(axis=2),
        "peak": pixels[np.arange(count), :, suspicion(pixels, meaning).argmax(axis=1)],
        "share": np.stack([(winners == index).mean(axis=1) for index in range(channels)], axis=1),
        "cells": cells.astype(np.float32),
    }


def _chosen_channels(raw: Floats, meaning: Meaning) -> Floats:
    values = raw[:, None] if raw.ndim == 1 or (raw.ndim == 3 and raw.shape[1] == raw.shape[2]) else raw
    if values.ndim not in (2, 4):
        raise WrongOutput(
            f"It returns the shape {_shape(raw)}.",
            "It must return (tiles, classes), or a pixel map of (tiles, classes, rows, columns).",
        )
    if meaning.channels:
        if max(meaning.channels) >= values.shape[1]:
            raise WrongOutput(
                f"It has {values.shape[1]} outputs, but `channels` asks for number {max(meaning.channels)}.",
                "Count channels from 0.",
            )
        values = values[:, list(meaning.channels)]
    if meaning.output == "value":
        allowed = [1]
    else:
        allowed = (
            [len(meaning.classes)]
            if meaning.classes
            else [meaning.n_classes] + [1] * (meaning.n_classes == 2)
        )
    if values.shape[1] not in allowed:
        raise WrongOutput(
            f"It returns the shape {_shape(raw)}: {values.shape[1]} outputs where the study expects "
            f"{' or '.join(map(str, allowed))}.",
            "Give the task's class for each output under `classes`, pick outputs with `channels`, "
            "or declare `output: embedding`.",
        )
    return values


def _shape(raw: Floats) -> str:
    return f"({', '.join(['tiles', *map(str, raw.shape[1:])])})"


def _could_be_probabilities(values: Floats, tolerance: float) -> bool:
    """Written as the absence of a violation, so that a NaN is left to be reported as a NaN."""
    outside = (values < 0).any() or (values > 1).any()
    return not (outside or (values.shape[1] > 1 and (np.abs(values.sum(axis=1) - 1) > tolerance).any()))


def _sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))


def _softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)
