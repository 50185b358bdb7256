"""Incremental EM for hidden topics: they are updated after each batch, from every batch's latest counts."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from objdisco import Array, FitContext
from objdisco_plugins.models.expectation import expected_counts, normalised
from objdisco_plugins.models.spectral_start import spectral_topics

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_N_BATCHES = 4


def smoothed_topics(counts: Array, smoothing: float) -> tuple[Array, Array]:
    """P(word | topic) (n_words, K), and the topics' shares (K,), from (n_words, K) counts.

    `smoothing` is the mean pseudo-count. Rare topics get less, so that unseen words do not favour them.
    """
    totals = counts.sum(axis=0, dtype=np.float64) + 1e-3
    shares = totals / totals.sum()
    return normalised(counts + (smoothing * len(totals) * shares).astype(np.float32), axis=0), shares


class IncrementalEm:
    """One run from a randomised start, on (images, n_words) counts with no empty image.

    `topic_counts` is (images, K), and `history` has each pass's log-likelihood per word.
    """

    def __init__(self, counts: csr_array, n_topics: int, smoothing: float, context: FitContext) -> None:
        self._smoothing, self._context, self._total = smoothing, context, float(counts.sum())
        bounds = np.linspace(0, counts.shape[0], min(_N_BATCHES, counts.shape[0]) + 1).astype(int)
        self._batches = [(slice(start, end), counts[start:end]) for start, end in itertools.pairwise(bounds)]
        seeds = spectral_topics(counts, n_topics, context.rng) * (0.1 * self._total / n_topics / len(self._batches))
        self._batch_counts = np.stack([seeds] * len(self._batches))
        self.topic_counts = np.ones((counts.shape[0], n_topics), np.float32)
        self.history: list[float] = []

    def topics(self) -> tuple[Array, Array]:
        return smoothed_topics(self._batch_counts.sum(axis=0), self._smoothing)

    def run(self, weigh: Callable[[Array], Array], max_passes: int, tolerance: float) -> Iterator[None]:
        """Yield after each pass until the gain is small. `weigh` turns topic counts into images' topic weights."""
        previous = -np.inf
        for _ in range(max_passes):
            log_likelihood = 0.0
            for index, (span, batch) in enumerate(self._batches):
                word_topic = self.topics()[0]
                for _ in range(2):
                    self.topic_counts[span], self._batch_counts[index], gained = expected_counts(
                        batch, weigh(self.topic_counts[span]), word_topic, self._context
                    )
                log_likelihood += gained / self._total
            self.history.append(log_likelihood)
            yield
            if log_likelihood - previous < tolerance:
                return
            previous = log_likelihood
