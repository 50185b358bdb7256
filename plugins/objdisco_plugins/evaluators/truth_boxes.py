"""An image's true boxes as arrays, and what the evaluators of boxes ask of the labels."""

from dataclasses import dataclass

import numpy as np

from objdisco import Array, Dataset, Truth, box_iou

MIN_IOU = 0.5


@dataclass(frozen=True, eq=False)
class TruthBoxes:
    """(m, 4) `boxes`, with each one's class name and flags."""

    boxes: Array
    names: Array
    difficult: Array
    crowd: Array

    @classmethod
    def of(cls, truth: Truth) -> "TruthBoxes":
        objects = truth.objects or ()
        difficult, crowd = np.array([(item.difficult, item.crowd) for item in objects], bool).reshape(-1, 2).T
        return cls(truth.boxes, np.array([item.name for item in objects], object), difficult, crowd)

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def counts(self) -> Array:
        """(m,) bool: the objects that must be found."""
        return np.asarray(~self.difficult & ~self.crowd)

    def of_class(self, name: str) -> "TruthBoxes":
        own = self.names == name
        return TruthBoxes(self.boxes[own], self.names[own], self.difficult[own], self.crowd[own])

    def overlaps(self, boxes: Array) -> Array:
        """(n, m) IoU of (n, 4) boxes with the true ones. With a crowd, it is the share of the box inside."""
        overlaps = box_iou(boxes, self.boxes)
        if self.crowd.any():
            crowds = self.boxes[self.crowd]
            sides = np.minimum(boxes[:, None, 2:], crowds[:, 2:]) - np.maximum(boxes[:, None, :2], crowds[:, :2])
            areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1, keepdims=True)
            overlaps[:, self.crowd] = sides.clip(min=0).prod(axis=2) / np.maximum(areas, 1e-12)
        return overlaps


def is_complete(truth: Truth) -> bool:
    """Whether all the image's objects are known. Only then can a predicted box be called wrong."""
    return truth.objects is not None and not truth.partial


def lacking_boxes(dataset: Dataset) -> str | None:
    """What `Evaluator.start` returns, for an evaluator that counts wrong boxes."""
    boxed = [sample.truth for sample in dataset.test if sample.truth.objects]
    if any(map(is_complete, boxed)):
        return None
    return "images in which every object has a box" if boxed else "true boxes"
