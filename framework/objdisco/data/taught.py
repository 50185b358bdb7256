"""What the user said about the images that a model was taught from. It takes the place of guesses on them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from objdisco.base.aliases import Array
from objdisco.data.dataset import Box, TrueObject, Truth
from objdisco.data.masks import Rle, box_iou, decode_mask, encode_mask, mask_area, mask_box
from objdisco.data.prediction import Detection, Prediction, label_png
from objdisco.data.topics import TopicSet

_SAME_OBJECT_IOU = 0.5


def is_labelled(truth: Truth) -> bool:
    """Whether the user has said anything at all about the image."""
    return truth.has_object is not None or truth.mask is not None or bool(truth.rejected)


@dataclass(frozen=True)
class UserObject:
    """A `TrueObject` under its topic's index, which outlasts a change of name."""

    topic: int
    box: Box
    mask: Rle | None
    crowd: bool
    difficult: bool


@dataclass(frozen=True)
class UserLabels:
    """One image's labels. They are `complete` if the image holds no other object. `topic` is the whole image's."""

    truth_digest: str
    objects: tuple[UserObject, ...]
    rejected: tuple[Box, ...]
    complete: bool
    topic: int | None
    label_png: bytes | None

    @classmethod
    def of(cls, truth: Truth, topic_set: TopicSet, shape: tuple[int, int]) -> UserLabels:
        """`shape` is the image's (height, width)."""
        names, class_map = topic_set.names, truth.class_map(topic_set.names)
        objects = truth.objects
        if objects is None and class_map is not None:
            objects = tuple(_connected_objects(class_map, topic_set, shape))
        return cls(
            truth.digest(),
            tuple(
                UserObject(names.index(item.name), item.box, item.mask, item.crowd, item.difficult)
                for item in objects or ()
                if item.name in names
            ),
            truth.rejected,
            objects is not None and not truth.partial,
            names.index(truth.label) if truth.label in names else None,
            None if class_map is None else label_png(class_map.clip(min=-1), len(names), shape),
        )

    @property
    def boxes_without_mask(self) -> Array:
        """(n, 4), in the order of `objects`."""
        return np.array([item.box for item in self.objects if item.mask is None], np.float64).reshape(-1, 4)

    def applied_to(self, guess: Prediction, outlines: Sequence[Rle], topic_set: TopicSet) -> Prediction:
        """The user's objects, then any guesses that may join them. `outlines` are for `boxes_without_mask`."""
        masks = iter(outlines)
        own = []
        for item in self.objects:
            rle = item.mask or next(masks)
            own.append(
                Detection(item.topic, 1.0, item.box, mask_area(rle), rle, "user", None, item.crowd, item.difficult)
            )
        known = np.reshape([*(item.box for item in own), *self.rejected], (-1, 4))
        overlaps = box_iou(guess.boxes, known).max(axis=1, initial=0)
        new = (item for item, overlap in zip(guess.detections, overlaps, strict=True) if overlap < _SAME_OBJECT_IOU)
        detections = (*own, *(() if self.complete else new))
        topic = detections[0].topic if detections else guess.topic
        return replace(
            guess,
            score=1.0 if own else 0.0 if self.complete else guess.score,
            topic=topic if self.topic is None else self.topic,
            detections=detections,
            label_png=self.label_png or self._painted(own, guess, topic_set),
            checked=self.complete,
            doubt=None,
        )

    def _painted(self, own: Sequence[Detection], guess: Prediction, topic_set: TopicSet) -> bytes:
        shape = guess.height, guess.width
        labels = np.full(shape, -1, np.int16) if self.complete else guess.label_map.astype(np.int16) - 1
        for x0, y0, x1, y1 in np.rint(self.rejected).astype(int).clip(min=0).reshape(-1, 4):
            labels[y0:y1, x0:x1] = -1
        for item in sorted(own, key=lambda item: -item.area):  # a small object may lie within a large one
            labels[decode_mask(item.rle, shape)] = item.topic
        return label_png(labels, len(topic_set.names), shape)


def _connected_objects(class_map: Array, topic_set: TopicSet, shape: tuple[int, int]) -> Iterator[TrueObject]:
    """With only a class mask, each connected part of a thing's class is an object."""
    for topic in np.intersect1d(class_map, topic_set.things).astype(int):
        n_parts, parts = cv2.connectedComponents((class_map == topic).astype(np.uint8))
        for part in range(1, n_parts):
            if mask_area(rle := encode_mask(parts == part, shape)):
                yield TrueObject(topic_set.names[topic], tuple(mask_box(rle).tolist()), mask=rle)
