"""Starting topics from the counts' singular vectors. EM from there skips its plateau, and seldom merges two topics."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from objdisco import Array
from objdisco_plugins.models.expectation import normalised
from objdisco_plugins.numerics.ncut import onto_axes

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MAX_VALUES = 3_000_000
_N_SPARE_VECTORS, _N_POWER_STEPS = 10, 2
_SHARED = 0.2  # the weight of the collection's word frequencies in every topic


def spectral_topics(counts: csr_array, n_topics: int, rng: np.random.Generator) -> Array:
    """(n_words, K) float32 P(word | topic), from a sample of the (images, n_words) counts."""
    n_images, n_words = counts.shape
    roots = np.sqrt(counts[rng.permutation(n_images)[: max(n_topics, _MAX_VALUES // n_words)]].toarray())
    frequencies = roots.sum(axis=0)[:, None] + 0.1
    roots /= np.sqrt(frequencies.T)
    roots /= np.sqrt(np.einsum("dw,dw->d", roots, roots) + 1e-12)[:, None]

    vectors = strongest_directions(roots, n_topics, rng)
    topics = normalised(onto_axes(vectors).clip(min=0) * np.sqrt(frequencies), axis=0)
    # With fewer words than topics, some are repeated, and the noise sets them apart.
    topics = topics.take(np.arange(n_topics), axis=1, mode="wrap") + _SHARED * normalised(frequencies, axis=0)
    return normalised(topics * rng.uniform(0.9, 1.1, topics.shape), axis=0)


def strongest_directions(matrix: Array, count: int, rng: np.random.Generator) -> Array:
    """(columns, count) right singular vectors, by Halko, Martinsson and Tropp's randomised SVD."""
    from scipy import linalg

    basis = rng.standard_normal((matrix.shape[1], count + _N_SPARE_VECTORS), np.float32)
    for _ in range(_N_POWER_STEPS):
        basis = linalg.qr(matrix.T @ (matrix @ basis), mode="economic", check_finite=False)[0]
    projected = matrix @ basis
    return np.asarray(basis @ np.linalg.eigh(projected.T @ projected)[1][:, ::-1][:, :count])
