"""What LDA and CTM share: everything but the prior on an image's topic proportions."""

import itertools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from objdisco import (
    Array,
    Corpus,
    Document,
    FitContext,
    Fraction,
    NonNegativeFloat,
    ObjdiscoError,
    PositiveFloat,
    PositiveInt,
    TopicModel,
    Topics,
    fitted,
)
from objdisco_plugins.models.expectation import expected_counts, image_pass, normalised, word_counts
from objdisco_plugins.quantizers.clustering import kmeans

_N_BATCHES = 4
_MAX_SEED_VALUES = 3_000_000
_MAX_PRIOR_IMAGES = 5000
_MAX_INFERENCE_STEPS = 50


@dataclass
class VariationalModel(TopicModel, ABC):
    """A mixed-membership model, fitted by variational EM. When supervised, the labels decide the topics.

    `smoothing` is a pseudo-count for each word in each topic. Training stops when a pass gains less than
    `tolerance` in log-likelihood per word. A region's prior is `context` parts its image's topic proportions,
    and the rest the collection's: 1 is the plain model, and 0 judges each word alone.
    """

    can_be_supervised = True

    n_topics: PositiveInt = 20
    smoothing: PositiveFloat = 0.05
    max_passes: PositiveInt = 50
    tolerance: NonNegativeFloat = 5e-4
    context: Fraction = 1.0

    word_topic_: Array = fitted()  # (n_words, K) float32 P(word | topic)
    frequencies_: Array = fitted()  # (K,) the topics' shares of the training words

    @abstractmethod
    def _start_prior(self, n_topics: int) -> None:
        """Set the prior to a neutral one."""

    @abstractmethod
    def _improve_prior(self, topic_counts: Array, n_steps: int) -> None:
        """Move the prior towards the best fit to the (images, K) topic counts."""

    @abstractmethod
    def _log_proportions(self, topic_counts: Array) -> Array:
        """(images, K) E[log theta] given the topic counts, up to a constant for each image."""

    def fit(self, corpus: Corpus, context: FitContext) -> None:
        if corpus.labels is None:
            counts = corpus.counts()
            self._fit_hidden(counts[np.diff(counts.indptr) > 0], context)
        else:
            assert context.topic_set is not None
            self._fit_observed(corpus, corpus.labels, len(context.topic_set))

    def infer(self, document: Document) -> Topics:
        if not len(document):
            return Topics(np.zeros((0, len(self.frequencies_)), np.float32), np.zeros_like(self.frequencies_))
        prior = self.frequencies_
        if self.context:
            prior = self.context * self._fold_in(document.words) + (1 - self.context) * prior
        joint = self.word_topic_[document.words] * prior
        return Topics(joint / joint.sum(axis=1, keepdims=True))

    def word_distributions(self) -> Array:
        return self.word_topic_.T

    def _fold_in(self, words: Array) -> Array:
        """(K,) one image's topic weights, with the topics held fixed."""
        distinct, counts = word_counts(words)
        weights, norms = self.frequencies_.astype(np.float32), np.empty_like(counts)
        topic_counts, previous = np.zeros((2, len(weights)), np.float32)
        for _ in range(_MAX_INFERENCE_STEPS):
            image_pass(distinct, counts, weights, self.word_topic_, topic_counts, None, norms)
            weights = self._weights(topic_counts[None])[0]
            if np.abs(topic_counts - previous).sum() < 1e-3 * topic_counts.sum():
                break
            previous[:] = topic_counts
        return weights

    def _weights(self, topic_counts: Array) -> Array:
        """(images, K) float32 exp E[log theta], with rows that sum to 1."""
        logs = self._log_proportions(topic_counts)
        return normalised(np.exp(logs - logs.max(axis=1, keepdims=True)), axis=1)

    def _set_topics(self, counts: Array) -> None:
        """From (n_words, K) counts. Rare topics get less smoothing, so that unseen words do not favour them."""
        totals = counts.sum(axis=0, dtype=np.float64) + 1e-3
        self.frequencies_ = totals / totals.sum()
        smoothed = counts + (self.smoothing * len(totals) * self.frequencies_).astype(np.float32)
        self.word_topic_ = normalised(smoothed, axis=0)

    def _fit_observed(self, corpus: Corpus, labels: Array, n_topics: int) -> None:
        known = labels >= 0
        if not known.any():
            raise ObjdiscoError(
                "No training region got a label. Check that the training images have boxes or masks, "
                "or lower labeller.good_overlap."
            )

        def table(rows: Array, n_rows: int) -> Array:
            cells = rows[known].astype(np.int64) * n_topics + labels[known]
            return np.bincount(cells, minlength=n_rows * n_topics).reshape(n_rows, n_topics)

        self._set_topics(table(corpus.words, corpus.n_words))
        topic_counts = table(np.repeat(np.arange(len(corpus)), np.diff(corpus.offsets)), len(corpus))
        self._start_prior(n_topics)
        self._improve_prior(topic_counts[topic_counts.any(axis=1)][:_MAX_PRIOR_IMAGES], 100)

    def _fit_hidden(self, counts: Any, context: FitContext) -> None:
        """Incremental EM: the topics are updated after each batch, from every batch's latest counts."""
        n_images, n_words = counts.shape[0], float(counts.sum())
        bounds = np.linspace(0, n_images, min(_N_BATCHES, n_images) + 1).astype(int)
        spans = [slice(start, end) for start, end in itertools.pairwise(bounds)]
        batches = [counts[span] for span in spans]
        seeds = _seed_topics(counts, self.n_topics, context)
        batch_counts = [seeds * (0.1 * n_words / self.n_topics / len(spans))] * len(spans)
        self._set_topics(sum(batch_counts))
        self._start_prior(self.n_topics)
        topic_counts = np.outer(counts.sum(axis=1), self.frequencies_).astype(np.float32)

        previous = -np.inf
        for step in range(self.max_passes):
            log_likelihood = 0.0
            for index, (span, batch) in enumerate(zip(spans, batches, strict=True)):
                refined = expected_counts(batch, self._weights(topic_counts[span]), self.word_topic_, context)[0]
                topic_counts[span], batch_counts[index], gained = expected_counts(
                    batch, self._weights(refined), self.word_topic_, context
                )
                log_likelihood += gained / n_words
                self._set_topics(sum(batch_counts))
            context.log("log_likelihood", log_likelihood, step)
            if abs(log_likelihood - previous) < self.tolerance:
                break
            previous = log_likelihood
            if step % 3 == 2:
                self._improve_prior(topic_counts[:_MAX_PRIOR_IMAGES], 2)
        self._improve_prior(topic_counts[:_MAX_PRIOR_IMAGES], 10)


def _seed_topics(counts: Any, n_topics: int, context: FitContext) -> Array:
    """(n_words, K) float32 starting topics: clusters of images, under the Hellinger distance, with noise."""
    n_images, n_words = counts.shape
    rows = context.rng.permutation(n_images)[: max(n_topics, _MAX_SEED_VALUES // n_words)]
    sample = counts[rows].toarray()
    centres = kmeans(np.sqrt(sample / sample.sum(axis=1, keepdims=True)), n_topics, context)
    seeds = np.resize(centres**2, (n_topics, n_words)).T + 0.3 / n_words
    seeds *= context.rng.uniform(0.7, 1.3, seeds.shape)
    return normalised(np.ascontiguousarray(seeds), axis=0)
