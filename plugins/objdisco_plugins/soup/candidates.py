"""Response maps, and the connected parts of them that may be objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from objdisco import Array, Regions, Segments, resize_labels
from objdisco_plugins.common.true_boxes import connected_parts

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


@dataclass(frozen=True, eq=False)
class ResponseMaps:
    """Each topic's response at each pixel: `values` (cells, K), and the (h, w) image of each pixel's cell."""

    values: Array
    cells: Array

    @classmethod
    def of(cls, regions: Regions, probabilities: Array, size_power: float) -> "ResponseMaps":
        """The mean of the (n, K) probabilities of the regions that hold a pixel, or else 0.

        A region's weight is its size to the power `size_power`.
        """
        weighted = probabilities * np.maximum(regions.sizes, 1e-3)[:, None] ** size_power
        if isinstance(regions, Segments):
            values, cells = regions.atom_means(weighted), regions.atoms.astype(np.intp)
        else:
            values = regions.paint(weighted).reshape(-1, weighted.shape[1]).clip(min=0)
            cells = np.arange(len(values)).reshape(regions.shape)
        return cls(values / np.maximum(values.sum(axis=1, keepdims=True), 1e-30), cells)

    def __getitem__(self, topic: int) -> Array:
        return np.asarray(self.values[:, topic].take(self.cells))

    @cached_property
    def labels(self) -> Array:
        """(h, w) likeliest topics, with -1 where no region lies."""
        return np.where(self.values.any(axis=1), self.values.argmax(axis=1), -1).take(self.cells)

    def smoothed(self, topics: Sequence[int]) -> dict[int, Array]:
        """The small, smooth response of each of `topics` that shows in the image at all."""
        scale = min(1.0, _LEVEL_SIDE / max(self.cells.shape))
        height, width = (max(1, round(length * scale)) for length in self.cells.shape)
        small, peaks = ResponseMaps(self.values, resize_labels(self.cells, (height, width))), self.values.max(axis=0)
        responses = {k: cv2.GaussianBlur(small[k], (0, 0), 1.5) for k in topics if peaks[k] >= _MIN_PEAK}
        return {topic: response for topic, response in responses.items() if response.max() >= _MIN_PEAK}


def winning_parts(maps: ResponseMaps, topics: Sequence[int], min_share: float) -> list[Candidate]:
    """The paper's candidates: the connected parts of the label map."""
    present = np.flatnonzero(np.bincount(maps.labels.ravel() + 1)[1:])
    return [
        candidate
        for topic in np.intersect1d(present, topics).astype(int).tolist()
        for candidate in _parts(topic, maps.labels == topic, maps[topic], 0.0, min_share)
    ]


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
