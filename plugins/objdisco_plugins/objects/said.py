"""All that the user has said about one image, in the one form that the learner reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from objdisco import Analysis, Array, Truth, box_iou
from objdisco_plugins.common.true_boxes import true_boxes
from objdisco_plugins.objects.vectors import candidates_of

_MIN_EXAMPLE_IOU, _EXAMPLES_PER_OBJECT = 0.35, 2


@dataclass(frozen=True, eq=False)
class Said:
    """The objects' `boxes` (n, 4) and `topics` (n,), the `rejected` boxes, and the boxes of crowds and of other things
    that are `unsure`. Boxes are in shares of the image. If the image is `complete`, it holds no other object.
    """

    boxes: Array
    topics: Array
    rejected: Array
    unsure: Array
    complete: bool

    @classmethod
    def of(cls, truth: Truth, names: Sequence[str], width: int, height: int) -> "Said":
        def shares(boxes: Sequence[Sequence[float]]) -> Array:
            return np.asarray(np.reshape(boxes, (-1, 4)) / ((width, height) * 2), np.float32)

        objects = [item for item in truth.objects or () if item.name in names and not item.crowd]
        return cls(
            shares([item.box for item in objects]),
            np.array([names.index(item.name) for item in objects], np.intp),
            shares(truth.rejected),
            shares([item.box for item in truth.objects or () if item.crowd]),
            truth.objects is not None and not truth.partial,
        )

    @classmethod
    def about(cls, analysis: Analysis) -> "Said":
        """A class mask gives its connected parts, and the label of a whole image is that of its likeliest object."""
        truth, image, topic_set = analysis.truth, analysis.image, analysis.topic_set
        said = cls.of(truth, topic_set.names, image.width, image.height)
        if truth.objects is not None or (found := true_boxes(analysis, topic_set.names)) is None:
            return said
        topics, boxes = found
        if truth.mask is None:
            candidates = candidates_of(analysis)
            boxes = candidates.boxes[np.argsort(-candidates.belief)[:1]]
        kept = np.flatnonzero(np.isin(topics[: len(boxes)], topic_set.things))
        return cls(boxes[kept], topics[kept], said.rejected, said.unsure, truth.mask is not None and not truth.partial)

    def examples(self, boxes: Array) -> Array:
        """(m,) the topic of each of the candidates that best fit one of the objects, and -1 for the rest."""
        topics, overlaps = np.full(len(boxes), -1), box_iou(self.boxes, boxes)
        for index, row in enumerate(overlaps if len(boxes) else ()):
            best = np.argsort(-row, kind="stable")[:_EXAMPLES_PER_OBJECT]
            fits = (row[best] >= np.where(best == best[0], _MIN_EXAMPLE_IOU, 0.5)) & (
                overlaps[:, best].argmax(axis=0) == index
            )
            topics[best[fits]] = self.topics[index]
        return topics
