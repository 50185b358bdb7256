"""A second round of prompts, at the patches that look like the middle of one of the user's objects."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from objdisco import Array, box_iou, distinct_boxes
from objdisco_plugins.objects.guide import Votes, vote_targets
from objdisco_plugins.objects.view import View

_HEAT_RIDGE, _BOX_RIDGE = 3.0, 6.0
_UNKNOWN_WEIGHT = 0.03  # of a patch outside the boxes, where the labels are partial
_MIN_HEAT, _FOUND_IOU = 0.2, 0.6


class Moments(NamedTuple):
    """The sums that the two regressions need. Each matrix has the inputs' products, then those with the targets."""

    heat: Array
    box: Array


def moments_of(view: View, votes: Votes, boxes: Array, complete: bool) -> Moments:
    """From one view's true boxes, in shares of the view."""
    inputs, (distances, heat, weights) = _inputs(view, votes), vote_targets(boxes, view.grid)
    known = np.where(heat > 0, 1 + 4 * weights, 1 if complete else _UNKNOWN_WEIGHT).astype(np.float32)
    inside = np.flatnonzero(weights)
    reach = np.hstack([inputs[inside], np.log(distances[inside] + 0.5)])
    return Moments((inputs.T * known) @ np.column_stack([inputs, heat]), (inputs[inside].T * weights[inside]) @ reach)


def fit_second_guide(moments: Iterable[Moments]) -> Array:
    """(inputs, 5) weights that give a patch's heat, and the logarithms of its distances to the sides of its box."""
    totals = None
    for item in moments:
        totals = item if totals is None else Moments(totals.heat + item.heat, totals.box + item.box)
    assert totals is not None
    size = len(totals.heat)
    solutions = [
        np.linalg.solve(sums[:, :size] + ridge * np.eye(size), sums[:, size:])
        for sums, ridge in zip(totals, (_HEAT_RIDGE, _BOX_RIDGE), strict=True)
    ]
    return np.hstack(solutions, dtype=np.float32)


def missed_boxes(weights: Array, view: View, votes: Votes, found: Array) -> Array:
    """The boxes of the objects that the view seems to hold, and that are not among those `found`."""
    outputs = _inputs(view, votes) @ weights
    hot = np.flatnonzero(outputs[:, 0] > _MIN_HEAT)
    reach = (np.exp(outputs[hot, 1:].clip(max=5)) - 0.5).clip(min=0.2) / (view.grid[::-1] * 2)
    boxes = np.hstack([view.centres[hot] - reach[:, :2], view.centres[hot] + reach[:, 2:]]).clip(0, 1)
    boxes = boxes[distinct_boxes(boxes, outputs[hot, 0], 0.4)]
    return np.asarray(boxes[box_iou(boxes, found).max(axis=1, initial=0) < _FOUND_IOU])


def _inputs(view: View, votes: Votes) -> Array:
    voted = np.abs(votes.boxes - np.tile(view.centres, 2)) * (view.grid[::-1] * 2)
    parts = 3 * view.directions, 0.15 * view.shapes, 2 * votes.heat, np.log(voted + 0.5), np.full(len(voted), 5)
    return np.column_stack(parts).astype(np.float32)
