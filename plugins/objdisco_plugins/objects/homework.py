"""The labelled images' candidates, and what the user's word says about each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from objdisco import Array, box_iou
from objdisco_plugins.objects.guide import sigmoid
from objdisco_plugins.objects.said import Said
from objdisco_plugins.objects.vectors import Candidates

_MAX_ROWS, _MIN_ROWS_PER_IMAGE = 8000, 40
MAX_IMAGES = _MAX_ROWS // _MIN_ROWS_PER_IMAGE
_WRONG_IOU, _RIGHT_IOU = 0.35, 0.65
_REJECTION_WEIGHT = 4  # the user has looked at this very box


class Homework(NamedTuple):
    """One labelled image."""

    candidates: Candidates
    said: Said


@dataclass(frozen=True, eq=False)
class Sheet:
    """The labelled images' candidates in one table. Image i has the rows from `offsets[i]` to `offsets[i + 1]`."""

    candidates: Candidates
    said: list[Said]
    offsets: Array

    def spans(self) -> list[tuple[slice, Said]]:
        return [(slice(*self.offsets[index : index + 2]), said) for index, said in enumerate(self.said)]


def trimmed(homework: Sequence[Homework]) -> list[Homework]:
    """A bounded amount: each image keeps the candidates that matter most."""
    kept = []
    for candidates, said in homework[:MAX_IMAGES]:
        overlap = box_iou(candidates.boxes, np.vstack([said.boxes, said.rejected])).max(axis=1, initial=0)
        priority = (overlap > _WRONG_IOU) + sigmoid(candidates.belief)
        rows = np.argsort(-priority, kind="stable")[: max(_MAX_ROWS // len(homework), _MIN_ROWS_PER_IMAGE)]
        kept.append(Homework(candidates[np.sort(rows)], said))
    return kept


def nearest_truth(sheet: Sheet, boxes: Array) -> tuple[Array, Array]:
    """Each box's IoU with the true box that it overlaps most, and that box."""
    overlaps, nearest = np.zeros(len(boxes), np.float32), boxes.copy()
    for rows, said in sheet.spans():
        if len(said.boxes):
            pairs = box_iou(boxes[rows], said.boxes)
            overlaps[rows], nearest[rows] = pairs.max(axis=1), said.boxes[pairs.argmax(axis=1)]
    return overlaps, nearest


def targets_of(sheet: Sheet, boxes: Array) -> tuple[Array, Array]:
    """How right each box is, from 0 to 1, and how much that counts: 0 where the user's word does not settle it."""
    overlaps = nearest_truth(sheet, boxes)[0]
    weights = (overlaps > _WRONG_IOU).astype(np.float32)
    for rows, said in sheet.spans():
        # A part of one of the user's objects is no object itself, even where the other objects are unknown.
        is_part = _inside(boxes[rows], said.boxes) > 0.8
        weights[rows][is_part | (said.complete & (_inside(boxes[rows], said.unsure) < 0.5))] = 1
        is_rejected = box_iou(boxes[rows], said.rejected).max(axis=1, initial=0) > 0.6
        weights[rows][is_rejected & (overlaps[rows] <= _WRONG_IOU)] = _REJECTION_WEIGHT
    return ((overlaps - _WRONG_IOU) / (_RIGHT_IOU - _WRONG_IOU)).clip(0, 1), weights


def _inside(boxes: Array, others: Array) -> Array:
    """(n,) the largest share of each box that lies in one of the others."""
    sides = np.minimum(boxes[:, None, 2:], others[:, 2:]) - np.maximum(boxes[:, None, :2], others[:, :2])
    return np.asarray(
        sides.clip(min=0).prod(axis=2).max(axis=1, initial=0) / ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1) + 1e-12)
    )
