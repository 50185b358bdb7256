"""A soup of segments by normalized cuts on ViT features."""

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
from objdisco_plugins.deep.bursts import distinct_frames, signature_of
from objdisco_plugins.deep.features import PatchFeatures, UsesBackbone
from objdisco_plugins.deep.patch_parts import (
    connected_labels,
    inner_side,
    parts_and_splits,
    without_specks,
)
from objdisco_plugins.deep.saliency import Lesson, fit_saliency, saliency_inputs, saliency_of
from objdisco_plugins.deep.scenery import View, scenery_map, scenery_probabilities, view_of
from objdisco_plugins.numerics.ncut import normalized_cuts

_MAX_FOR_SCENERY, _MAX_FOR_SALIENCY = 2000, 256
_MIN_EMPTY_SHARE = 0.2  # with fewer empty frames, the test for scenery loses more people than it removes trees
_MIN_SCENERY_PROBABILITY = 0.1
_OTHER_LEVELS = (0.25, 0.75)
_MIN_PATCHES = 2


@dataclass
class VitCuts(UsesBackbone, Detector):
    """Normalized cuts of ViT patches into each of `n_segments`, and the parts that the collection finds salient.

    Saliency is a linear function of a patch's features, fitted in `n_rounds` to one cut of each of some images
    on the keys of `figure_backbone`. Only the fit runs that backbone. Without it the fit starts from the class
    token's attention, which overlooks people. `drop_scenery` takes the saliency from what is the backdrop in
    other images; it suits only a fixed camera whose frames are mostly empty.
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
    reads_figure_keys_: bool = fitted()
    """True in the models of format 1, whose saliency is a function of both backbones."""
    scenery_: tuple[Array, Array] | None = fitted()

    @classmethod
    def upgraded(
        cls, parameters: dict[str, Any], state: dict[str, Any], format_version: int
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        # Format 1 joined each backbone's digests of config.json and of the weights, 16 digits each.
        digests = zip(cls.networks, state.pop("weights_digest_").split(), strict=False)
        checkpoints = {key: {"digest": both[16:]} for key, both in digests}
        return parameters, state | {"checkpoints_": checkpoints, "reads_figure_keys_": True}

    def networks_in_use(self) -> list[str]:
        is_done_with_figure = not getattr(self, "reads_figure_keys_", True)
        return ["backbone"] if is_done_with_figure else super().networks_in_use()

    def fit(self, images: ImageStream, context: FitContext) -> None:
        super().fit(images, context)
        images = images.sample(_MAX_FOR_SCENERY if self.drop_scenery else 2 * _MAX_FOR_SALIENCY)
        signatures = np.stack(list(images.map(self._signature)))
        distinct = distinct_frames(signatures[:, 0], signatures[:, 1])
        self.scenery_ = self._find_scenery(images, distinct, context) if self.drop_scenery else None
        self.saliency_weights_ = fit_saliency(images.subset(distinct[:_MAX_FOR_SALIENCY]), self._lesson, self.n_rounds)
        self.reads_figure_keys_ = False

    def detect(self, image: ImageContext) -> Segments:
        features = self.patch_features(image)
        grid = features.grid
        inputs = saliency_inputs(features, self._figure_keys(image) if self.reads_figure_keys_ else features.keys)
        saliency = saliency_of(inputs, self.saliency_weights_) * self._not_scenery(features)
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

    def _signature(self, analysis: Analysis) -> Array:
        return signature_of(self.patch_features(analysis.image))

    def _view(self, analysis: Analysis) -> View:
        return view_of(self.patch_features(analysis.image))

    def _find_scenery(self, images: ImageStream, distinct: Array, context: FitContext) -> tuple[Array, Array] | None:
        views = list(images.map(self._view))
        subjects = np.stack([view.subject for view in views])
        probabilities = scenery_probabilities(subjects, [views[index] for index in distinct])
        is_common = (empty_share := probabilities.mean()) >= _MIN_EMPTY_SHARE
        outcome = "which is left out" if is_common else "too few for detector.drop_scenery to act"
        context.note(f"About {empty_share:.0%} of the images seem to show only scenery, {outcome}.")
        likely = distinct[probabilities[distinct] > _MIN_SCENERY_PROBABILITY]
        return (subjects[likely], probabilities[likely]) if is_common else None

    def _figure_keys(self, image: ImageContext) -> Array:
        if self.figure_backbone is None:
            return self.patch_features(image).keys
        return self.patch_keys(image, "figure_backbone")

    def _not_scenery(self, features: PatchFeatures) -> Array | float:
        return 1.0 if self.scenery_ is None else 1 - scenery_map(features, *self.scenery_)

    def _lesson(self, image: ImageContext) -> Lesson:
        features, keys = self.patch_features(image), self._figure_keys(image)

        def guess() -> Array:
            return inner_side(keys) if self.figure_backbone else features.attention.ravel() > 1

        teacher, student = saliency_inputs(features, keys), saliency_inputs(features, features.keys)
        return Lesson(teacher, student, features.grid, guess, self._not_scenery(features))
