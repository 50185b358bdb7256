"""The objects of a run that are to be exported."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from objdisco.base.errors import ObjdiscoError
from objdisco.data.masks import box_iou
from objdisco.data.naming import topics_called

if TYPE_CHECKING:
    from objdisco.data.prediction import Detection
    from objdisco.storage.prediction_reader import PredictedImage
    from objdisco.storage.run_folder import RunFolder

DEFAULT_MIN_SCORE = 0.5
_SAME_OBJECT_IOU = 0.5


class Selection:
    """Iterates over all of a run's images, each with only its chosen detections.

    `names` are all the topics' names, `classes` the distinct names of the kept ones, and `class_of` maps a kept
    topic to its index in `classes`.
    """

    def __init__(self, run: RunFolder, min_score: float, keep: Sequence[str] | None = None) -> None:
        self.run, self.min_score = run, min_score
        topic_set = run.topic_set()
        self.names = topic_set.names
        kept = topic_set.things if keep is None else []
        for name in keep or ():
            things = [topic for topic in topics_called(name, self.names) if topic_set.is_thing[topic]]
            if not things:
                raise ObjdiscoError(f"keep: '{name}' is a background topic, so it has no objects to export.")
            kept += things
        self.classes = tuple(dict.fromkeys(self.names[topic] for topic in kept))
        self.class_of = {topic: self.classes.index(self.names[topic]) for topic in kept}

    def __iter__(self) -> Iterator[PredictedImage]:
        for image in self.run.images():
            chosen: list[Detection] = []
            for detection in image.detections:
                wanted = detection.score >= self.min_score and detection.topic in self.class_of
                if wanted and not self._repeats(detection, chosen):
                    chosen.append(detection)
            yield replace(image, detections=tuple(chosen))

    def _repeats(self, detection: Detection, better: Sequence[Detection]) -> bool:
        """Two merged topics may each have found the same object."""
        name = self.names[detection.topic]
        boxes = [other.box for other in better if other.topic != detection.topic and self.names[other.topic] == name]
        return bool(boxes) and box_iou(np.array([detection.box]), np.array(boxes)).max() > _SAME_OBJECT_IOU
