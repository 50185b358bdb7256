"""Normalized cuts of any graph: one eigensolve gives the cuts into every number of segments."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from objdisco import Array

# Up to this many nodes, LAPACK on the dense matrix beats Lanczos on the sparse one.
_DENSE_LIMIT = 1000


def spectral_embedding(affinity: Any, n_vectors: int, masses: Array | None = None) -> Array:
    """(n, min(n_vectors, n)) float32: the smoothest solutions of (D - W) v = lambda M v, smoothest first.

    `affinity` (W) is (n, n), symmetric and non-negative, dense or sparse. `masses` (M) are the positive node
    weights that a cut balances. They default to the degrees (D), which is Shi and Malik's problem.
    """
    from scipy import linalg, sparse

    n_nodes = affinity.shape[0]
    n_vectors = min(n_vectors, n_nodes)
    degrees = np.asarray(affinity.sum(axis=1), dtype=np.float32).ravel()
    scale = np.maximum(degrees if masses is None else masses, 1e-12).astype(np.float32) ** -0.5
    if sparse.issparse(affinity) and n_nodes > max(_DENSE_LIMIT, 4 * n_vectors):
        scaling = sparse.diags_array(scale.astype(np.float64))
        laplacian = (scaling @ (sparse.diags_array(degrees) - affinity) @ scaling).tocsc()
        start = np.random.default_rng(0).random(n_nodes)
        shift = -1e-4 * laplacian.diagonal().mean() - 1e-12
        values, vectors = sparse.linalg.eigsh(laplacian, n_vectors, sigma=shift, v0=start, tol=1e-6)
        vectors = vectors[:, values.argsort()]
    else:
        weights = np.asarray(affinity.toarray() if sparse.issparse(affinity) else affinity, dtype=np.float32)
        laplacian = (np.diag(degrees) - weights) * scale * scale[:, None]
        subset = {"subset_by_index": (0, n_vectors - 1), "check_finite": False}
        try:
            _, vectors = linalg.eigh(laplacian, **subset)
        except linalg.LinAlgError:
            vectors = np.empty((n_nodes, 0))
        if vectors.shape[1] < n_vectors:  # the subset solver can lose its way among equal eigenvalues
            vectors = linalg.eigh(laplacian.astype(np.float64), driver="evd")[1][:, :n_vectors]
    return np.asarray(vectors * scale[:, None], dtype=np.float32)


def onto_axes(embedding: Array) -> Array:
    """An (n, k) embedding, rotated so that k well-separated rows lie near the axes.

    This is Damle, Minden and Ying's pivoted QR. It needs no seed.
    """
    from scipy.linalg import lapack

    pivots = lapack.sgeqp3(embedding.T)[1][: embedding.shape[1]] - 1
    left, _, right = np.linalg.svd(embedding[pivots].T)
    return np.asarray(embedding @ (left @ right))


def discretize(embedding: Array) -> Array:
    """(n,) labels below k from an (n, k) embedding: each node's nearest axis, after `onto_axes`."""
    return np.asarray(np.abs(onto_axes(embedding)).argmax(axis=1))


def normalized_cuts(affinity: Any, counts: Sequence[int], masses: Array | None = None) -> Array:
    """(len(counts), n) labels: for each count, a cut of the graph into at most that many segments."""
    embedding = spectral_embedding(affinity, max(counts), masses)
    return np.stack([discretize(embedding[:, :count]) for count in counts])
