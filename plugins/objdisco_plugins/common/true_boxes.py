"""True objects as boxes in shares of the image, and how regions fall into boxes."""

import cv2
import numpy as np

from objdisco import Analysis, Array, Regions

_MIN_OBJECT_SHARE = 0.002


def true_boxes(analysis: Analysis, classes: tuple[str, ...]) -> tuple[Array, Array] | None:
    """(n,) indices into `classes` and (n, 4) boxes, or None if nothing is known about the image.

    Without boxes, each connected part of the class mask is an object. With only an image label, the image is.
    If `analysis.truth.partial`, the image may hold others: what lies outside these boxes is unknown, not background.
    """
    truth, image = analysis.truth, analysis.image
    if truth.objects is not None:
        size = np.array([image.width, image.height] * 2)
        found = [(classes.index(item.name), item.box / size) for item in truth.objects if item.name in classes]
    elif (class_map := truth.class_map(classes)) is not None:
        found = []
        for index in np.unique(class_map[class_map >= 0]):
            _, boxes, shares = connected_parts(class_map == index)
            found += [(index, box) for box in boxes[shares >= _MIN_OBJECT_SHARE]]
    elif truth.label in classes:
        found = [(classes.index(truth.label), np.array([0.0, 0.0, 1.0, 1.0]))]
    else:
        return None
    return np.array([index for index, _ in found], np.intp), np.reshape([box for _, box in found], (-1, 4))


def rejected_boxes(analysis: Analysis) -> Array:
    """(n, 4) boxes that the user marked as wrong."""
    size = [analysis.image.width, analysis.image.height] * 2
    return np.asarray(np.reshape(analysis.truth.rejected, (-1, 4)) / size)


def connected_parts(mask: Array) -> tuple[Array, Array, Array]:
    """An (h, w) image that numbers the n parts of a bool mask from 1, their boxes (n, 4) and their shares (n,)."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=4)
    corners, sides = stats[1:, :2], stats[1:, 2:4]
    return labels, np.hstack([corners, corners + sides]) / (mask.shape[::-1] * 2), stats[1:, 4] / mask.size


def box_masks(boxes: Array, shape: tuple[int, int]) -> Array:
    """(h, w, n) bool: the pixels whose centres lie in each box."""
    y, x = ((np.arange(length)[:, None] + 0.5) / length for length in shape)
    rows, columns = (boxes[:, 1] <= y) & (y < boxes[:, 3]), (boxes[:, 0] <= x) & (x < boxes[:, 2])
    return np.asarray(rows[:, None] & columns)


def shares_inside(regions: Regions, boxes: Array) -> Array:
    """(regions, boxes): the share of each region that lies in each box."""
    if not len(boxes):
        return np.zeros((len(regions), 0), np.float32)
    return regions.pool(box_masks(boxes, regions.shape))
