"""Non-maximum suppression: of the candidates that stand for one object, the best is kept."""

import numpy as np

from objdisco.base.aliases import Array
from objdisco.data.masks import box_iou


def non_maximum_suppression(scores: Array, clashes: Array) -> Array:
    """The indices of the candidates that no better, kept candidate clashes with, best first.

    `clashes[i, j]` of an (n, n) bool matrix says that keeping i rules out j. Of equal scores, the first wins.
    """
    is_free, kept = np.ones(len(scores), bool), []
    for index in np.argsort(-scores, kind="stable").tolist():
        if is_free[index]:
            is_free &= ~clashes[index]
            kept.append(index)
    return np.array(kept, np.intp)


def distinct_boxes(boxes: Array, scores: Array, max_iou: float, groups: Array | None = None) -> Array:
    """Non-maximum suppression of (n, 4) boxes by their overlap. With (n,) `groups`, only boxes of one group compete."""
    clashes = box_iou(boxes, boxes) > max_iou
    return non_maximum_suppression(scores, clashes if groups is None else clashes & (groups[:, None] == groups))
