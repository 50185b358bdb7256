"""The objects of a run that are to be exported."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from objdisco.base.errors import ObjdiscoError
from objdisco.data.masks import box_iou
from objdisco.data.naming import topics_called
from objdisco.data.suppression import non_maximum_suppression

if TYPE_CHECKING:
    from objdisco.data.prediction import Detection
    from objdisco.storage.prediction_reader import PredictedImage
    from objdisco.storage.run_folder import RunFolder

DEFAULT_MIN_SCORE = 0.5
_SAME_OBJECT_IOU = 0.5


class Selection:
    """Iterates over a run's images, each with only its chosen detections.

    `names` are all the topics' names, `classes` the distinct names of the kept ones, and `class_of` maps a kept
    topic to its index in `classes`. `empty_images` says which of the images with no chosen object are given.
    The user's own objects are chosen whatever their score.
    """

    def __init__(
        self,
        run: RunFolder,
        min_score: float,
        keep: Sequence[str] | None = None,
        empty_images: Literal["all", "checked", "none"] = "all",
    ) -> None:
        self.run, self.min_score, self.empty_images = run, min_score, empty_images
        topic_set = run.topic_set()
        self.names = topic_set.names
        kept = list(topic_set.things) if keep is None else []
        for name in keep or ():
            things = [topic for topic in topics_called(name, self.names) if topic_set.is_thing[topic]]
            if not things:
                raise ObjdiscoError(f"keep: '{name}' is a background topic, so it has no objects to export.")
            kept += things
        self.classes = tuple(dict.fromkeys(self.names[topic] for topic in kept))
        self.class_of = {topic: self.classes.index(self.names[topic]) for topic in kept}

    def __iter__(self) -> Iterator[PredictedImage]:
        return filter(self.gives, map(self.narrowed, self.run.images()))

    def narrowed(self, image: PredictedImage) -> PredictedImage:
        """One of the run's images, with only its chosen detections."""
        chosen = [
            found
            for found in image.detections
            if found.topic in self.class_of and (found.score >= self.min_score or found.source == "user")
        ]
        return replace(image, detections=tuple(self._without_repeats(chosen)))

    def gives(self, image: PredictedImage) -> bool:
        """Whether a narrowed image is exported. One in which nothing was found may still hold objects."""
        if image.detections or self.empty_images == "all":
            return True
        return image.checked and self.empty_images == "checked"

    def _without_repeats(self, chosen: list[Detection]) -> list[Detection]:
        """Two merged topics may each have found the same object. The user's objects win, and are never dropped."""
        present = {found.topic for found in chosen}
        if len({self.class_of[topic] for topic in present}) == len(present):
            return chosen
        boxes, scores = np.array([found.box for found in chosen]), np.array([found.score for found in chosen])
        topics, classes = np.array([(found.topic, self.class_of[found.topic]) for found in chosen]).T
        is_guess = np.array([found.source != "user" for found in chosen])
        merged = (classes[:, None] == classes) & (topics[:, None] != topics)
        clashes = merged & is_guess & (box_iou(boxes, boxes) > _SAME_OBJECT_IOU)
        kept = non_maximum_suppression(np.where(is_guess, scores, np.inf), clashes)
        return [chosen[index] for index in sorted(kept)]
