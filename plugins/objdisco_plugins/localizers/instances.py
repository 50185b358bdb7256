"""Several objects per image, chosen among the detector's segments and the parts of the topics' responses."""

from dataclasses import dataclass

import numpy as np

from objdisco import (
    Analysis,
    Array,
    Instance,
    Localization,
    Localizer,
    PositiveInt,
)
from objdisco_plugins.localizers.edge_snapping import EdgeSnapper
from objdisco_plugins.localizers.proposals import Proposals, patch_topics, propose
from objdisco_plugins.vit.features import UsesBackbone

_WEIGHTS = {"saliency": 5.0, "unbound": -3.3, "stability": 1.5}
_BIAS = -4.5


@dataclass
class Instances(UsesBackbone, Localizer):
    """Ranks candidate objects by how whole and how salient they are, and snaps their masks to the image's edges."""

    name = "instances"

    max_objects: PositiveInt = 20

    def localize(self, analysis: Analysis) -> Localization:
        features = self.patch_features(analysis.image)
        responses = patch_topics(analysis, features.grid)
        snapper = EdgeSnapper(analysis.image, features.grid)
        label_map = snapper.labels(responses)
        label_map[label_map == responses.shape[1] - 1] = -1
        if not analysis.topic_set.things:
            return Localization(label_map)
        proposals = propose(analysis, features, responses)
        logits = sum(weight * np.log(proposals.cues[name] + 1e-4) for name, weight in _WEIGHTS.items()) + _BIAS
        scores = np.exp(-np.logaddexp(0, -logits))
        instances = [
            Instance(int(proposals.topics[index]), float(scores[index]), snapper.mask(proposals.masks[index]))
            for index in _distinct(proposals, scores)[: self.max_objects]
        ]
        return Localization(label_map, instances, max((item.score for item in instances), default=0.0))


def _distinct(proposals: Proposals, scores: Array) -> list[int]:
    masks = proposals.masks.astype(np.float32)
    areas = masks.sum(axis=1)
    clashes = masks @ masks.T > 0.5 * np.minimum(areas, areas[:, None])
    kept: list[int] = []
    for index in np.argsort(-scores, kind="stable").tolist():
        if not clashes[index, kept].any():
            kept.append(index)
    return kept
