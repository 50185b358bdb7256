"""EM for `lla_image`: objects in boxes, in front of a background that each image mixes from a few scenes."""

from dataclasses import dataclass, replace

import numpy as np

from objdisco import Array, kernel
from objdisco_plugins.layout.box_layouts import GridWords, Posterior, posterior
from objdisco_plugins.models.expectation import image_pass, normalised

WORD_PRIOR = 0.1  # pseudo-counts, so that a word which training never saw is not decisive
_SIZE_PRIOR = 0.05  # pseudo-images for each size of box; the empty layout gets as many as all of those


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


def expectation(estimate: Estimate, data: GridWords, weight: float) -> tuple[Posterior, Array]:
    """The posterior over layouts, and each word's probability under its image's background."""
    background = _background(data.offsets, data.words, estimate.mixtures, estimate.scenes)
    return posterior(data, estimate.objects, background, estimate.sizes, weight), background


def improved(old: Estimate, data: GridWords, weight: float, n_steps: int) -> Estimate:
    """EM steps. The objective is the tempered log-likelihood, plus the log priors that the pseudo-counts imply."""
    for _ in range(n_steps):
        found, background = expectation(old, data, weight)
        unclaimed = (1 - found.shares.sum(axis=1)).clip(min=0)
        per_image, per_word = _scene_counts(data.offsets, data.words, unclaimed, old.mixtures, old.scenes)
        empty = 1 - old.sizes.sum()
        objective = (
            (np.logaddexp.reduce(found.log_odds, axis=1, initial=0) + np.log(empty)).sum()
            + weight * np.log(background).sum(dtype=float)
            + weight * WORD_PRIOR * sum(np.log(words).sum(dtype=float) for words in (old.objects, old.scenes))
            + _SIZE_PRIOR * np.log(old.sizes * empty).sum()
        )
        old = replace(
            old,
            objects=normalised(found.word_counts + WORD_PRIOR, axis=1),
            scenes=normalised(per_word + WORD_PRIOR, axis=0),
            mixtures=normalised(per_image, axis=1),
            sizes=(found.size_counts + _SIZE_PRIOR) / (len(data) + 2 * _SIZE_PRIOR * old.sizes.size),
            history=(*old.history, objective / weight / max(1, len(data.words))),
        )
    return old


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
