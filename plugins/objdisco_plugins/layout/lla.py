"""Latent layout analysis (Liu, Chen and Chen), with the paper's equation numbers."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from objdisco import (
    Array,
    Corpus,
    Document,
    FitContext,
    PositiveFloat,
    Topics,
    fitted,
    kernel,
    topic_spread,
    weighted_moments,
)
from objdisco_plugins.models.expectation import fold_in, normalised
from objdisco_plugins.models.plsa import Plsa, has_converged
from objdisco_plugins.numerics.clustering import kmeans

EMPTY_LAYOUT = 0.5
"""P(foreground | empty layout, x): the same everywhere, so that eq. 16 is PLSA's rule."""
_MAX_LAYOUT_IMAGES = 2000


@dataclass
class Lla(Plsa):
    """The paper's LLA: PLSA in which the first topic, the foreground, is likelier near a few learned places.

    `n_layouts` is the paper's S, and counts the empty layout. All other topics are background.
    The layouts' sigma is `spread` times the paper's, which PLSA's stray foreground words widen.
    """

    name = "lla"

    n_topics: Annotated[int, Meta(ge=2)] = 2
    n_layouts: Annotated[int, Meta(ge=2)] = 4
    spread: PositiveFloat = 0.7

    centres_: Array = fitted()
    sigma_: Array = fitted()

    def fit(self, corpus: Corpus, context: FitContext) -> None:
        start = self._best_start(corpus, context)
        images = [
            (corpus[index], normalised(start.word_topic[corpus[index].words] * start.image_topic[index], axis=1))
            for index in range(min(len(corpus), _MAX_LAYOUT_IMAGES))
        ]
        order = np.argsort(topic_spread(images), kind="stable")  # the most compact topic is the foreground
        self._place_layouts([(document, topics[:, order[:1]]) for document, topics in images], context)

        prior = np.concatenate([self._foreground_prior(document.positions) for document in corpus])
        word_topic, image_topic = (np.ascontiguousarray(p[:, order]) for p in (start.word_topic, start.image_topic))
        history: list[float] = []
        while len(history) < self.max_steps and not has_converged(history, self.tolerance):
            per_image, per_word = np.zeros(image_topic.shape), np.zeros(word_topic.shape)
            total = layout_pass(corpus.offsets, corpus.words, prior, image_topic, word_topic, per_image, per_word)
            word_topic, image_topic = normalised(per_word, axis=0), normalised(per_image, axis=1)  # eq. 7, 8
            history.append(total / len(corpus.words))
            # Eq. 5 is not normalised, so it does not compare with another model's likelihood.
            context.log("lla_objective", history[-1], len(history) - 1)
        self.word_topic_ = word_topic

    def infer(self, document: Document) -> Topics:
        prior = self._foreground_prior(document.positions)
        # A word's weight depends on its place, so each region is folded in as a word of its own.
        weights, n = self._word_weights(document, prior).astype(np.float32), len(document)
        mixture = fold_in(np.arange(n, dtype=np.int32), np.ones(n, np.float32), weights, self.max_steps)
        regions = self._posterior(document, mixture, prior)  # eq. 6, summed over the layouts
        # Eq. 12 and 13: the image's posterior mass on the foreground under a layout that is not the empty one.
        placed = 1 - EMPTY_LAYOUT / self.n_layouts / prior
        return Topics(regions, mixture, float(regions[:, 0] @ placed) / max(1, len(document)))

    def decide_words(self, document: Document, mixture: Array, has_object: bool) -> Array:
        """(n,) each word's topic: by eq. 15 in an image judged to hold an object, and otherwise by eq. 16."""
        prior = self._layouts(document.positions).mean(axis=1) if has_object else np.full(len(document), EMPTY_LAYOUT)
        return np.asarray(self._posterior(document, mixture, prior).argmax(axis=1))

    def object_topics(self, corpus: Corpus) -> Array:
        return np.asarray(np.arange(self.n_topics) == 0)

    def word_distributions(self) -> Array | None:
        return None  # they explain the words only together with a factor that is not normalised

    def _place_layouts(self, images: list[tuple[Document, Array]], context: FitContext) -> None:
        """Section 5: cluster the images' weighted mean positions, and average their weighted variances."""
        moments = [weighted_moments(document.positions, weights) for document, weights in images if len(document)]
        means, variances = (np.concatenate(part) for part in zip(*moments, strict=True))
        centres = kmeans(means, self.n_layouts - 1, context, n_steps=50)
        self.centres_ = np.resize(centres, (self.n_layouts - 1, 2))
        self.sigma_ = (self.spread * np.sqrt(variances.mean(axis=0))).clip(min=0.01)

    def _layouts(self, positions: Array) -> Array:
        """Eq. 4: (n, S - 1) P(foreground | layout, x)."""
        return np.asarray(np.exp(-0.5 * (((positions[:, None] - self.centres_) / self.sigma_) ** 2).sum(axis=2)))

    def _foreground_prior(self, positions: Array) -> Array:
        """Eq. 11 summed over the layouts. Normalising it over them first would cancel the position."""
        return np.asarray((self._layouts(positions).sum(axis=1) + EMPTY_LAYOUT) / self.n_layouts, dtype=np.float32)

    def _word_weights(self, document: Document, prior: Array) -> Array:
        """(n, K): P(word | topic), times the topic's probability at the word's place."""
        spatial = np.where(np.arange(self.n_topics) == 0, prior[:, None], 1 - prior[:, None])
        return np.asarray(self.word_topic_[document.words].astype(np.float64) * spatial)

    def _posterior(self, document: Document, mixture: Array, prior: Array) -> Array:
        joint = self._word_weights(document, prior) * mixture + 1e-300
        return np.asarray(joint / joint.sum(axis=1, keepdims=True))


@kernel
def layout_pass(
    offsets: Array, words: Array, prior: Array, image_topic: Array, word_topic: Array, per_image: Array, per_word: Array
) -> float:
    """Adds eq. 6's expected counts to `per_image` (D, K) and `per_word` (V, K), and returns eq. 5."""
    n_topics = word_topic.shape[1]
    joint = np.empty(n_topics)
    objective = 0.0
    for d in range(len(offsets) - 1):
        for i in range(offsets[d], offsets[d + 1]):
            total = 0.0
            for k in range(n_topics):
                joint[k] = image_topic[d, k] * word_topic[words[i], k] * (prior[i] if k == 0 else 1.0 - prior[i])
                total += joint[k]
            objective += np.log(total)
            for k in range(n_topics):
                per_image[d, k] += joint[k] / total
                per_word[words[i], k] += joint[k] / total
    return objective
