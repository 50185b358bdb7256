"""Candidates that share pixels compete. A whole and its part are rarely both objects, though they may be."""

import numpy as np

from objdisco import Array, kernel

_SAME_OBJECT_IOU = 0.5
_STRENGTH, _MAX_LOSS = 1.3, 0.95
_NEGLIGIBLE = 0.005


def after_rivalry(boxes: Array, scores: Array, offsets: Array | None = None) -> Array:
    """(n,) scores, once each candidate has given way to the better ones that it lies in or holds.

    A duplicate falls to 0. If the rows are of several images, image i has those from `offsets[i]` to `offsets[i + 1]`.
    """
    offsets = np.array([0, len(scores)]) if offsets is None else offsets
    return _compete(np.array(boxes, np.float32), np.array(scores, np.float32), np.array(offsets, np.int64))


@kernel
def _compete(boxes: Array, scores: Array, offsets: Array) -> Array:
    final, left = np.zeros_like(scores), scores.copy()
    areas = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    for image in range(len(offsets) - 1):
        start, end = offsets[image], offsets[image + 1]
        while end > start and left[start:end].max() >= _NEGLIGIBLE:
            best = start + left[start:end].argmax()
            final[best], left[best] = left[best], 0
            for other in range(start, end):
                width = min(boxes[best, 2], boxes[other, 2]) - max(boxes[best, 0], boxes[other, 0])
                height = min(boxes[best, 3], boxes[other, 3]) - max(boxes[best, 1], boxes[other, 1])
                if left[other] < _NEGLIGIBLE or width <= 0 or height <= 0:
                    continue
                shared, smaller, larger = width * height, min(areas[best], areas[other]), max(areas[best], areas[other])
                if shared > _SAME_OBJECT_IOU * (smaller + larger - shared):
                    left[other] = 0
                else:
                    nested = (shared / smaller) ** 2 * (smaller / larger) ** 0.15
                    left[other] *= 1 - min(_STRENGTH * nested * final[best] / (final[best] + scores[other]), _MAX_LOSS)
    return final
