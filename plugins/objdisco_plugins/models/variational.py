"""What LDA and CTM share: everything but the prior on an image's topic proportions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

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
from objdisco_plugins.models.expectation import image_pass, normalised, word_counts
from objdisco_plugins.models.incremental_em import IncrementalEm, smoothed_topics

_RESTART_BUDGET, _MAX_STARTS = 4_000_000, 8  # counts times topics: a small corpus gets several starts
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
    max_passes: PositiveInt = 100
    tolerance: NonNegativeFloat = 2e-4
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
            self._fit_hidden(corpus, context)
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

        self.word_topic_, self.frequencies_ = smoothed_topics(table(corpus.words, corpus.n_words), self.smoothing)
        topic_counts = table(np.repeat(np.arange(len(corpus)), np.diff(corpus.offsets)), len(corpus))
        self._start_prior(n_topics)
        self._improve_prior(topic_counts[topic_counts.any(axis=1)][:_MAX_PRIOR_IMAGES], 100)

    def _fit_hidden(self, corpus: Corpus, context: FitContext) -> None:
        counts = corpus.counts()
        counts = counts[np.diff(counts.indptr) > 0]

        def warmed_up() -> IncrementalEm:
            # Variational weights switch an image's small topics off for good, so they wait for settled topics.
            start = IncrementalEm(counts, self.n_topics, self.smoothing, context)
            list(start.run(lambda found: normalised(found + 0.1, axis=1), self.max_passes, self.tolerance))
            return start

        n_starts = int(np.clip(_RESTART_BUDGET // (counts.nnz * self.n_topics), 1, _MAX_STARTS))
        best = max((warmed_up() for _ in range(n_starts)), key=lambda start: start.history[-1])
        self._start_prior(self.n_topics)
        self._improve_prior(best.topic_counts[:_MAX_PRIOR_IMAGES], 10)
        for _ in best.run(self._weights, self.max_passes - len(best.history), self.tolerance):
            self._improve_prior(best.topic_counts[:_MAX_PRIOR_IMAGES], 2)
        self.word_topic_, self.frequencies_ = best.topics()
        for step, log_likelihood in enumerate(best.history):
            context.log("log_likelihood", log_likelihood, step)
