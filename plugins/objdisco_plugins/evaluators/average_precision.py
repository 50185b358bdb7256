"""PASCAL VOC's matching of detections to true boxes, and its average precision."""

from typing import Literal

import numpy as np

from objdisco import Array
from objdisco_plugins.evaluators.truth_boxes import MIN_IOU, TruthBoxes

Rule = Literal["2006", "2007", "all_points"]

FALSE, TRUE, FIRST_ON_DIFFICULT, REPEAT_ON_DIFFICULT, ON_CROWD = range(5)
"""What became of a detection."""


def match(boxes: Array, truth: TruthBoxes) -> Array:
    """(n,) outcomes of one image's (n, 4) boxes, best first, against one class's true boxes.

    Each box claims the object that it overlaps most, even if that one is taken and another is free.
    A box that would be wrong does not count if it lies in a crowd.
    """
    overlaps = truth.overlaps(boxes)
    outcomes = np.where((overlaps[:, truth.crowd] >= MIN_IOU).any(axis=1), ON_CROWD, FALSE).astype(np.int8)
    overlaps[:, truth.crowd] = 0
    taken = set()
    for index in np.flatnonzero(overlaps.max(axis=1, initial=0) >= MIN_IOU):
        box = overlaps[index].argmax()
        if truth.difficult[box]:
            outcomes[index] = REPEAT_ON_DIFFICULT if box in taken else FIRST_ON_DIFFICULT
        elif box not in taken:
            outcomes[index] = TRUE
        taken.add(box)
    return outcomes


def precision_recall(outcomes: Array, n_positives: int, rule: Rule) -> tuple[Array, Array]:
    """Precision and recall after each of a class's detections, from their outcomes, best first."""
    counted = (FALSE, TRUE, REPEAT_ON_DIFFICULT) if rule == "2006" else (FALSE, TRUE)
    hits = np.cumsum(outcomes[np.isin(outcomes, counted)] == TRUE)
    return hits / np.arange(1, len(hits) + 1), hits / n_positives


def average_precision(outcomes: Array, n_positives: int, rule: Rule) -> float:
    """The mean of the best precision at or beyond each recall: at 11 recalls, or at all of them."""
    precision, recall = precision_recall(outcomes, n_positives, rule)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    if rule == "all_points":
        return float(envelope @ np.diff(recall, prepend=0))
    return float(np.append(envelope, 0)[np.searchsorted(recall, np.arange(11) / 10)].mean())
