"""LLA in which a whole image draws one layout: a kind of object in a box, or no object."""

import functools
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from objdisco import Array, Corpus, Document, FitContext, PositiveFloat, PositiveInt, TopicModel, Topics, fitted
from objdisco_plugins.layout.box_em import WORD_PRIOR, Estimate, expectation, improved
from objdisco_plugins.layout.box_layouts import GRID, N_SIZES, SPANS, GridWords, Posterior, part_cover, posterior
from objdisco_plugins.models.expectation import fold_in, normalised
from objdisco_plugins.models.plsa import run_em

_SEARCH_IMAGES = 150
_SEARCH_ROUNDS = ((2, 0.4), (3, 0.15), (6, 0.0))  # EM steps, then the share of the starts that go on
_REFIT_STEPS = 8
_IMAGES_PER_SCENE = 6  # with fewer, a scene can learn the object
_OUTSIDE = 0.02  # a word whose object share is below this lies outside every likely box
_CHANCE = 0.27  # of a clear object's log odds: clutter that resembles a part of it reaches about this


@dataclass
class LlaImage(TopicModel):
    """LLA with one layout per image: one of `n_topics - 1` kinds of object in a box, or no object.

    The last topic is the background, which each image mixes from `n_scenes` word distributions. Overlapping
    regions repeat their evidence, so each word's likelihood is raised to the power `word_weight`.

    The search for objects uses a richer model, in which a box has `search_parts` squared parts with their own
    words. It prefers a rigid object to a patch of texture. The final model takes only `n_steps` of EM, since
    in a longer run the scenes take the object's words back.
    """

    name = "lla_image"

    n_topics: Annotated[int, Meta(ge=2)] = 2
    n_scenes: PositiveInt = 16
    word_weight: PositiveFloat = 0.15
    n_steps: PositiveInt = 3
    max_images: PositiveInt = 1000
    n_starts: PositiveInt = 20
    search_parts: PositiveInt = 4

    objects_: Array = fitted()
    scenes_: Array = fitted()
    sizes_: Array = fitted()
    chance_odds_: float = fitted()

    def fit(self, corpus: Corpus, context: FitContext) -> None:
        search = GridWords.first(corpus, min(_SEARCH_IMAGES, self.max_images))
        n_scenes = max(1, min(self.n_scenes, len(search) // _IMAGES_PER_SCENE))
        estimate = self._search(corpus, search, n_scenes, context)

        # Parts let a box spread over its surroundings, so the final model has none.
        found, _ = expectation(estimate, search, self.word_weight)
        scenes, mixtures = _scenes(corpus, search, _outside(found), n_scenes, context)
        data = GridWords.first(corpus, self.max_images)
        mixtures = np.vstack([mixtures, normalised(np.ones((len(data) - len(search), n_scenes)), axis=1)])
        objects = normalised(found.word_counts.sum(axis=2, keepdims=True) + WORD_PRIOR, axis=1)
        estimate = replace(estimate, objects=objects, scenes=scenes, mixtures=mixtures, history=())
        estimate = improved(estimate, data, self.word_weight, self.n_steps)

        self.objects_, self.scenes_, self.sizes_ = estimate.objects, estimate.scenes, estimate.sizes
        odds = np.array([self._explain(corpus[index])[0] for index in range(len(search)) if len(corpus[index])])
        self.chance_odds_ = max(1.0, _CHANCE * float(np.quantile(np.append(odds[odds > 0], 0), 0.75)))
        for step, value in enumerate(estimate.history):
            context.log("lla_image_objective", value, step)

    def infer(self, document: Document) -> Topics:
        if not len(document):
            return Topics(np.zeros((0, self.n_topics)), np.eye(self.n_topics)[-1], 0.0)
        odds, shares = self._explain(document)
        excess = odds / self.chance_odds_ - 1
        # A logistic curve would round most scores to 0 or 1, and lose their order.
        score = 0.5 + 0.5 * excess / (0.5 + abs(excess))
        return Topics(np.column_stack([shares, 1 - shares.sum(axis=1)]).clip(min=0), score=score)

    def object_topics(self, corpus: Corpus) -> Array:
        return np.asarray(np.arange(self.n_topics) < self.n_topics - 1)

    def word_distributions(self) -> Array | None:
        return np.vstack([self.objects_[..., 0], self.scenes_.T])

    def _explain(self, document: Document) -> tuple[float, Array]:
        """The log odds of object layouts against the empty one, and each word's (n, K - 1) object shares."""
        data = GridWords.of(np.array([0, len(document)]), document.words, document.positions)

        def background(counts: Array) -> Array:
            return np.asarray(self.scenes_ @ fold_in(document.words, counts, self.scenes_, 20))[document.words]

        # The scenes are fitted twice, to all words and to those that no object claims, so that the odds are fair.
        alone = background(np.ones(len(document), np.float32))
        found = posterior(data, self.objects_, alone, self.sizes_, self.word_weight)
        beside = background((1 - found.shares.sum(axis=1)).clip(min=1e-6))
        found = posterior(data, self.objects_, beside, self.sizes_, self.word_weight)
        odds = np.logaddexp.reduce(found.log_odds[0]) + self.word_weight * np.log(beside / alone).sum(dtype=float)
        return float(odds), found.shares

    def _search(self, corpus: Corpus, data: GridWords, n_scenes: int, context: FitContext) -> Estimate:
        """Add the objects one by one, then take their words out of the scenes, which were fitted before them."""
        scenes, mixtures = _scenes(corpus, data, np.ones(len(data.words)), n_scenes, context)
        objects = np.zeros((0, corpus.n_words, self.search_parts**2), np.float32)
        estimate = Estimate(objects, scenes, mixtures, np.zeros((0, N_SIZES, N_SIZES)))
        for _ in range(self.n_topics - 1):
            estimate = self._with_another_object(estimate, data, context)
        found, _ = expectation(estimate, data, self.word_weight)
        scenes, mixtures = _scenes(corpus, data, _outside(found), n_scenes, context)
        return improved(replace(estimate, scenes=scenes, mixtures=mixtures), data, self.word_weight, _REFIT_STEPS)

    def _with_another_object(self, estimate: Estimate, data: GridWords, context: FitContext) -> Estimate:
        """Try many first guesses, and keep the one that this model's own objective prefers."""
        share = 0.5 / (len(estimate.objects) + 1)
        sizes = np.concatenate([estimate.sizes * (1 - share), np.full((1, N_SIZES, N_SIZES), share / N_SIZES**2)])
        guesses = [self._guess(data, len(estimate.scenes), context.rng) for _ in range(self.n_starts)]
        starts = [
            Estimate(np.vstack([estimate.objects, [g]]), estimate.scenes, estimate.mixtures, sizes) for g in guesses
        ]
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
        down, across = part_cover(self.search_parts)[rng.choice(moderate, 2)].reshape(2, GRID, self.search_parts)
        rows, columns = np.divmod(data.cells[span], GRID)
        local = np.zeros((n_words, self.search_parts**2))
        np.add.at(local, data.words[span], (down[rows, :, None] * across[columns, None]).reshape(len(rows), -1))
        overall = normalised(np.bincount(data.words, minlength=n_words) + WORD_PRIOR, axis=0)
        return normalised(0.5 * normalised(local, axis=0) + 0.5 * overall[:, None], axis=0)


def _outside(found: Posterior) -> Array:
    """Weights that leave the objects' words out of the scenes."""
    return np.asarray((found.shares.sum(axis=1) < _OUTSIDE) + 1e-3)


def _scenes(corpus: Corpus, data: GridWords, weights: Array, n_scenes: int, context: FitContext) -> tuple[Array, Array]:
    """P(w | scene) and each image's mixture, by PLSA on the weighted words."""
    n = len(data.words)
    counts = Corpus(data.words, corpus.positions[:n], corpus.sizes[:n], data.offsets, corpus.n_words).counts(weights)
    fit = run_em(counts, n_scenes, 30, 0.0, context)
    return normalised(fit.word_topic * (counts.sum(axis=1) @ fit.image_topic) + WORD_PRIOR, axis=0), fit.image_topic
