"""Learning the user's idea of an object: which candidates are one, and where their boxes' sides belong.

Both are corrections to what discovery believes, so a few labels change little, and many can overrule it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from objdisco import Array, box_iou
from objdisco_plugins.numerics.calibration import calibrated, fit_calibration
from objdisco_plugins.objects.guide import sigmoid
from objdisco_plugins.objects.rivals import after_rivalry
from objdisco_plugins.objects.said import Said
from objdisco_plugins.objects.vectors import Candidates, gaussian_kernel, mixed

_RECIPE = {"look": 0.8, "top": 0.4, "summary": 0.7, "cues": 0.9, "size": 0.5, "outline": 0.3}
_N_LANDMARKS, _SHARPNESS, _LINEAR_WEIGHT = 256, 0.25, 0.3
_PENALTY, _BOX_PENALTY, _TRUST = 0.2, 0.8, 0.8
_ANCHOR_WEIGHT = 50.0  # of all the unlabelled candidates together
_MAX_ROWS, _MIN_ROWS_PER_IMAGE, _N_FOLDS = 8000, 40, 4
MAX_IMAGES = _MAX_ROWS // _MIN_ROWS_PER_IMAGE
_RECALL_OF_FOUND = 0.8
_BLOCK = 4096

Scorer = dict[str, Array]


class Homework(NamedTuple):
    """One labelled image."""

    candidates: Candidates
    said: Said


class Accuracy(NamedTuple):
    """Of the objects that score 0.5 or more, whatever their class, on complete images that were held out."""

    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, eq=False)
class _Sheet:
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
        priority = (overlap > 0.35) + sigmoid(candidates.belief)
        rows = np.argsort(-priority, kind="stable")[: max(_MAX_ROWS // len(homework), _MIN_ROWS_PER_IMAGE)]
        kept.append(Homework(candidates[np.sort(rows)], said))
    return kept


def fit_scorer(
    homework: Sequence[Homework], anchors: Candidates, wanted: Array, calibration: Array
) -> tuple[Scorer, Accuracy | None]:
    """`anchors` are candidates of the whole collection, and `wanted` says for each how likely it is of a wanted kind.

    They hold the scores in place where the labels say nothing. `calibration` is discovery's own.
    """
    parts = [item.candidates for item in homework]
    sheet = _Sheet(Candidates.joined(parts), [item.said for item in homework], np.cumsum([0, *map(len, parts)]))
    everything, n_rows = Candidates.joined([sheet.candidates, anchors]), len(sheet.candidates)
    overlaps, nearest = _nearest_truth(sheet, sheet.candidates.boxes)
    scorer, features = _features(everything, np.append(overlaps > 0.4, np.zeros(len(anchors))), n_rows)
    folds = np.repeat(np.arange(len(parts)) % _N_FOLDS, np.diff(sheet.offsets))

    # Each row's box comes from a fit without its image, or the scores would expect better boxes than new images get.
    shifts, boxes = _fit_shifts(features[:n_rows], sheet.candidates.boxes, overlaps, nearest, folds)
    targets, weights = _targets(sheet, boxes)
    targets = np.append(targets, wanted * sigmoid(anchors.belief)).astype(np.float32)
    weights = np.append(weights, np.full(len(anchors), _ANCHOR_WEIGHT / max(len(anchors), 1))).astype(np.float32)
    regression = _Regression(features, _TRUST * everything.belief, targets, weights)
    coefficients, held_out = regression.fit(weights), np.zeros(n_rows, np.float32)
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds == fold)
        others = weights * ~np.isin(np.arange(len(weights)), rows)
        held_out[rows] = sigmoid(regression.logits(regression.fit(others))[rows])
    scorer["calibration"], accuracy = _calibrate(
        sheet, boxes, after_rivalry(boxes, held_out, sheet.offsets), calibration
    )
    scorer["weights"] = (scorer.pop("basis") @ np.column_stack([coefficients, shifts])).astype(np.float32)
    return scorer, accuracy


def score(scorer: Scorer, candidates: Candidates, offsets: Array | None = None) -> tuple[Array, Array]:
    """(n,) how likely each candidate is one of the objects, and its (n, 4) box. Duplicates score 0."""
    logits, boxes = candidates.belief, candidates.boxes
    if "weights" in scorer and len(candidates):
        blocks = (candidates[start : start + _BLOCK] for start in range(0, len(candidates), _BLOCK))
        outputs = np.vstack([_raw_features(scorer, part) @ scorer["weights"] for part in blocks])
        logits, boxes = _TRUST * logits + outputs[:, 0], _shifted(boxes, outputs[:, 1:])
    scores = after_rivalry(boxes, sigmoid(logits), offsets)
    return np.where(scores > 0, calibrated(scores, scorer["calibration"]), 0), boxes


def _raw_features(scorer: Scorer, candidates: Candidates) -> Array:
    points = mixed(candidates.vectors, _RECIPE)
    plain = np.column_stack([0.25 * candidates.belief, np.ones(len(points), np.float32)])
    return np.hstack([gaussian_kernel(points, scorer["landmarks"], _SHARPNESS), _LINEAR_WEIGHT * points, plain])


def _features(candidates: Candidates, is_near_object: Array, n_labelled: int) -> tuple[Scorer, Array]:
    """Landmarks, with the basis in which a plain penalty is the kernel's own (Nyström), and the features in it."""
    from scipy.linalg import block_diag

    labelled = np.arange(len(candidates)) < n_labelled
    chances = 3 * is_near_object + (sigmoid(candidates.belief) + 0.05) * np.where(labelled, 3, 0.3)
    rows = np.argsort(np.random.default_rng(0).exponential(size=len(chances)) / chances)[:_N_LANDMARKS]
    landmarks = mixed(candidates.vectors[rows], _RECIPE)
    values, vectors = np.linalg.eigh(gaussian_kernel(landmarks, landmarks, _SHARPNESS).astype(np.float64))
    basis = block_diag(vectors / np.sqrt(values.clip(min=1e-3)), np.eye(landmarks.shape[1] + 2)).astype(np.float32)
    scorer = {"landmarks": landmarks, "basis": basis}
    return scorer, _raw_features(scorer, candidates) @ basis


