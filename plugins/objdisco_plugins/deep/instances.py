"""Several objects per image, from the topics and the ViT's patches."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from objdisco import (
    Analysis,
    Array,
    FitContext,
    ImageStream,
    Instance,
    Localization,
    Localizer,
    PositiveInt,
    fitted,
)
from objdisco_plugins.common.true_boxes import box_masks, true_boxes
from objdisco_plugins.deep.box_network import fit_box_network, predict_distances
from objdisco_plugins.deep.box_votes import count_votes, vote_inputs, vote_targets
from objdisco_plugins.deep.edge_snapping import EdgeSnapper
from objdisco_plugins.deep.features import PatchFeatures, UsesBackbone
from objdisco_plugins.deep.proposals import Found, ranked_proposals

_MAX_IMAGES, _MAX_PATCHES = 3000, 100_000
_MIN_SCORE = 0.01
_MIN_MAIN_SCORE = 0.1  # below it, an image is filed under the topic that covers most of it


@dataclass
class Instances(UsesBackbone, Localizer):
    """Up to `max_objects` scored objects per image, with masks that follow the image's edges.

    Without labels, they are the segments that are most whole, salient and like an object topic. When supervised,
    each patch learns to vote for its object's box.
    """

    name = "instances"

    max_objects: PositiveInt = 20

    box_network_: list[Array] = fitted()

    def fit(self, images: ImageStream, context: FitContext) -> None:
        super().fit(images, context)
        self.box_network_ = []
        if not context.supervised:
            return
        images = images.sample(_MAX_IMAGES)
        draw = functools.partial(self._draw_examples, _MAX_PATCHES // len(images))
        if drawn := [examples for examples in images.map(draw) if examples is not None]:
            inputs, distances, weights = map(np.concatenate, zip(*drawn, strict=True))
            self.box_network_ = fit_box_network(inputs, distances, weights, context.rng)

    def localize(self, analysis: Analysis) -> Localization:
        features = self.patch_features(analysis.image)
        responses, things = patch_topics(analysis, features.grid), analysis.topic_set.things
        snapper = EdgeSnapper(analysis.image, features.grid)
        label_map = snapper.labels(np.column_stack([1 - responses.sum(axis=1), responses])) - 1
        instances = [
            _snapped(found, things[found.column], snapper)
            for rank, found in zip(
                range(self.max_objects), self._find(analysis, features, responses[:, things]), strict=False
            )
            if rank == 0 or found.score >= _MIN_SCORE
        ]
        score = instances[0].score if instances else 0.0
        topic = None if score >= _MIN_MAIN_SCORE else int(responses.sum(axis=0).argmax())
        return Localization(label_map, instances, score, topic)

    def _find(self, analysis: Analysis, features: PatchFeatures, responses: Array) -> Iterable[Found]:
        """Best first."""
        if not responses.any():
            return ()
        if not self.box_network_:
            return ranked_proposals(analysis.regions, features, responses)
        distances = predict_distances(self.box_network_, vote_inputs(features, responses))
        return sorted(count_votes(features.grid, responses, distances), key=lambda found: -found.score)

    def _draw_examples(self, limit: int, analysis: Analysis) -> tuple[Array, Array, Array] | None:
        topic_set = analysis.topic_set
        objects = true_boxes(analysis, tuple(topic_set.names[topic] for topic in topic_set.things))
        if objects is None or not len(objects[0]):
            return None
        features = self.patch_features(analysis.image)
        responses = patch_topics(analysis, features.grid)[:, topic_set.things]
        distances, weights = vote_targets(features.grid, responses, *objects)
        if not len(owned := np.flatnonzero(weights)):
            return None
        rows = analysis.image.rng("votes").permutation(owned)[:limit]
        inputs = vote_inputs(features, responses)[rows].astype(np.float16)
        return inputs, distances[rows], weights[rows] * len(owned) / len(rows)


def _snapped(found: Found, topic: int, snapper: EdgeSnapper) -> Instance:
    mask = snapper.mask(found.patches)
    if found.box is None:
        return Instance(topic, found.score, mask)
    inside = box_masks(found.box[None], snapper.shape)[..., 0]
    return Instance(topic, found.score, mask & inside if (mask & inside).any() else inside, tuple(found.box))


def patch_topics(analysis: Analysis, grid: tuple[int, int]) -> Array:
    """(n, named topics): the mean probabilities of the regions that hold each patch."""
    n_named = len(analysis.topic_set.names)
    return analysis.regions.paint(analysis.topics.regions[:, :n_named], grid).reshape(-1, n_named)
