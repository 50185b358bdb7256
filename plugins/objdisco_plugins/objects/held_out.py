"""What scores on held-out labels say: how to calibrate them, and how accurate they are."""

from typing import NamedTuple

import numpy as np

from objdisco import Array, box_iou
from objdisco_plugins.numerics.calibration import calibrated, fit_calibration
from objdisco_plugins.objects.homework import Sheet

_RECALL_OF_FOUND = 0.8  # where no image is complete, this share of the user's objects must reach 0.5


class Accuracy(NamedTuple):
    """Of the objects that score 0.5 or more, whatever their class, on complete images that were held out."""

    precision: float
    recall: float
    f1: float


def right_boxes(boxes: Array, scores: Array, true_boxes: Array) -> Array:
    """(n,) bool: each true box makes the best of those that fit it right."""
    is_right = np.zeros(len(boxes), bool)
    for fits in box_iou(true_boxes, boxes) >= 0.5:
        if (claims := fits * scores * ~is_right).any():
            is_right[claims.argmax()] = True
    return is_right


def calibrate(sheet: Sheet, boxes: Array, scores: Array, fallback: Array) -> tuple[Array, Accuracy | None]:
    """From held-out scores. Complete images show how often a score is right; partial ones only what is missed."""
    is_right, is_complete = np.zeros(len(scores), bool), np.zeros(len(scores), bool)
    for rows, said in sheet.spans():
        is_complete[rows] = said.complete
        is_right[rows] = right_boxes(boxes[rows], scores[rows], said.boxes)
    n_true = sum(len(said.boxes) for said in sheet.said if said.complete)
    if sum(said.complete and len(said.boxes) > 0 for said in sheet.said) < 2:
        found = calibrated(scores[is_right], fallback)
        if not len(found):
            return fallback, None
        needed = -np.quantile(np.log(found / (1 - found + 1e-9)), 1 - _RECALL_OF_FOUND)
        return fallback + np.array([0, np.clip(needed, 0, 1.5) * len(found) / (len(found) + 5)]), None
    judged = is_complete & (scores > 0.02)
    calibration = fit_calibration(scores[judged], is_right[judged])
    kept = is_right[judged][calibrated(scores[judged], calibration) >= 0.5]
    return calibration, Accuracy(
        float(kept.sum() / max(len(kept), 1)), float(kept.sum() / n_true), float(2 * kept.sum() / (len(kept) + n_true))
    )