def _nearest_truth(sheet: _Sheet, boxes: Array) -> tuple[Array, Array]:
    """Each box's IoU with the true box that it overlaps most, and that box."""
    overlaps, nearest = np.zeros(len(boxes), np.float32), boxes.copy()
    for rows, said in sheet.spans():
        if len(said.boxes):
            pairs = box_iou(boxes[rows], said.boxes)
            overlaps[rows], nearest[rows] = pairs.max(axis=1), said.boxes[pairs.argmax(axis=1)]
    return overlaps, nearest


def _shifted(boxes: Array, shifts: Array) -> Array:
    moved = boxes + shifts.clip(-0.7, 0.45 * np.array([1, 1, 2, 2])).clip(min=[-1, -1, -0.45, -0.45]) * np.tile(
        boxes[:, 2:] - boxes[:, :2], 2
    )
    return np.asarray(moved.clip(0, 1), np.float32)


def _fit_shifts(features: Array, boxes: Array, overlaps: Array, nearest: Array, folds: Array) -> tuple[Array, Array]:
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
    total = sum(sums.values()) + _BOX_PENALTY * np.eye(features.shape[1], inputs.shape[1])

    def solved(moments: Array) -> Array:
        return np.linalg.solve(moments[:, :-4], moments[:, -4:]).astype(np.float32)

    held_out = boxes.copy()
    for fold, own in sums.items():
        held_out[folds == fold] = _shifted(boxes[folds == fold], features[folds == fold] @ solved(total - own))
    return solved(total), held_out


def _targets(sheet: _Sheet, boxes: Array) -> tuple[Array, Array]:
    """How right each box is, from 0 to 1, and whether the user's word settles that."""
    overlaps = _nearest_truth(sheet, boxes)[0]
    known = overlaps > 0.35
    for rows, said in sheet.spans():
        # A part of one of the user's objects is no object itself, even where the other objects are unknown.
        ruled_out = (_inside(boxes[rows], said.boxes) > 0.8) | (
            box_iou(boxes[rows], said.rejected).max(axis=1, initial=0) > 0.6
        )
        known[rows] |= ruled_out | (said.complete & (_inside(boxes[rows], said.unsure) < 0.5))
    return ((overlaps - 0.35) / 0.3).clip(0, 1), known


def _inside(boxes: Array, others: Array) -> Array:
    """(n,) the largest share of each box that lies in one of the others."""
    sides = np.minimum(boxes[:, None, 2:], others[:, 2:]) - np.maximum(boxes[:, None, :2], others[:, :2])
    return np.asarray(
        sides.clip(min=0).prod(axis=2).max(axis=1, initial=0) / ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1) + 1e-12)
    )


class _Regression:
    """Penalised logistic regression with an offset. One preconditioner serves the fits of all folds."""

    def __init__(self, features: Array, offset: Array, targets: Array, weights: Array) -> None:
        from scipy.linalg import cholesky, solve_triangular

        self._features, self._offset, self._targets = features, offset, targets
        curvature = (features.T * (weights * (0.03 + 0.15 * targets))) @ features + _PENALTY * np.eye(features.shape[1])
        self._root = solve_triangular(cholesky(curvature), np.eye(len(curvature))).astype(np.float32)

    def logits(self, coefficients: Array) -> Array:
        return np.asarray(self._offset + self._features @ coefficients)

    def fit(self, weights: Array) -> Array:
        from scipy.optimize import minimize

        def loss(point: Array) -> tuple[float, Array]:
            coefficients = self._root @ point.astype(np.float32)
            logits = self.logits(coefficients)
            value = (
                weights @ (np.logaddexp(0, logits) - self._targets * logits)
                + _PENALTY * coefficients @ coefficients / 2
            )
            slope = (weights * (sigmoid(logits) - self._targets)) @ self._features + _PENALTY * coefficients
            return float(value), (slope @ self._root).astype(np.float64)

        found = minimize(loss, np.zeros(len(self._root)), jac=True, method="L-BFGS-B", options={"maxiter": 12})
        return np.asarray(self._root @ found.x.astype(np.float32))


def right_boxes(boxes: Array, scores: Array, true_boxes: Array) -> Array:
    """(n,) bool: each true box makes the best of those that fit it right."""
    is_right = np.zeros(len(boxes), bool)
    for fits in box_iou(true_boxes, boxes) >= 0.5:
        if (claims := fits * scores * ~is_right).any():
            is_right[claims.argmax()] = True
    return is_right


def _calibrate(sheet: _Sheet, boxes: Array, scores: Array, fallback: Array) -> tuple[Array, Accuracy | None]:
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
