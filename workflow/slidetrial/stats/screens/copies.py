"""Find the same picture under two names, after compression, resizing, right-angle turns and mirroring.

Each image is a 32 by 32 grey miniature. Its *detail* is each pixel's difference from its surroundings, in
units of the contrast there, so that texture counts as much as a strong edge: two round tissue cores do not
match just because both are round. A k-d tree over a short signature proposes a few neighbours for each image,
and only those are compared in full.
"""

import numpy as np
from scipy.fft import dct
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

SIDE_PX = 32
NOISE_GREY_LEVELS = 3.0
LEAST_DETAIL, FULL_DETAIL = 45.0, 550.0
"""Sums of squared detail. Under the first an image is too blank to compare; a full field has the second."""
MOST_UNLIKENESS = 0.1
"""How far under 1 the correlation of two copies may be, at full detail."""
FREQUENCIES = 6
NEIGHBOURS = 4
SIGNATURE_RADIUS = 0.35
# The tree skips branches that could only hold a neighbour less than 1 + SLACK times nearer than those found.
SLACK = 9.0
CHUNK = 1024

_OFFSETS = np.subtract.outer(np.arange(SIDE_PX), np.arange(SIDE_PX))
_KERNEL = np.exp(-0.5 * (_OFFSETS / 1.5) ** 2)
_BLUR = (_KERNEL / _KERNEL.sum(axis=1, keepdims=True)).astype(np.float32)
_COSINES = dct(np.eye(SIDE_PX, dtype=np.float32), axis=0, norm="ortho")[:FREQUENCIES]


def same_pictures(miniatures: np.ndarray) -> np.ndarray:
    """A group number for each miniature, shared by copies; -1 where it is too blank to compare."""
    count = len(miniatures)
    if not count:
        return np.zeros(0, np.intp)
    signatures = np.concatenate([_signatures(miniatures[at : at + CHUNK]) for at in range(0, count, CHUNK)])
    comparable = signatures.any(axis=1)
    groups, leaders = np.arange(count), np.flatnonzero(comparable)
    asking = leaders
    # A picture with many copies hides all else from its few neighbours, so merged groups ask again.
    while len(asking):
        first, second = _matches(miniatures, signatures, asking, leaders)
        groups = _components(groups[first], groups[second], count)[groups]
        leaders = leaders[np.unique(groups[leaders], return_index=True)[1]]
        asking = leaders[np.isin(groups[leaders], groups[first])]
    return np.where(comparable, groups, -1)


def _alike(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether paired miniatures' details correlate well enough, in the best of the eight orientations.

    Two small fragments on empty glass look much alike by chance, so less detail must match more closely.
    """
    fixed, turned = _detail(first), _detail(second)
    products = [
        np.einsum("nij,nij->n", fixed, np.rot90(side, turns, axes=(1, 2)))
        for side in (turned, turned[:, ::-1])
        for turns in range(4)
    ]
    energy = np.sqrt(_energy(fixed) * _energy(turned))
    return 1 - np.max(products, axis=0) / energy <= MOST_UNLIKENESS * np.minimum(energy / FULL_DETAIL, 1) ** 2


def _matches(
    miniatures: np.ndarray, signatures: np.ndarray, asking: np.ndarray, among: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    _, nearest = KDTree(signatures[among]).query(
        signatures[asking], NEIGHBOURS + 1, eps=SLACK, distance_upper_bound=SIGNATURE_RADIUS
    )
    row, rank = np.nonzero(nearest < len(among))
    pairs = np.unique(np.sort([asking[row], among[nearest[row, rank]]], axis=0), axis=1)
    first, second = pairs[:, pairs[0] != pairs[1]]
    alike = np.zeros(len(first), bool)
    for at in range(0, len(first), CHUNK):
        part = slice(at, at + CHUNK)
        alike[part] = _alike(miniatures[first[part]], miniatures[second[part]])
    return first[alike], second[alike]


def _detail(miniatures: np.ndarray) -> np.ndarray:
    grey = miniatures.astype(np.float32)
    relief = grey - _BLUR @ grey @ _BLUR.T
    return relief / np.sqrt(_BLUR @ relief**2 @ _BLUR.T + NOISE_GREY_LEVELS**2)


def _energy(detail: np.ndarray) -> np.ndarray:
    return np.einsum("nij,nij->n", detail, detail)


def _signatures(miniatures: np.ndarray) -> np.ndarray:
    """Unit vectors that no turn or mirror changes; zeros for a blank image.

    Mirroring only changes the signs of cosine coefficients, and transposing swaps coefficient (u, v) with
    (v, u). So the signature keeps the larger and the smaller magnitude of each such pair.
    """
    detail = _detail(miniatures)
    sizes = np.abs(_COSINES @ detail @ _COSINES.T)
    swapped = sizes.transpose(0, 2, 1)
    ordered = np.where(
        np.tri(FREQUENCIES, dtype=bool), np.maximum(sizes, swapped), np.minimum(sizes, swapped)
    )
    flat = ordered.reshape(len(detail), -1)
    lengths = np.linalg.norm(flat, axis=1, keepdims=True)
    usable = (_energy(detail)[:, None] >= LEAST_DETAIL) & (lengths > 0)
    return np.divide(flat, lengths, out=np.zeros_like(flat), where=usable)


def linked(*keys: np.ndarray) -> np.ndarray:
    """A group number for each row, shared by rows that any chain of equal keys joins. -1 joins nothing."""
    count, ends = len(keys[0]), []
    for key in keys:
        rows = np.flatnonzero(key >= 0)
        _, first, index = np.unique(key[rows], return_index=True, return_inverse=True)
        ends.append([rows, rows[first[index]]])
    rows, firsts = np.concatenate(ends, axis=1)
    return _components(rows, firsts, count)


def _components(first: np.ndarray, second: np.ndarray, count: int) -> np.ndarray:
    links = coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
    return connected_components(links, directed=False)[1]
