"""What scores on held-out labels say: how to calibrate them, and how accurate they are."""

from typing import NamedTuple

import numpy as np

from objdisco import Array, box_iou
from objdisco_plugins.numerics.calibration import calibrated, fit_calibration
from objdisco_plugins.objects.homework import Sheet

_RECALL_OF_FOUND = 0.8
_MIN_VERDICTS, _MIN_SCORE = 10, 0.02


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
    """From held-out scores. Complete images and rejected boxes show how often a score is wrong; boxes alone do not."""
    is_right, is_rejected, is_complete = np.zeros((3, len(scores)), bool)
    for rows, said in sheet.spans():
        is_complete[rows] = said.complete
        is_right[rows] = right_boxes(boxes[rows], scores[rows], said.boxes)
        is_rejected[rows] = right_boxes(boxes[rows], scores[rows], said.rejected)
    has_complete = sum(said.complete and len(said.boxes) > 0 for said in sheet.said) >= 2
    has_verdicts = min(is_rejected.sum(), is_right.sum()) >= _MIN_VERDICTS
    if not has_complete and not has_verdicts:
        return fallback if is_rejected.any() else _raised(fallback, scores[is_right]), None
    judged = (is_complete | (has_verdicts & (is_right | is_rejected))) & (scores > _MIN_SCORE)
    calibration = fit_calibration(scores[judged], is_right[judged])
    if not has_complete:
        return calibration, None
    kept = is_right[is_complete & (calibrated(scores, calibration) >= 0.5)]
    n_right, n_true = int(kept.sum()), sum(len(said.boxes) for said in sheet.said if said.complete)
    return calibration, Accuracy(n_right / max(len(kept), 1), n_right / n_true, 2 * n_right / (len(kept) + n_true))


def _raised(calibration: Array, right_scores: Array) -> Array:
    """The calibration, moved up until most of the user's objects would be exported. Few objects move it little."""
    if not len(found := calibrated(right_scores, calibration)):
        return calibration
    needed = -np.quantile(np.log(found / (1 - found + 1e-9)), 1 - _RECALL_OF_FOUND)
    return np.asarray(calibration + np.array([0, np.clip(needed, 0, 1.5) * len(found) / (len(found) + 5)]))
