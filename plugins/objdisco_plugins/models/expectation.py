"""The inner step of PLSA, LDA and CTM: the E and M steps fused in one pass over the sparse counts.

A word w of image d goes to topic k in proportion to `image_weights[d, k] * word_weights[w, k]`. These
responsibilities are summed as they are made, and never stored. All arrays are float32 and C-ordered.
"""

from __future__ import annotations

import functools
import itertools
import operator
from typing import TYPE_CHECKING

import numpy as np

from objdisco import Array, FitContext, kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FLOOR = 1e-12
"""Keep weights above this: a zero never recovers, and denormal numbers are slow."""

_ENTRIES_PER_SHARD, _MAX_SHARDS = 200_000, 16


@kernel
def image_pass(
    words: Array,
    counts: Array,
    image_weights: Array,
    word_weights: Array,
    image_counts: Array,
    word_sums: Array | None,
    norms: Array,
) -> None:
    """One image, with (m,) distinct `words` and their `counts`.

    Sets `image_counts` (K,) to its expected topic counts, and `norms` (m,) to each word's total weight. Unless
    it is None, `word_sums` (V, K) gains what, times `word_weights`, is the expected word-topic counts.
    """
    n_topics = len(image_weights)
    image_counts[:] = 0
    for i in range(len(words)):
        word = np.uint32(words[i])  # unsigned, so that numba leaves out the check for a negative index
        norm = np.float32(1e-30)
        for k in range(n_topics):
            norm += image_weights[k] * word_weights[word, k]
        norms[i] = norm
        share = counts[i] / norm
        for k in range(n_topics):
            image_counts[k] += share * word_weights[word, k]
        if word_sums is not None:
            for k in range(n_topics):
                word_sums[word, k] += share * image_weights[k]
    for k in range(n_topics):
        image_counts[k] *= image_weights[k]


def shards_of(counts: csr_array) -> list[tuple[int, int]]:
    """Ranges of images for `context.map`. They depend on the data alone."""
    n_shards = int(np.clip(counts.nnz // _ENTRIES_PER_SHARD, 1, _MAX_SHARDS))
    return list(itertools.pairwise(np.linspace(0, counts.shape[0], n_shards + 1).astype(int).tolist()))


def expected_counts(
    counts: csr_array, image_weights: Array, word_weights: Array, context: FitContext
) -> tuple[Array, Array, float]:
    """Expected counts per image (D, K) and per word (V, K), and the sum of count x log(total weight)."""
    from objdisco_plugins.models.expectation_kernel import shard_pass
    from objdisco_plugins.numerics.lanes import WIDTH, padded, padded_zeros

    image_rows, word_rows = padded(image_weights), padded(word_weights)
    image_sums, topics = padded_zeros(*image_weights.shape), slice(word_weights.shape[1])

    def run(shard: tuple[int, int]) -> tuple[Array, float]:
        start, stop = shard
        span = slice(counts.indptr[start], counts.indptr[stop])
        word_sums, norms = padded_zeros(*word_weights.shape), np.empty(span.stop - span.start, np.float32)
        shard_pass(
            counts.indptr[start : stop + 1] - span.start,
            counts.indices[span],
            counts.data[span],
            image_rows[start:stop],
            word_rows,
            image_sums[start:stop],
            word_sums,
            norms,
            (0,) * (word_rows.shape[1] // WIDTH),
        )
        # NumPy's logarithm is vectorised, and numba's is not.
        return word_sums, float(np.multiply(np.log(norms, out=norms), counts.data[span], out=norms).sum())

    word_sums, log_likelihoods = zip(*context.map(run, shards_of(counts)), strict=True)
    word_counts = functools.reduce(operator.iadd, word_sums)[:, topics] * word_weights
    return image_sums[:, topics] * image_weights, word_counts, sum(log_likelihoods)


@kernel
def fold_in(words: Array, counts: Array, word_topic: Array, n_steps: int) -> Array:
    """(K,) maximum-likelihood P(topic | image) with (V, K) P(word | topic) held fixed."""
    n_topics = word_topic.shape[1]
    mixture = np.full(n_topics, 1 / n_topics, np.float32)
    expected, norms = np.empty(n_topics, np.float32), np.empty(len(words), np.float32)
    for _ in range(n_steps if len(words) else 0):
        image_pass(words, counts, mixture, word_topic, expected, None, norms)
        total, change = expected.sum(), 0.0
        for k in range(n_topics):
            share = max(expected[k] / total, FLOOR)
            change += abs(share - mixture[k])
            mixture[k] = share
        if change < 1e-5:
            break
    return mixture


def word_counts(words: Array) -> tuple[Array, Array]:
    """One image's distinct words (int32) and their counts (float32)."""
    distinct, counts = np.unique(words, return_counts=True)
    return distinct.astype(np.int32), counts.astype(np.float32)


def normalised(values: Array, axis: int) -> Array:
    """Float32 distributions along `axis`. All zeros give the uniform one."""
    floored = np.maximum(values, np.float32(FLOOR), dtype=np.float32)
    floored /= floored.sum(axis=axis, keepdims=True)
    return np.asarray(np.maximum(floored, np.float32(FLOOR), out=floored))
