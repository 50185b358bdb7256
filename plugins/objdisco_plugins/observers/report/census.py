"""Counts over all of a run's images, as an export would give them, and the choice of those that the report shows."""

import itertools
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from objdisco import PredictedImage, RunFolder, Selection

N_CROPS = 6


def exportable(run: RunFolder) -> Iterator[PredictedImage]:
    """The images as an export sees them before its threshold.

    Topics of one name are merged into the first, and the user's objects score 1, so that no threshold drops them.
    """
    selection = Selection(run, min_score=0)
    first = {selection.names[topic]: topic for topic in reversed(selection.class_of)}
    for image in selection:
        merged = (
            replace(
                found, topic=first[selection.names[found.topic]], score=1.0 if found.source == "user" else found.score
            )
            for found in image.detections
        )
        yield replace(image, detections=tuple(sorted(merged, key=lambda found: -found.score)))


@dataclass
class Group:
    """The images of a topic, each with the score of its best object of that topic, and all objects' scores."""

    ids: "array[int]" = field(default_factory=lambda: array("q"))
    scores: "array[float]" = field(default_factory=lambda: array("d"))
    object_scores: "array[float]" = field(default_factory=lambda: array("d"))

    def add(self, image: PredictedImage, score: float) -> None:
        self.ids.append(image.id)
        self.scores.append(score)

    def ranked(self) -> list[int]:
        return list(np.asarray(self.ids)[np.argsort(-np.asarray(self.scores), kind="stable")].tolist())

    def counts(self, thresholds: list[float]) -> dict[str, list[int]]:
        """How many images and objects reach each threshold."""
        return {
            name: (len(scores) - np.searchsorted(np.sort(scores), thresholds)).tolist()
            for name, scores in (("images", self.scores), ("objects", self.object_scores))
        }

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
        self.n_objects = 0
        for image in images:
            seen = set()
            for detection in image.detections:
                self.n_objects += detection.score >= min_score
                self.topics[detection.topic].object_scores.append(detection.score)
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
