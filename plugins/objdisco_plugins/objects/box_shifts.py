"""Learning how the user draws a box: how tight it is, and how it completes an object that is partly hidden."""

import numpy as np

from objdisco import Array

_PENALTY = 0.8
_OUTWARDS, _INWARDS = 0.7, 0.45


def shifted(boxes: Array, shifts: Array) -> Array:
    """Each side moved by a share of the box's size. No box can turn inside out."""
    shifts = shifts.clip([-_OUTWARDS] * 2 + [-_INWARDS] * 2, [_INWARDS] * 2 + [_OUTWARDS] * 2)
    return np.asarray((boxes + shifts * np.tile(boxes[:, 2:] - boxes[:, :2], 2)).clip(0, 1), np.float32)


def fit_shifts(features: Array, boxes: Array, overlaps: Array, nearest: Array, folds: Array) -> tuple[Array, Array]:
    """Weights that move a box's sides, in shares of its size, and the boxes as fits without their fold move them."""
    rows = np.flatnonzero(overlaps > 0.3)
    objects = np.unique(nearest[rows], axis=0, return_inverse=True)[1].ravel()
    weights = overlaps[rows] ** 3 / np.bincount(objects, overlaps[rows] ** 2)[objects]
    targets = ((nearest[rows] - boxes[rows]) / np.tile(boxes[rows, 2:] - boxes[rows, :2], 2)).clip(-0.7, 0.7)
    weighted, inputs = (features[rows].T * weights).astype(np.float32), np.hstack([features[rows], targets])
    sums = {
        fold: (weighted[:, folds[rows] == fold] @ inputs[folds[rows] == fold]).astype(np.float64)
        for fold in np.unique(folds)
    }
    total = sum(sums.values()) + _PENALTY * np.eye(features.shape[1], inputs.shape[1])

    def solved(moments: Array) -> Array:
        return np.linalg.solve(moments[:, :-4], moments[:, -4:]).astype(np.float32)

    held_out = boxes.copy()
    for fold, own in sums.items():
        held_out[folds == fold] = shifted(boxes[folds == fold], features[folds == fold] @ solved(total - own))
    return solved(total), held_out
