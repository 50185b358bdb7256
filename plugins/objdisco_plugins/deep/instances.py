"""Several objects per image, from the topics and the ViT's patches."""

import itertools
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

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
    Workload,
    fitted,
)
from objdisco_plugins.common.true_boxes import box_masks
from objdisco_plugins.deep.box_teaching import (
    draw_votes,
    held_out_calibration,
    learn_votes,
    patch_topics,
    voted_boxes,
    with_calibrated_scores,
)
from objdisco_plugins.deep.edge_snapping import EdgeSnapper
from objdisco_plugins.deep.features import PatchFeatures, UsesBackbone
from objdisco_plugins.deep.proposals import Found, ranked_proposals
from objdisco_plugins.deep.ranking_weights import RANKING

_MAX_IMAGES = 3000
_MIN_SCORE = 0.01
_MIN_MAIN_SCORE = 0.1  # below it, an image is filed under the topic that covers most of it
_RANKING_OF_FORMAT_1 = {
    "salient": 1.0,
    "whole": 2.3,
    "of_a_kind": 2.5,
    "stable": 1.1,
    "apart": 1.2,
    "bound": 1.3,
    "single": 3.0,
    "bias": -4.9,
}


@dataclass
class Instances(UsesBackbone, Localizer):
    """Scored objects, with masks that follow the image's edges. `max_objects` can limit their number per image.

    Without labels, they are the segments that are most whole, salient and like an object topic. When supervised,
    each patch learns to vote for its object's box. `needs_saliency=false` accepts a detector that gives no saliency:
    the segments are then cut from the topics.
    """

    name = "instances"

    max_objects: PositiveInt | None = None
    needs_saliency: bool = True

    ranking_: dict[str, float] = fitted()
    box_network_: list[Array] = fitted()
    calibration_: Array | None = fitted()

    @classmethod
    def upgraded(
        cls, parameters: dict[str, Any], state: dict[str, Any], format_version: int
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        return parameters | {"needs_saliency": False}, state | {"ranking_": _RANKING_OF_FORMAT_1, "calibration_": None}

    def needs(self) -> Collection[str]:
        return ("saliency",) if self.needs_saliency else ()

    def forecast(self, workload: Workload) -> str | None:
        limit = self.max_objects and f"Each image keeps at most {self.max_objects} objects (localizer.max_objects)."
        return "\n".join(filter(None, [super().forecast(workload), limit or None])) or None

    def fit(self, images: ImageStream, context: FitContext) -> None:
        super().fit(images, context)
        self.ranking_, self.box_network_, self.calibration_ = dict(RANKING), [], None
        if not context.supervised:
            return
        images = images.labelled().sample(_MAX_IMAGES)
        votes = draw_votes(images, self.patch_features)
        self.box_network_ = learn_votes(votes, context.rng)
        if not self.box_network_:
            context.note("The labels hold no box to learn from, so the objects are ranked segments, as without labels.")
            return
        self.calibration_ = held_out_calibration(images, votes, self.patch_features, context.rng)
        if self.calibration_ is None:
            context.note("Scores are not calibrated: that takes more images in which every object is labelled.")

    def localize(self, analysis: Analysis) -> Localization:
        features = self.patch_features(analysis.image)
        responses, things = patch_topics(analysis, analysis.topics.regions, features.grid), analysis.topic_set.things
        snapper = EdgeSnapper(analysis.image, features.grid)
        label_map = snapper.labels(np.column_stack([1 - responses.sum(axis=1), responses])) - 1
        ranked = itertools.islice(self._find(analysis, features, responses[:, things]), self.max_objects)
        instances = [
            _snapped(found, things[found.column], snapper)
            for rank, found in enumerate(ranked)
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
            return ranked_proposals(analysis.regions, features, responses, self.ranking_)
        found = voted_boxes(self.box_network_, features, responses)
        return found if self.calibration_ is None else with_calibrated_scores(found, responses, self.calibration_)


def _snapped(found: Found, topic: int, snapper: EdgeSnapper) -> Instance:
    mask = snapper.mask(found.patches)
    if found.box is None:
        return Instance(topic, found.score, mask)
    inside = box_masks(found.box[None], snapper.shape)[..., 0]
    return Instance(topic, found.score, mask & inside if (mask & inside).any() else inside, tuple(found.box))
