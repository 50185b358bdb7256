"""A soup of segments by normalized cuts on ViT features."""

import functools
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from objdisco import (
    Analysis,
    Array,
    Detector,
    FitContext,
    ImageContext,
    ImageStream,
    PositiveInt,
    Role,
    Segments,
    fitted,
)
from objdisco_plugins.deep.bursts import distinct_frames
from objdisco_plugins.deep.features import UsesBackbone, unit_rows
from objdisco_plugins.deep.patch_parts import (
    connected_labels,
    cut_object,
    heaviest_part,
    parts_and_splits,
    without_specks,
)
from objdisco_plugins.deep.scenery import View, scenery_map, scenery_probabilities, view_of
from objdisco_plugins.numerics.ncut import normalized_cuts

_MAX_FOR_SCENERY, _MAX_FOR_SALIENCY = 2000, 500
_MIN_EMPTY_SHARE = 0.2  # with fewer empty frames, the test for scenery loses more people than it removes trees
_MIN_SCENERY_PROBABILITY = 0.1
_RIDGE = 1e-3
_MIDPOINT, _SHARPNESS = 0.45, 10
_OTHER_LEVELS = (0.25, 0.75)
_MIN_PATCHES = 2


@dataclass
class VitCuts(UsesBackbone, Detector):
    """Normalized cuts of ViT patches into each of `n_segments`, and the parts that the collection finds salient.

    Saliency is a linear function of a patch's features. It is fitted, over the collection, to one cut of each
    image on the keys of `figure_backbone`, and then `n_rounds` - 1 times to its own main objects. Without
    `figure_backbone` it starts from the class token's attention, which saves a pass and overlooks people.
    """

    name = "vit_cuts"
    networks = ("backbone", "figure_backbone")
    gives = ("saliency",)
    uses_labels = False

    figure_backbone: Annotated[str | None, Role.WEIGHTS] = "timm/vit_small_patch16_224.dino"
    n_segments: Annotated[tuple[PositiveInt, ...], Meta(min_length=1)] = (2, 3, 4, 5, 6, 8, 10, 13, 16)
    n_rounds: PositiveInt = 4
    drop_scenery: bool = False

    saliency_weights_: Array = fitted()
    scenery_: tuple[Array, Array] | None = fitted()

    @classmethod
    def upgraded(
        cls, parameters: dict[str, Any], state: dict[str, Any], format_version: int
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        # Format 1 joined each backbone's digests of config.json and of the weights, 16 digits each.
        digests = zip(cls.networks, state.pop("weights_digest_").split(), strict=False)
        return parameters, state | {"checkpoints_": {key: {"digest": both[16:]} for key, both in digests}}

    def fit(self, images: ImageStream, context: FitContext) -> None:
        super().fit(images, context)
        images = images.sample(_MAX_FOR_SCENERY)
        views = list(images.map(self._view))
        subjects = np.stack([view.subject for view in views])
        distinct = distinct_frames(np.stack([view.scene for view in views]), subjects)
        probabilities = scenery_probabilities(subjects, [views[index] for index in distinct])
        self.scenery_ = None
        if self.drop_scenery and (empty_share := probabilities.mean()) >= _MIN_EMPTY_SHARE:
            likely = distinct[probabilities[distinct] > _MIN_SCENERY_PROBABILITY]
            self.scenery_ = subjects[likely], probabilities[likely]
            context.note(
                f"About {empty_share:.0%} of the images seem to show only scenery, which is left out. "
                "To keep it, add detector.drop_scenery=false."
            )

        images = images.subset(distinct[:_MAX_FOR_SALIENCY])
        moments = sum(images.map(self._first_moments), np.zeros(1))
        squares = moments[:-1, :-1] + _RIDGE * len(images) * np.diag(np.arange(len(moments) - 1) > 0)
        weights = np.linalg.solve(squares, moments[:-1, -1]).astype(np.float32)
        for _ in range(self.n_rounds - 1):
            products = sum(images.map(functools.partial(self._main_object_moments, weights)), np.zeros(1))
            weights = np.linalg.solve(squares, products).astype(np.float32)
        self.saliency_weights_ = weights

    def detect(self, image: ImageContext) -> Segments:
        features = self.patch_features(image)
        grid = features.grid
        saliency = _squashed(self._inputs(image) @ self.saliency_weights_) * self._not_scenery(image)
        partitions = [
            connected_labels(cut, grid, diagonal=True)
            for affinity in (features.likeness, features.binding)
            for cut in normalized_cuts(affinity, self.n_segments)
        ]
        relative = saliency / (saliency.max() + 1e-12)
        partitions += [*parts_and_splits(relative > 0.5, grid, features.binding)]
        partitions += [connected_labels(np.where(relative > level, 0, -1), grid) for level in _OTHER_LEVELS]
        atoms = np.arange(len(saliency)).reshape(grid)
        soup = Segments.from_partitions(atoms, [without_specks(labels, _MIN_PATCHES) for labels in partitions])
        soup.saliency = saliency
        return soup

    def _view(self, analysis: Analysis) -> View:
        return view_of(self.patch_features(analysis.image))

    def _keys(self, image: ImageContext) -> Array:
        if self.figure_backbone is None:
            return self.patch_features(image).keys
        return self.patch_keys(image, "figure_backbone")

    def _inputs(self, image: ImageContext) -> Array:
        """(n, 1 + 2d): what saliency is a linear function of."""
        tokens = self.patch_features(image).directions
        keys = unit_rows(self._keys(image)).reshape(len(tokens), -1)
        return np.hstack([np.ones((len(tokens), 1), np.float32), keys, tokens])

    def _not_scenery(self, image: ImageContext) -> Array | float:
        return 1.0 if self.scenery_ is None else 1 - scenery_map(self.patch_features(image), *self.scenery_)

    def _first_moments(self, analysis: Analysis) -> Array:
        """The second moments of the inputs and of a guess at the figure, made from this image alone."""
        image = analysis.image
        figure = cut_object(self._keys(image)) if self.figure_backbone else self.patch_features(image).attention > 1
        columns = np.column_stack([self._inputs(image), figure.ravel() * self._not_scenery(image)]).astype(np.float32)
        return np.asarray(columns.T @ columns / len(columns))

    def _main_object_moments(self, weights: Array, analysis: Analysis) -> Array:
        image = analysis.image
        inputs = self._inputs(image)
        saliency = _squashed(inputs @ weights)
        main = heaviest_part(saliency >= min(0.5, saliency.max()), saliency, self.patch_features(image).grid)
        return np.asarray((main * self._not_scenery(image)).astype(np.float32) @ inputs / len(inputs))


def _squashed(linear: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(_SHARPNESS / 2 * (linear - _MIDPOINT)))
