"""Clustering unit vectors by their graph of nearest neighbours."""

from typing import Any

import numpy as np

from objdisco import Array
from objdisco_plugins.numerics.ncut import discretize, spectral_embedding

_BLOCK = 512
_FADE = 0.3
_MAX_GROUPS = 40
_MIN_MEAN_GROUP = 3


def nearest_neighbours(points: Array, owners: Array, n_neighbours: int) -> tuple[Array, Array]:
    """(n, k) indices and cosines of each point's nearest points of other owners. A missing one has cosine -2."""
    k = min(n_neighbours, len(points))
    indices, cosines = np.empty((len(points), k), np.intp), np.empty((len(points), k), np.float32)
    for start in range(0, len(points), _BLOCK):
        rows = slice(start, start + _BLOCK)
        block = np.where(owners[rows, None] == owners, np.float32(-2), points[rows] @ points.T)
        indices[rows] = np.argpartition(-block, k - 1, axis=1)[:, :k]
        cosines[rows] = np.take_along_axis(block, indices[rows], axis=1)
    return indices, cosines


def neighbour_graph(points: Array, owners: Array, n_neighbours: int | None = None) -> Any:
    """A sparse symmetric (n, n) graph. Edges fade beyond a point's nearest, so that a small group stays apart."""
    from scipy import sparse

    n_neighbours = n_neighbours or round(min(0.75 * len(points) ** 0.5, max(3, len(points) / 12)))
    indices, cosines = nearest_neighbours(points, owners, n_neighbours)
    distances = (1 - cosines).clip(min=0) + 0.02
    weights = np.exp(_FADE * (1 - distances / distances.min(axis=1, keepdims=True))) * (cosines > -2) + 1e-4
    offsets = np.arange(len(points) + 1) * indices.shape[1]
    graph = sparse.csr_array((weights.ravel(), indices.ravel(), offsets), shape=(len(points),) * 2)
    return graph + graph.T


def modularity(graph: Any, labels: Array, resolution: float) -> float:
    """Newman's: the share of the edge weight within groups, less `resolution` times the share expected by chance."""
    members = np.eye(labels.max() + 1)[labels]
    between = members.T @ (graph @ members) / graph.sum()
    return float(np.trace(between) - resolution * (between.sum(axis=1) ** 2).sum())


def spectral_groups(graph: Any, n_groups: int | None) -> Array:
    """(n,) consecutive labels of a normalized cut. Without `n_groups`, it is the cut of highest modularity."""
    embedding = spectral_embedding(graph, n_groups or int(np.clip(graph.shape[0] // _MIN_MEAN_GROUP, 1, _MAX_GROUPS)))
    embedding *= np.sqrt(graph.sum(axis=1))[:, None]
    counts = [embedding.shape[1]] if n_groups else range(1, embedding.shape[1] + 1)
    # Among few points, the usual resolution of 1 leaves small kinds together.
    resolution = max(1, 7 / graph.shape[0] ** 0.5)
    labels = max(
        (discretize(embedding[:, :count]) for count in counts), key=lambda cut: modularity(graph, cut, resolution)
    )
    return np.asarray(np.unique(labels, return_inverse=True)[1])
