"""LLA in which a whole image draws one layout: a kind of object in a box, or no object."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from objdisco import Array, Corpus, Document, FitContext, PositiveFloat, PositiveInt, TopicModel, Topics, fitted, kernel
from objdisco_plugins.models.box_layouts import GRID, N_SIZES, SPANS, GridWords, part_cover, posterior
from objdisco_plugins.models.expectation import fold_in, image_pass, normalised
from objdisco_plugins.models.plsa import run_em

_WORD_PRIOR = 0.5  # pseudo-counts, so that a word which training never saw is not decisive
_SIZE_PRIOR = 0.05  # pseudo-images for each size of box
_SEARCH_IMAGES = 150
_SEARCH_ROUNDS = ((2, 0.4), (3, 0.15), (6, 0.0))  # EM steps, then the share of the starts that go on
_SCORE_SCALE = 10.0


@dataclass(frozen=True)
class Estimate:
    """P(w | kind, part) as (K, V, parts), P(w | scene) as (V, B), each image's scenes (D, B), and
    P(kind, height, width). `history` has the objective per word before each step.
    """

    objects: Array
    scenes: Array
    mixtures: Array
    sizes: Array
    history: tuple[float, ...] = ()


def improved(estimate: Estimate, data: GridWords, weight: float, n_steps: int, tolerance: float = 0.0) -> Estimate:
    """EM steps. The objective is the tempered log-likelihood, plus the log priors that the pseudo-counts imply."""
    for _ in range(n_steps):
        old = estimate
        background = _background(data.offsets, data.words, old.mixtures, old.scenes)
        found = posterior(data, old.objects, background, old.sizes, weight)
        unclaimed = (1 - found.shares.sum(axis=1)).clip(min=0)
        per_image, per_word = _scene_counts(data.offsets, data.words, unclaimed, old.mixtures, old.scenes)

        n_pseudo = _SIZE_PRIOR * old.sizes.size  # the empty layout gets as many as all the others
        objective = (
            np.logaddexp.reduce(found.log_odds, axis=1, initial=0).sum()
            + weight * np.log(background).sum(dtype=float)
            + weight * _WORD_PRIOR * (np.log(old.objects).sum(dtype=float) + np.log(old.scenes).sum(dtype=float))
            + (len(data) + n_pseudo) * np.log(1 - old.sizes.sum())
            + _SIZE_PRIOR * np.log(old.sizes).sum()
        )
        estimate = Estimate(
            normalised(found.word_counts + _WORD_PRIOR, axis=1),
            normalised(per_word + _WORD_PRIOR, axis=0),
            normalised(per_image, axis=1),
            (found.size_counts + _SIZE_PRIOR) / (len(data) + 2 * n_pseudo),
            (*old.history, objective / weight / max(1, len(data.words))),
        )
        if old.history and abs(estimate.history[-1] - old.history[-1]) < tolerance:
            break
    return estimate


@dataclass
class LlaImage(TopicModel):
    """LLA with one layout per image: one of `n_topics - 1` kinds of object in a box, or no object.

    A box is split into `n_parts` by `n_parts` parts, each with its own words. The last topic is the background,
    which each image mixes from `n_scenes` word distributions. Overlapping regions repeat their evidence, so each
    word's likelihood is raised to the power `word_weight`.
    """

    name = "lla_image"

    n_topics: Annotated[int, Meta(ge=2)] = 2
    n_parts: PositiveInt = 4
    n_scenes: PositiveInt = 3
    word_weight: PositiveFloat = 0.25
    n_starts: PositiveInt = 24
    max_steps: PositiveInt = 30
    max_images: PositiveInt = 2000

    objects_: Array = fitted()
    scenes_: Array = fitted()
    sizes_: Array = fitted()

    def fit(self, corpus: Corpus, context: FitContext) -> None:
        search = GridWords.first(corpus, min(_SEARCH_IMAGES, self.max_images))
        estimate = self._without_objects(corpus, search, context)
        for _ in range(self.n_topics - 1):
            estimate = self._with_another_object(estimate, search, context)

        data = GridWords.first(corpus, self.max_images)
        added = np.full((len(data) - len(search), self.n_scenes), 1 / self.n_scenes, np.float32)
        estimate = replace(estimate, mixtures=np.vstack([estimate.mixtures, added]), history=())
        estimate = improved(estimate, data, self.word_weight, self.max_steps, tolerance=1e-4)
        self.objects_, self.scenes_, self.sizes_ = estimate.objects, estimate.scenes, estimate.sizes
        for step, value in enumerate(estimate.history):
            context.log("log_likelihood", value, step)

    def infer(self, document: Document) -> Topics:
        if not len(document):
            return Topics(np.zeros((0, self.n_topics)), np.eye(self.n_topics)[-1], 0.0)
        data = GridWords.of(np.array([0, len(document)]), document.words, document.positions)

        def background(counts: Array) -> Array:
            return np.asarray(self.scenes_ @ fold_in(document.words, counts, self.scenes_, 20))[document.words]

        # The scenes are fitted twice, to all words and to those that no object claims, so that the odds are fair.
        alone = background(np.ones(len(document), np.float32))
        found = posterior(data, self.objects_, alone, self.sizes_, self.word_weight)
        beside = background((1 - found.shares.sum(axis=1)).clip(min=1e-6))
        found = posterior(data, self.objects_, beside, self.sizes_, self.word_weight)
        odds = np.logaddexp.reduce(found.log_odds[0]) + self.word_weight * np.log(beside / alone).sum(dtype=float)
        # A logistic curve would round most scores to 0 or 1, and lose their order.
        score = 0.5 + 0.5 * odds / (_SCORE_SCALE + abs(odds))
        return Topics(np.column_stack([found.shares, 1 - found.shares.sum(axis=1)]).clip(min=0), score=float(score))

    def object_topics(self, corpus: Corpus) -> Array:
        return np.asarray(np.arange(self.n_topics) < self.n_topics - 1)

    def word_distributions(self) -> Array | None:
        return np.vstack([self.objects_.mean(axis=2), self.scenes_.T])

    def _without_objects(self, corpus: Corpus, data: GridWords, context: FitContext) -> Estimate:
        n = len(data.words)
        counts = Corpus(data.words, corpus.positions[:n], corpus.sizes[:n], data.offsets, corpus.n_words).counts()
        start = run_em(counts, self.n_scenes, 30, 0.0, context)
        scenes = normalised(start.word_topic * (counts.sum(axis=1) @ start.image_topic) + _WORD_PRIOR, axis=0)
        objects = np.zeros((0, corpus.n_words, self.n_parts**2), np.float32)
        return Estimate(objects, scenes, start.image_topic, np.zeros((0, N_SIZES, N_SIZES)))

    def _with_another_object(self, estimate: Estimate, data: GridWords, context: FitContext) -> Estimate:
        """Try many first guesses, and keep the one that this model's own objective prefers."""
        share = 0.5 / (len(estimate.objects) + 1)
        sizes = np.concatenate([estimate.sizes * (1 - share), np.full((1, N_SIZES, N_SIZES), share / N_SIZES**2)])
        guesses = [self._guess(data, len(estimate.scenes), context.rng) for _ in range(self.n_starts)]
        starts = [Estimate(np.vstack([estimate.objects, [g]]), estimate.scenes, estimate.mixtures, sizes) for g in guesses]
        for n_steps, kept in _SEARCH_ROUNDS:
            step = functools.partial(improved, data=data, weight=self.word_weight, n_steps=n_steps)
            starts = sorted(context.map(step, starts), key=lambda start: -start.history[-1])
            starts = starts[: max(1, round(kept * self.n_starts))]
        return starts[0]

    def _guess(self, data: GridWords, n_words: int, rng: np.random.Generator) -> Array:
        """(V, parts): the words of a random box in a random image, smoothed with those of the whole collection."""
        image = np.searchsorted(data.offsets, rng.integers(len(data.words)), side="right") - 1
        span = slice(data.offsets[image], data.offsets[image + 1])
        moderate = np.flatnonzero((SPANS[:, 1] >= GRID // 4) & (SPANS[:, 1] <= GRID * 3 // 4))
        down, across = part_cover(self.n_parts)[rng.choice(moderate, 2)].reshape(2, GRID, self.n_parts)
        rows, columns = np.divmod(data.cells[span], GRID)
        local = np.zeros((n_words, self.n_parts**2))
        np.add.at(local, data.words[span], (down[rows, :, None] * across[columns, None]).reshape(len(rows), -1))
        overall = normalised(np.bincount(data.words, minlength=n_words) + _WORD_PRIOR, axis=0)
        return normalised(0.5 * normalised(local, axis=0) + 0.5 * overall[:, None], axis=0)


@kernel
def _background(offsets: Array, words: Array, mixtures: Array, scenes: Array) -> Array:
    """(n,) each word's probability under its image's mixture of scenes."""
    background = np.zeros(len(words), np.float32)
    for d in range(len(offsets) - 1):
        for i in range(offsets[d], offsets[d + 1]):
            for b in range(scenes.shape[1]):
                background[i] += mixtures[d, b] * scenes[words[i], b]
    return background


@kernel
def _scene_counts(offsets: Array, words: Array, counts: Array, mixtures: Array, scenes: Array) -> tuple[Array, Array]:
    """PLSA's expected counts, per image and per word, for the part of each word that no object claims."""
    per_image, word_sums, norms = np.empty_like(mixtures), np.zeros_like(scenes), np.empty_like(counts)
    for d in range(len(offsets) - 1):
        span = slice(offsets[d], offsets[d + 1])
        image_pass(words[span], counts[span], mixtures[d], scenes, per_image[d], word_sums, norms[span])
    return per_image, word_sums * scenes
