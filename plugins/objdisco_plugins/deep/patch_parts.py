"""Connected parts of a grid of patches. A set of masks is (m, n) bool, over the n patches."""

import numpy as np

from objdisco import Array
from objdisco_plugins.deep.features import unit_rows
from objdisco_plugins.numerics.ncut import normalized_cuts, spectral_embedding

KEY_THRESHOLD = 0.2
_WEAK_EDGE = 1e-5
_MIN_PATCHES_TO_SPLIT = 12
_SPLITS = (2, 3, 4)


def connected_labels(labels: Array, grid: tuple[int, int], diagonal: bool = False) -> Array:
    """(n,) labels in which each connected part of each label is a part of its own. -1 stays -1."""
    from skimage.measure import label

    parts = label(labels.reshape(grid).astype(np.int32) + 1, connectivity=1 + diagonal)  # type: ignore[no-untyped-call,unused-ignore]
    return np.asarray(parts - 1).ravel()


def label_masks(labels: Array) -> Array:
    """(m, n) masks of (n,) labels from 0 to m - 1."""
    return np.asarray(labels == np.arange(labels.max() + 1)[:, None])


def heaviest_part(chosen: Array, weights: Array, grid: tuple[int, int]) -> Array:
    """(n,) bool: the connected part of the chosen patches that has the most weight. Some must be chosen."""
    parts = connected_labels(np.where(chosen, 0, -1), grid)
    return np.asarray(parts == np.bincount(parts[chosen], weights[chosen]).argmax())


def cut_object(keys: Array, threshold: float = KEY_THRESHOLD) -> Array:
    """TokenCut: (h, w) bool from (h, w, d) keys, the connected part with the second eigenvector's largest entry."""
    grid, eigenvector = (keys.shape[0], keys.shape[1]), _second_eigenvector(keys, threshold)
    parts = connected_labels(eigenvector > eigenvector.mean(), grid)
    return np.asarray(parts == parts[np.abs(eigenvector).argmax()]).reshape(grid)


def inner_side(keys: Array) -> Array:
    """(n,) bool from (h, w, d) keys: of the two sides of TokenCut's cut, the one that keeps more to the inside.

    TokenCut's own choice, the smaller side, is the background whenever a person fills the frame.
    """
    eigenvector = _second_eigenvector(keys, KEY_THRESHOLD)
    side = eigenvector > eigenvector.mean()
    inside = side.reshape(keys.shape[:2])[1:-1, 1:-1]
    is_inner = inside.mean() > side.mean() if inside.size else side.mean() < 0.5
    return np.asarray(side == is_inner)


def _second_eigenvector(keys: Array, threshold: float) -> Array:
    vectors = unit_rows(keys).reshape(-1, keys.shape[2])
    affinity = np.where(vectors @ vectors.T > threshold, np.float32(1), np.float32(_WEAK_EDGE))
    return spectral_embedding(affinity, 2)[:, -1]


def parts_and_splits(chosen: Array, grid: tuple[int, int], affinity: Array) -> Array:
    """(4, n) labels: the connected parts of the (n,) chosen patches, then each part cut in 2, 3 and 4."""
    parts = connected_labels(chosen.astype(np.int32) - 1, grid)
    splits = np.full((len(_SPLITS), len(parts)), -1)
    for part in np.flatnonzero(np.bincount(parts + 1)[1:] >= _MIN_PATCHES_TO_SPLIT):
        inside = np.flatnonzero(parts == part)
        splits[:, inside] = part * max(_SPLITS) + normalized_cuts(affinity[np.ix_(inside, inside)], _SPLITS)
    return np.stack([parts, *(connected_labels(split, grid) for split in splits)])


def without_specks(labels: Array, min_patches: int) -> Array:
    """(n,) labels with those of fewer than `min_patches` patches set to -1."""
    return np.where(np.bincount(labels + 1)[labels + 1] >= min_patches, labels, -1)
