"""A soup of segments by normalized cuts on ViT features."""

from dataclasses import dataclass, replace

import numpy as np

from objdisco import (
    Analysis,
    Array,
    Detector,
    FitContext,
    ImageContext,
    ImageStream,
    ObjdiscoError,
    PositiveInt,
    Segments,
    fitted,
)
from objdisco_plugins.detectors.ncut import normalized_cuts
from objdisco_plugins.detectors.patch_parts import connected_labels, parts_and_splits, without_specks
from objdisco_plugins.vit.bursts import distinct_frames
from objdisco_plugins.vit.checkpoint import find_checkpoint
from objdisco_plugins.vit.features import PatchFeatures, UsesBackbone, unit_rows
from objdisco_plugins.vit.scenery import View, find_scenery, scenery_map, view_of

_MAX_IMAGES, _MAX_FOR_SALIENCY = 2000, 500
_RIDGE = 3e-4
_SHARPNESS = 12
_LEVELS = (0.25, 0.5, 0.75)
_MIN_PATCHES = 2


@dataclass
class VitCuts(UsesBackbone, Detector):
    """Normalized cuts of ViT patches into each of `n_segments`, and the parts that the collection finds salient.

    Saliency is a linear function of a patch's key, fitted to where the class token looks in all training images.
    """

    name = "vit_cuts"

    n_segments: tuple[PositiveInt, ...] = (2, 3, 4, 5, 6, 8, 10, 13, 16)

    saliency_weights_: Array = fitted()
    scenery_: Array = fitted()
    scenery_probabilities_: Array = fitted()
    backbone_digest_: str = fitted()

    def fit(self, images: ImageStream, context: FitContext) -> None:
        if not self.n_segments:
            raise ObjdiscoError("detector.n_segments must hold at least one number.")
        images = images.sample(_MAX_IMAGES)
        views = list(images.map(self._view))
        distinct = distinct_frames(np.stack([view.scene for view in views]), np.stack([view.subject for view in views]))
        self.scenery_, self.scenery_probabilities_ = find_scenery([views[index] for index in distinct])
        images = replace(images, items=[images.items[index] for index in distinct[:_MAX_FOR_SALIENCY]])
        moments = sum(images.map(self._moments), np.zeros(1)) / len(images)
        ridge = _RIDGE * np.diag(np.arange(len(moments) - 1) > 0)
        self.saliency_weights_ = np.linalg.solve(moments[:-1, :-1] + ridge, moments[:-1, -1]).astype(np.float32)
        self.backbone_digest_ = find_checkpoint(self.backbone).digest

    def detect(self, image: ImageContext) -> Segments:
        if find_checkpoint(self.backbone).digest != self.backbone_digest_:
            raise ObjdiscoError(f"The weights of '{self.backbone}' are not those that this model was fitted with.")
        features = self.patch_features(image)
        grid, saliency = features.grid, self._saliency(features)
        partitions = [
            connected_labels(cut, grid, diagonal=True)
            for affinity in (features.likeness, features.binding)
            for cut in normalized_cuts(affinity, self.n_segments)
        ]
        partitions += [*parts_and_splits(saliency > 0.5, grid, features.binding)]
        partitions += [connected_labels(np.where(saliency > level, 0, -1), grid) for level in _LEVELS if level != 0.5]
        atoms = np.arange(len(saliency)).reshape(grid)
        soup = Segments.from_partitions(atoms, [without_specks(labels, _MIN_PATCHES) for labels in partitions])
        soup.saliency = saliency
        return soup

    def _view(self, analysis: Analysis) -> View:
        return view_of(self.patch_features(analysis.image))

    def _moments(self, analysis: Analysis) -> Array:
        """The second moments of (1, key, whether the patch gets more than its share of attention)."""
        features = self.patch_features(analysis.image)
        attended = features.attention.ravel() > 1
        columns = np.column_stack(
            [np.ones_like(attended), unit_rows(features.keys).reshape(len(attended), -1), attended]
        )
        return np.asarray(columns.T @ columns / len(columns))

    def _saliency(self, features: PatchFeatures) -> Array:
        linear = unit_rows(features.keys).reshape(features.attention.size, -1) @ self.saliency_weights_[1:]
        attended = 0.5 + 0.5 * np.tanh(_SHARPNESS / 2 * (linear + self.saliency_weights_[0] - 0.5))
        return np.asarray(attended * (1 - scenery_map(features, self.scenery_, self.scenery_probabilities_)))
