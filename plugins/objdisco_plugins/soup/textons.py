"""Texton histograms of regions, alone or with gradient words, geometry and surroundings."""

import functools
from dataclasses import dataclass

import numpy as np

from objdisco import Analysis, Array, Descriptor, FitContext, ImageContext, ImageStream, PositiveInt, Regions, fitted
from objdisco_plugins.numerics.clustering import kmeans, nearest
from objdisco_plugins.numerics.principal_axes import principal_axes
from objdisco_plugins.soup.colour import lab_image
from objdisco_plugins.soup.filter_banks import BANKS, BankName
from objdisco_plugins.soup.gradient_patches import gradient_patches, orientation_cells
from objdisco_plugins.soup.surroundings import coordinate_powers, geometry, surroundings

_MAX_IMAGES = 100
_SAMPLES_PER_WORD = 100
_PATCH_STEPS = 1, 2
_N_PATCH_AXES = 32
_N_SCALE_IMAGES = 30
# The spread that each part is scaled to: three histograms, response statistics, geometry and surroundings.
_HISTOGRAM_WEIGHTS, _OTHER_WEIGHTS = (1.0, 1.0, 1.0), (1.5, 0.8, 1.5)


@dataclass
class Textons(Descriptor):
    """Each region's histogram of `n_textons` clusters of filter responses; with `root`, its square root."""

    name = "textons"
    uses_labels = False

    bank: BankName = "winn"
    n_textons: PositiveInt = 256
    root: bool = True
    long_side: PositiveInt = 320

    response_mean_: Array = fitted()
    response_spread_: Array = fitted()
    textons_: Array = fitted()

    def fit(self, images: ImageStream, context: FitContext) -> None:
        images = images.sample(_MAX_IMAGES)
        sample = functools.partial(self._sample_responses, _SAMPLES_PER_WORD * self.n_textons // len(images) + 1)
        responses = np.concatenate(list(images.map(sample)))
        # The floor keeps the rounding noise in the colour channels of grey pictures from becoming a feature.
        self.response_mean_, self.response_spread_ = responses.mean(axis=0), responses.std(axis=0).clip(min=0.03)
        self.textons_ = kmeans(self._standardised(responses), self.n_textons, context)

    def describe(self, image: ImageContext, regions: Regions) -> Array:
        responses = self._standardised(BANKS[self.bank](lab_image(image, self.long_side)))
        return self._histograms(regions, responses, self.textons_).astype(np.float16)

    def _sample_responses(self, limit: int, analysis: Analysis) -> Array:
        return _some(BANKS[self.bank](lab_image(analysis.image, self.long_side)), limit, analysis.image)

    def _standardised(self, responses: Array) -> Array:
        return np.asarray((responses - self.response_mean_) / self.response_spread_)

    def _histograms(self, regions: Regions, grid: Array, centres: Array) -> Array:
        words = nearest(grid.reshape(-1, grid.shape[2]), centres).reshape(grid.shape[:2])
        histograms = regions.histogram(words, len(centres))
        return np.sqrt(histograms) if self.root else histograms


@dataclass
class TextonsPlus(Textons):
    """Texton histograms with gradient words, filter statistics, and the region's geometry and surroundings.

    The gradient words are clusters of dense SIFT-like patches, with a histogram for each of two scales.
    """

    name = "textons_plus"

    n_gradient_words: PositiveInt = 256

    patch_axes_: list[Array] = fitted()
    gradient_words_: list[Array] = fitted()
    mean_: Array = fitted()
    scale_: Array = fitted()

    def fit(self, images: ImageStream, context: FitContext) -> None:
        super().fit(images, context)
        images = images.sample(_MAX_IMAGES)
        limit = _SAMPLES_PER_WORD * self.n_gradient_words // len(images) + 1
        self.patch_axes_, self.gradient_words_ = [], []
        for samples in zip(*images.map(functools.partial(self._sample_patches, limit)), strict=True):
            patches = np.concatenate(samples)
            self.patch_axes_.append(principal_axes(patches, _N_PATCH_AXES)[1])
            self.gradient_words_.append(kmeans(patches @ self.patch_axes_[-1], self.n_gradient_words, context))

        by_part = zip(*images.sample(_N_SCALE_IMAGES).map(self._sample_parts), strict=True)
        parts = [np.concatenate(rows) for rows in by_part]
        if not len(parts[0]):
            parts = [np.zeros((1, part.shape[1]), np.float32) for part in parts]
        # A histogram is scaled as a whole, or its rarest words would weigh the most.
        spreads = [np.full(part.shape[1], np.sqrt(part.var(axis=0).mean())).clip(min=0.01) for part in parts[:3]]
        spreads += [part.std(axis=0).clip(min=0.03) for part in parts[3:]]
        weights = zip(_HISTOGRAM_WEIGHTS + _OTHER_WEIGHTS, spreads, strict=True)
        scales = [weight / (spread * np.sqrt(len(spread))) for weight, spread in weights]
        self.mean_, self.scale_ = np.hstack(parts).mean(axis=0), np.concatenate(scales, dtype=np.float32)

    def describe(self, image: ImageContext, regions: Regions) -> Array:
        return np.asarray((np.hstack(self._parts(image, regions)) - self.mean_) * self.scale_, np.float16)

    def _sample_patches(self, limit: int, analysis: Analysis) -> list[Array]:
        cells = orientation_cells(lab_image(analysis.image, self.long_side)[..., 0])
        return [_some(gradient_patches(cells, step), limit, analysis.image) for step in _PATCH_STEPS]

    def _sample_parts(self, analysis: Analysis) -> list[Array]:
        rows = analysis.image.rng("parts").permutation(len(analysis.regions))[:100]
        return [part[rows] for part in self._parts(analysis.image, analysis.regions)]

    def _parts(self, image: ImageContext, regions: Regions) -> list[Array]:
        lab = lab_image(image, self.long_side)
        responses, cells = self._standardised(BANKS[self.bank](lab)), orientation_cells(lab[..., 0])
        parts = [self._histograms(regions, responses, self.textons_)]
        for step, axes, words in zip(_PATCH_STEPS, self.patch_axes_, self.gradient_words_, strict=True):
            parts.append(self._histograms(regions, gradient_patches(cells, step) @ axes, words))
        pooled = regions.pool(np.dstack([responses, responses**2, coordinate_powers(responses.shape[:2])]))
        means, squares, moments = np.split(pooled, [responses.shape[2], 2 * responses.shape[2]], axis=1)
        parts.append(np.hstack([means, np.log(np.sqrt((squares - means**2).clip(min=0)) + 0.05)]))
        return [*parts, geometry(moments, regions.sizes), surroundings(moments, lab, cells).astype(np.float32)]


def _some(grid: Array, limit: int, image: ImageContext) -> Array:
    """At most `limit` of the vectors of an (h, w, c) grid."""
    vectors = grid.reshape(-1, grid.shape[2])
    return vectors[image.rng("dictionary").choice(len(vectors), min(limit, len(vectors)), replace=False)]
