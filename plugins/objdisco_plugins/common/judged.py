"""A labelled image's candidates, and what its labels say of each."""

from dataclasses import dataclass

import numpy as np

from objdisco import Analysis, Array, box_iou
from objdisco_plugins.common.true_boxes import rejected_boxes, true_boxes

_MIN_IOU = 0.5
_MIN_IOU_OF_A_MISFIT = 0.2  # a box that overlaps a known object this much is about that object


@dataclass(frozen=True, eq=False)
class Judged:
    """(n,) candidates of one image. `finds` is the index of the true object that each matches, or -1.

    Where labels are partial, a candidate that lies away from all of them may be right: it is not `is_known`.
    """

    finds: Array
    is_known: Array
    is_complete: bool

    @classmethod
    def of(cls, analysis: Analysis, topics: Array, boxes: Array) -> "Judged":
        if (truth := true_boxes(analysis, analysis.topic_set.names)) is None:
            truth, is_complete = (np.zeros(0, np.intp), np.zeros((0, 4))), False
        else:
            is_complete = not analysis.truth.partial
        overlaps = box_iou(boxes, truth[1])
        own = np.column_stack([np.full(len(boxes), _MIN_IOU - 1e-9), overlaps * (topics[:, None] == truth[0])])
        is_rejected = (box_iou(boxes, rejected_boxes(analysis)) >= _MIN_IOU).any(axis=1)
        is_known = is_complete | is_rejected | (overlaps >= _MIN_IOU_OF_A_MISFIT).any(axis=1)
        return cls(own.argmax(axis=1) - 1, np.asarray(is_known), is_complete)

    def are_right(self, kept: Array) -> Array:
        """For candidates that are kept, best first: only the first to find an object is right."""
        finds = self.finds[kept]
        is_first = np.isin(np.arange(len(kept)), np.unique(finds, return_index=True)[1])
        return np.asarray((finds >= 0) & is_first)
