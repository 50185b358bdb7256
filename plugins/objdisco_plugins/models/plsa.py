"""Probabilistic latent semantic analysis (Hofmann 2001), with the equation numbers of Liu, Chen and Chen."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from objdisco import (
    Array,
    Corpus,
    Document,
    FitContext,
    NonNegativeFloat,
    PositiveInt,
    TopicModel,
    Topics,
    fitted,
)
from objdisco_plugins.models.expectation import expected_counts, fold_in, normalised, word_counts
from objdisco_plugins.models.spectral_start import spectral_topics

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MIN_STEPS = 20  # EM starts on a plateau, which looks like convergence


@dataclass
class PlsaFit:
    """P(w|z) as (V, K), P(z|d) as (D, K), and the log-likelihood per word before each step."""

    word_topic: Array
    image_topic: Array
    history: list[float] = field(default_factory=list)


def has_converged(history: list[float], tolerance: float) -> bool:
    return len(history) > _MIN_STEPS and abs(history[-1] - history[-2]) < tolerance


def run_em(
    counts: csr_array, n_topics: int, max_steps: int, tolerance: float, context: FitContext, spectral: bool = False
) -> PlsaFit:
    """EM from one start, which is random unless it is `spectral`."""
    n_images, n_words = counts.shape
    fit = PlsaFit(
        normalised(context.rng.random((n_words, n_topics)), axis=0),
        normalised(context.rng.random((n_images, n_topics)), axis=1),
    )
    if spectral:
        fit = PlsaFit(spectral_topics(counts, n_topics, context.rng), np.full_like(fit.image_topic, 1 / n_topics))
    total = float(counts.data.sum(dtype=float))
    while len(fit.history) < max_steps and not has_converged(fit.history, tolerance):
        per_image, per_word, log_likelihood = expected_counts(counts, fit.image_topic, fit.word_topic, context)
        fit.word_topic = normalised(per_word, axis=0)  # eq. 2b
        fit.image_topic = normalised(per_image, axis=1)  # eq. 2c
        fit.history.append(log_likelihood / total)
    return fit


@dataclass
class Plsa(TopicModel):
    """PLSA: an image is a mixture of topics, and positions play no part.

    EM stops when the log-likelihood per word gains less than `tolerance`. The likeliest start is kept;
    all but the first are random.
    """

    name = "plsa"

    n_topics: PositiveInt = 2
    n_starts: PositiveInt = 5
    first_start: Literal["spectral", "random"] = "spectral"
    max_steps: PositiveInt = 100
    tolerance: NonNegativeFloat = 1e-6

    word_topic_: Array = fitted()

    def fit(self, corpus: Corpus, context: FitContext) -> None:
        best = self._best_start(corpus, context)
        self.word_topic_ = best.word_topic
        for step, value in enumerate(best.history):
            context.log("log_likelihood", value, step)

    def infer(self, document: Document) -> Topics:
        mixture = fold_in(*word_counts(document.words), self.word_topic_, self.max_steps)
        regions = normalised(self.word_topic_[document.words] * mixture, axis=1)  # eq. 2a
        return Topics(regions, mixture, None if len(document) else 0.0)

    def word_distributions(self) -> Array | None:
        return self.word_topic_.T

    def _best_start(self, corpus: Corpus, context: FitContext) -> PlsaFit:
        counts = corpus.counts()
        kinds = [self.first_start == "spectral"] + [False] * (self.n_starts - 1)
        starts = (run_em(counts, self.n_topics, self.max_steps, self.tolerance, context, kind) for kind in kinds)
        return max(starts, key=lambda fit: fit.history[-1])
