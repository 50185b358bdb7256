"""Grouping a collection's objects into kinds: cut their graph into pieces, then join those that are only variants."""

import numpy as np

from objdisco import Array
from objdisco_plugins.numerics.kinds import merge_variants, typicality_axes
from objdisco_plugins.numerics.neighbour_graph import neighbour_graph, spectral_groups

_MIN_TOGETHER, _MIN_SHARED_IMAGES = 0.3, 3
_MIN_SPREAD = 0.06  # one object in a video's frames hardly varies, but is no kind of its own for that
_MIN_TYPICALITY = 0.5
_DISTINCT = 1.8  # two pieces' distance, against the distances within them


def group_objects(points: Array, owners: Array, n_kinds: int | None) -> Array:
    """(n,) kinds, the commonest first, of (n, d) unit vectors whose images are numbered by `owners`."""
    if len(points) < 3:
        return np.zeros(len(points), np.intp)
    # Neighbours come from other images, unless there are too few of those.
    graph = neighbour_graph(points, owners if owners.max() > 3 else np.arange(len(owners)))
    labels = spectral_groups(graph, n_kinds)
    if n_kinds is None:
        labels = _parted_where_seen_together(points, owners, labels, merge_variants(points, labels))
    return np.asarray(np.argsort(-np.bincount(labels), kind="stable").argsort()[labels])


def belongs(points: Array, kinds: Array, owners: Array) -> Array:
    """(n,) bool. A cut gives every object a kind, even one that is like none of the others in it."""
    axes = typicality_axes(points, kinds, owners, int(kinds.max(initial=-1)) + 1)
    return np.asarray(np.einsum("nd,dn->n", points, axes[:, kinds]) >= _MIN_TYPICALITY)


def _parted_where_seen_together(points: Array, owners: Array, pieces: Array, kinds: Array) -> Array:
    """Cells, or chess pieces, are all more alike than two views of a car. But things that differ within one image
    differ in themselves, and not in the light or the viewpoint.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    members = np.eye(pieces.max() + 1)[pieces]
    if members.shape[1] == 1:
        return kinds
    sizes, sums = members.sum(axis=0), members.T @ points
    distances = 1 - (sums @ sums.T - np.diag(sizes)) / (np.outer(sizes, sizes) - np.diag(sizes)).clip(min=1)
    spreads = np.diag(distances).clip(min=_MIN_SPREAD)
    contrast = 2 * distances / (spreads + spreads[:, None])
    is_in = np.zeros((owners.max() + 1, len(sizes)))
    is_in[owners, pieces] = 1
    shared = is_in.T @ is_in
    together = shared >= np.maximum(
        _MIN_SHARED_IMAGES, _MIN_TOGETHER * np.minimum(np.diag(shared), np.diag(shared)[:, None])
    )
    kind_of = kinds[members.argmax(axis=0)]
    contrast = np.where(kind_of == kind_of[:, None], np.where(together, contrast, np.minimum(contrast, 1.4)), 1e3)
    tree = linkage(squareform(contrast.clip(min=0), checks=False), "average")
    return np.asarray(fcluster(tree, _DISTINCT, "distance")[pieces] - 1)
