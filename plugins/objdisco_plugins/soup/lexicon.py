"""A lexicon chosen with the labels: its words are clusters of what a classifier makes of the regions."""

import functools
import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from objdisco import (
    Analysis,
    Array,
    FitContext,
    ImageStream,
    NonNegativeFloat,
    ObjdiscoError,
    PositiveFloat,
    PositiveInt,
    Quantizer,
    fitted,
)
from objdisco_plugins.numerics.clustering import kmeans, nearest
from objdisco_plugins.numerics.principal_axes import principal_axes
from objdisco_plugins.soup.kernel_ridge import fit_kernel_ridge, kernel_features

_N_FOLDS = 5
_MIN_PER_IMAGE = 20
_SHARPNESS = 10.0  # turns ridge outputs, which lie around 0 to 1, into logits


class _Draw(NamedTuple):
    """Some regions of one image, with the mean of all its regions and a digest that identifies it."""

    vectors: Array
    labels: Array
    mean: Array
    digest: str


@dataclass
class Lexicon(Quantizer):
    """Words that tell the classes apart. Without labels, it is k-means on `n_axes` principal components.

    A kernel classifier sees each region, and the mean region of its image at `scene_weight`. The words are
    clusters of its class probabilities. A training image gets its words from a classifier that did not see it,
    so later stages learn how far a word can be trusted in a new image.
    """

    name = "lexicon"

    n_words: PositiveInt = 256
    n_axes: PositiveInt = 128
    n_landmarks: PositiveInt = 1000
    n_samples: PositiveInt = 40_000
    ridge: PositiveFloat = 3.0
    scene_weight: NonNegativeFloat = 0.7

    mean_: Array = fitted()
    axes_: Array = fitted()
    landmarks_: Array = fitted()
    weights_: Array | None = fitted()
    folds_: dict[str, int] = fitted()
    centres_: Array = fitted()
    codebook_: Array = fitted()

    def fit(self, images: ImageStream, context: FitContext) -> None:
        if not context.supervised:
            context.note("Without labels, the lexicon's words are k-means clusters of principal components.")
        images = (images.labelled() if context.supervised else images).sample(max(1, self.n_samples // _MIN_PER_IMAGE))
        draw = functools.partial(_draw, self.n_samples // max(len(images), 1), context.supervised)
        draws = [item for item in images.map(draw) if len(item.vectors)]
        if not draws:
            raise ObjdiscoError("The detector found no regions in the training images. Are they blank?")
        vectors = np.concatenate([item.vectors for item in draws])
        self.mean_, self.axes_, variances = principal_axes(vectors, self.n_axes)
        self.axes_ /= np.sqrt(variances.sum() * (1 + self.scene_weight**2 / 2) + 1e-12)
        self.weights_, self.folds_ = None, {}
        if any((item.labels >= 0).any() for item in draws):
            self._fit_classifier(draws, context)
        codes = np.concatenate([self._encode(item.vectors, item.mean, item.digest) for item in draws])
        self.centres_ = kmeans(codes, self.n_words, context)
        words = nearest(codes, self.centres_)
        members = (vectors[words == word] for word in range(len(self.centres_)))
        self.codebook_ = np.stack([rows.mean(axis=0) if len(rows) else self.mean_ for rows in members])

    def quantize(self, descriptors: Array) -> Array:
        return nearest(self._encode(descriptors, descriptors.mean(axis=0), _digest(descriptors)), self.centres_)

    def codebook(self) -> Array:
        return self.codebook_

    def _fit_classifier(self, draws: list[_Draw], context: FitContext) -> None:
        for item in draws:
            self.folds_.setdefault(item.digest, len(self.folds_) % _N_FOLDS)
        points = np.concatenate([self._with_scene(item.vectors, item.mean) for item in draws])
        labels = np.concatenate([item.labels for item in draws])
        folds = np.concatenate([np.full(len(item.labels), self.folds_[item.digest]) for item in draws])
        for label in np.unique(labels):
            # With a class's only examples held out, no training region would ever get that class's words.
            if np.ptp(folds[labels == label]) == 0:
                folds[labels == label] = _N_FOLDS
        known = labels >= 0
        self.landmarks_, self.weights_ = fit_kernel_ridge(
            points[known], labels[known], folds[known], _N_FOLDS, self.n_landmarks, self.ridge, context
        )

    def _with_scene(self, vectors: Array, mean: Array) -> Array:
        points = (vectors - self.mean_) @ self.axes_
        scene = self.scene_weight * (mean - self.mean_) @ self.axes_
        return np.hstack([points, np.broadcast_to(scene, points.shape)])

    def _encode(self, vectors: Array, mean: Array, digest: str) -> Array:
        """What is clustered: the square roots of the class probabilities, or else the principal components."""
        if self.weights_ is None:
            return np.asarray((vectors - self.mean_) @ self.axes_)
        features = kernel_features(self._with_scene(vectors, mean), self.landmarks_)
        scores = features @ self.weights_[self.folds_.get(digest, _N_FOLDS)]
        roots = np.exp(_SHARPNESS / 2 * (scores - scores.max(axis=1, keepdims=True)))
        return np.asarray(roots / np.linalg.norm(roots, axis=1, keepdims=True))


def _draw(limit: int, supervised: bool, analysis: Analysis) -> _Draw:
    """Favours large regions, which are described more reliably, and those of the classes."""
    vectors = analysis.descriptors
    labels = analysis.labels if supervised else np.full(len(vectors), -1)
    odds = analysis.regions.sizes + 1e-6
    if supervised:
        odds = odds * np.where((labels >= 0) & (labels < len(analysis.topic_set.names)), 3, 1)
    rows = np.argsort(analysis.image.rng("lexicon").exponential(size=len(odds)) / odds)[:limit]
    return _Draw(vectors[rows], labels[rows], vectors.sum(axis=0) / max(len(vectors), 1), _digest(vectors))


def _digest(descriptors: Array) -> str:
    return hashlib.sha256(descriptors[:: max(1, len(descriptors) // 16)].tobytes()).hexdigest()[:16]
