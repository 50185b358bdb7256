"""Boxes from the weighted moments of an object topic's words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from objdisco import (
    Analysis,
    Array,
    Figure,
    Instance,
    Localization,
    Localizer,
    PositiveFloat,
    Result,
    kernel,
    weighted_moments,
)
from objdisco_plugins.layout.word_figure import words_figure

_TRIM_ROUNDS, _TRIM_DEVIATIONS = 4, 2.0
_MIN_SHARE = 0.5  # of the strongest object topic's words, for another topic to get a box too


@dataclass
class Moments(Localizer):
    """A box per object topic, `extent` standard deviations either side of its words' mean position.

    Words are weighted by their probability to the power `sharpness`. The mask is where, within the box, the
    topic's response map is at least half its mean there.
    """

    name = "moments"
    uses_labels = False

    extent: PositiveFloat = 2.1
    sharpness: PositiveFloat = 2.0

    def localize(self, analysis: Analysis) -> Localization:
        regions, topics, things = analysis.regions, analysis.topics, analysis.topic_set.things
        assert topics.score is not None
        responses = regions.paint(topics.regions)
        label_map = _likeliest(responses)
        if not len(regions) or not things:
            return Localization(label_map)

        weights = topics.regions[:, things].astype(np.float64) ** self.sharpness
        shares = weights.sum(axis=0) / max(weights.sum(axis=0).max(), 1e-300)
        means, variances = trimmed_moments(regions.centres, weights)
        instances = []
        for index in np.flatnonzero(shares >= _MIN_SHARE):
            # A lone region has no spread, so it lends the box its own size.
            least = np.average(regions.sizes, weights=weights[:, index]) / 2
            reach = np.maximum(self.extent * np.sqrt(variances[index]), least)
            x0, y0, x1, y1 = np.concatenate([means[index] - reach, means[index] + reach]).clip(0, 1).tolist()
            mask = _mask_within(responses[..., things[index]], (x0, y0, x1, y1))
            instances.append(Instance(things[index], topics.score * shares[index], mask, (x0, y0, x1, y1)))
        scenery = [topic for topic, is_thing in enumerate(analysis.topic_set.is_thing) if not is_thing]
        if topics.score < 0.5 and scenery and topics.image is not None:
            # The best box is still given, for ranking, but the image is more likely empty than not.
            return Localization(label_map, instances, topic=scenery[topics.image[scenery].argmax()])
        return Localization(label_map, instances)

    def figures(self, examples: Sequence[Result]) -> Iterable[Figure]:
        yield words_figure(examples)


def trimmed_moments(positions: Array, weights: Array) -> tuple[Array, Array]:
    """As `weighted_moments`, without the stray words that would blow a box up."""
    weights = weights / weights.max(axis=0).clip(min=1e-300)
    means, variances = weighted_moments(positions, weights)
    for _ in range(_TRIM_ROUNDS):
        means, variances = weighted_moments(positions, _without_strays(positions, weights, means, variances))
    return means, variances


@kernel
def _without_strays(positions: Array, weights: Array, means: Array, variances: Array) -> Array:
    kept = weights.copy()
    for i in range(len(positions)):
        for k in range(len(means)):
            for axis in range(2):
                offset = positions[i, axis] - means[k, axis]
                kept[i, k] *= offset**2 <= _TRIM_DEVIATIONS**2 * variances[k, axis] + 1e-6
    return kept


@kernel
def _likeliest(responses: Array) -> Array:
    """(h, w) topics from (h, w, K) responses, with -1 where there is none. NumPy's argmax is slow on a short axis."""
    labels = np.full(responses.shape[:2], -1, np.int32)
    for y in range(responses.shape[0]):
        for x in range(responses.shape[1]):
            best = np.float32(0)
            for k in range(responses.shape[2]):
                if responses[y, x, k] > best:
                    best, labels[y, x] = responses[y, x, k], k
    return labels


def _mask_within(response: Array, box: tuple[float, float, float, float]) -> Array:
    height, width = response.shape
    left, top = min(int(np.ceil(box[0] * width)), width - 1), min(int(np.ceil(box[1] * height)), height - 1)
    inside = np.s_[top : max(top + 1, int(box[3] * height)), left : max(left + 1, int(box[2] * width))]
    mask = np.zeros(response.shape, bool)
    mask[inside] = response[inside] >= response[inside].mean() / 2
    return mask
