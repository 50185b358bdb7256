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
from objdisco_plugins.models.expectation import FLOOR, normalised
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
            context.log("log_likelihood", history[-1], len(history) - 1)
        self.word_topic_ = word_topic

    def infer(self, document: Document) -> Topics:
        prior = self._foreground_prior(document.positions)
        mixture = _fold_in(document.words, prior, self.word_topic_, self.max_steps)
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

    def _posterior(self, document: Document, mixture: Array, prior: Array) -> Array:
        spatial = np.where(np.arange(self.n_topics) == 0, prior[:, None], 1 - prior[:, None])
        joint = self.word_topic_[document.words].astype(np.float64) * mixture * spatial + 1e-300
        return np.asarray(joint / joint.sum(axis=1, keepdims=True))


@kernel
def _assign(
    words: Array, prior: Array, mixture: Array, word_topic: Array, counts: Array, per_word: Array | None
) -> float:
    """Eq. 6 for one image. It adds to the expected counts, and returns the log objective if it trains."""
    n_topics = len(mixture)
    joint = np.empty(n_topics)
    objective = 0.0
    for i in range(len(words)):
        total = 0.0
        for k in range(n_topics):
            joint[k] = mixture[k] * word_topic[words[i], k] * (prior[i] if k == 0 else 1.0 - prior[i])
            total += joint[k]
        for k in range(n_topics):
            counts[k] += joint[k] / total
        if per_word is not None:
            objective += np.log(total)
            for k in range(n_topics):
                per_word[words[i], k] += joint[k] / total
    return objective


@kernel
def layout_pass(
    offsets: Array, words: Array, prior: Array, image_topic: Array, word_topic: Array, per_image: Array, per_word: Array
) -> float:
    """Adds the expected counts to `per_image` (D, K) and `per_word` (V, K), and returns eq. 5."""
    objective = 0.0
    for d in range(len(offsets) - 1):
        span = slice(offsets[d], offsets[d + 1])
        objective += _assign(words[span], prior[span], image_topic[d], word_topic, per_image[d], per_word)
    return objective


@kernel
def _fold_in(words: Array, prior: Array, word_topic: Array, n_steps: int) -> Array:
    n_topics = word_topic.shape[1]
    mixture = np.full(n_topics, 1 / n_topics)
    for _ in range(n_steps if len(words) else 0):
        counts = np.zeros(n_topics)
        _assign(words, prior, mixture, word_topic, counts, None)
        change = 0.0
        for k in range(n_topics):
            share = max(counts[k] / len(words), FLOOR)
            change += abs(share - mixture[k])
            mixture[k] = share
        if change < 1e-5:
            break
    return mixture
