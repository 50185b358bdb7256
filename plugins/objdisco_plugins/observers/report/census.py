"""Counts over all of a run's images, and the choice of those that the report shows."""

import itertools
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from objdisco import PredictedImage

N_CROPS = 6


@dataclass
class Group:
    """The images of a topic, each with the score of its best object of that topic."""

    ids: "array[int]" = field(default_factory=lambda: array("q"))
    scores: "array[float]" = field(default_factory=lambda: array("d"))
    n_objects: int = 0

    def add(self, image: PredictedImage, score: float) -> None:
        self.ids.append(image.id)
        self.scores.append(score)

    def ranked(self) -> list[int]:
        return list(np.asarray(self.ids)[np.argsort(-np.asarray(self.scores), kind="stable")].tolist())

    def at_least(self) -> list[int]:
        """The number of images that score at least 0.00, 0.01, ... 1.00."""
        return list((len(self.scores) - np.searchsorted(np.sort(self.scores), np.arange(101) / 100)).tolist())

    def by_priority(self) -> Iterator[int]:
        """The best, the worst, the next few best, then ever finer steps through the ranks. Some come twice."""
        ranked = self.ranked()
        yield from ranked[:1] + ranked[-1:] + ranked[1:N_CROPS]
        for power in reversed(range(len(ranked).bit_length())):
            yield from ranked[2**power :: 2 ** (power + 1)]


class Census:
    """A group for each topic, and one of the images with no object that reaches `min_score`."""

    def __init__(self, images: Iterable[PredictedImage], n_topics: int, min_score: float) -> None:
        self.topics = [Group() for _ in range(n_topics)]
        self.unassigned = Group()
        for image in images:
            seen = set()
            for detection in image.detections:
                self.topics[detection.topic].n_objects += 1
                if detection.topic not in seen:
                    seen.add(detection.topic)
                    self.topics[detection.topic].add(image, detection.score)
            if not image.detections or image.detections[0].score < min_score:
                self.unassigned.add(image, image.score)

    def sample(self, limit: int) -> list[int]:
        """Image ids, taken from each group in turn, so that any first part of the list is a fair sample."""
        chosen: dict[int, None] = {}
        turns = itertools.zip_longest(*(group.by_priority() for group in (*self.topics, self.unassigned)))
        for image_id in itertools.chain.from_iterable(turns):
            if len(chosen) == limit:
                break
            if image_id is not None:
                chosen[image_id] = None
        return list(chosen)
