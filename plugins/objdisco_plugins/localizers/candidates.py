"""Response maps, and the connected parts of them that may be objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from objdisco import Array, Regions, resize_smooth
from objdisco_plugins.true_boxes import connected_parts

_LEVELS = (0.85, 0.7, 0.55, 0.4, 0.3, 0.2)  # shares of a topic's highest response in the image
_MIN_PEAK = 0.02
_LEVEL_SIDE = 160


@dataclass(frozen=True, eq=False)
class Candidate:
    """Part number `index` of the (h, w) image `parts`, cut at `level` of the topic's highest response.

    `box` and `share` are relative to the image, and `response` is the mean response inside the part.
    """

    topic: int
    box: Array
    share: float
    response: float
    level: float
    parts: Array
    index: int

    @property
    def mask(self) -> Array:
        return np.asarray(self.parts == self.index)


def response_maps(regions: Regions, probabilities: Array, size_power: float) -> Array:
    """(h, w, K): at each pixel, the mean of the (n, K) probabilities of the regions that hold it, or else 0.

    A region's weight is its size to the power `size_power`.
    """
    weights = np.maximum(regions.sizes, 1e-3)[:, None] ** size_power
    maps = regions.paint(probabilities * (weights / weights.max(initial=1e-30)))
    maps /= np.maximum(maps @ np.ones(maps.shape[2], np.float32), 1e-30)[..., None]
    return maps


def likeliest_topics(maps: Array) -> Array:
    """(h, w) topics, with -1 where no region lies."""
    labels = maps.argmax(axis=2)
    return np.where(np.take_along_axis(maps, labels[..., None], axis=2)[..., 0] > 0, labels, -1)


def winning_parts(maps: Array, labels: Array, topics: Sequence[int], min_share: float) -> list[Candidate]:
    """The paper's candidates: the connected parts of the label map."""
    present = np.flatnonzero(np.bincount(labels.ravel() + 1)[1:])
    return [
        candidate
        for topic in np.intersect1d(present, topics).astype(int).tolist()
        for candidate in _parts(topic, labels == topic, maps[..., topic], 0.0, min_share)
    ]


def smoothed_maps(maps: Array, topics: Sequence[int]) -> dict[int, Array]:
    """The small, smooth (h, w) response of each of `topics` that shows in the image at all."""
    scale = min(1.0, _LEVEL_SIDE / max(maps.shape[:2]))
    shape = max(1, round(maps.shape[0] * scale)), max(1, round(maps.shape[1] * scale))
    peaks = maps.max(axis=0).max(axis=0)
    return {
        topic: cv2.GaussianBlur(resize_smooth(np.ascontiguousarray(maps[..., topic]), shape), (0, 0), 1.5)
        for topic in topics
        if peaks[topic] >= _MIN_PEAK
    }


def level_parts(responses: dict[int, Array], min_share: float) -> list[Candidate]:
    """Nested candidates: the connected parts of each response above several levels.

    High levels split objects that touch, and low ones find objects whose topic is nowhere the likeliest.
    """
    return [
        candidate
        for topic, response in responses.items()
        for level in _LEVELS
        for candidate in _parts(topic, response >= level * response.max(), response, level, min_share)
    ]


def _parts(topic: int, mask: Array, response: Array, level: float, min_share: float) -> Iterator[Candidate]:
    parts, boxes, shares = connected_parts(mask)
    means = np.bincount(parts[mask], response[mask], len(shares) + 1)[1:] / (shares * mask.size)
    for index in np.flatnonzero(shares >= min_share).tolist():
        yield Candidate(topic, boxes[index], shares[index], means[index], level, parts, index + 1)
