"""Learning the user's idea of an object: which candidates are one, and where their boxes' sides belong.

Both are corrections to what discovery believes, so a few labels change little, and many can overrule it.
"""

from collections.abc import Sequence

import numpy as np

from objdisco import Array
from objdisco_plugins.numerics.calibration import calibrated
from objdisco_plugins.objects.box_shifts import fit_shifts, shifted
from objdisco_plugins.objects.guide import sigmoid
from objdisco_plugins.objects.held_out import Accuracy, calibrate
from objdisco_plugins.objects.homework import Homework, Sheet, nearest_truth, targets_of
from objdisco_plugins.objects.regression import LogisticRegression
from objdisco_plugins.objects.rivals import after_rivalry
from objdisco_plugins.objects.vectors import Candidates, gaussian_kernel, mixed

_RECIPE = {"look": 0.8, "top": 0.4, "summary": 0.7, "cues": 0.9, "size": 0.5, "outline": 0.3}
_N_LANDMARKS, _SHARPNESS, _LINEAR_WEIGHT = 256, 0.25, 0.3
_TRUST = 0.8  # in discovery's log odds
_ANCHOR_WEIGHT = 50.0  # of all the unlabelled candidates together
_N_FOLDS = 4
_BLOCK = 4096

Scorer = dict[str, Array]


def fit_scorer(
    homework: Sequence[Homework], anchors: Candidates, wanted: Array, calibration: Array
) -> tuple[Scorer, Accuracy | None]:
    """`anchors` are candidates of the whole collection, and `wanted` says for each how likely it is of a wanted kind.

    They hold the scores in place where the labels say nothing. `calibration` is discovery's own.
    """
    parts = [item.candidates for item in homework]
    sheet = Sheet(Candidates.joined(parts), [item.said for item in homework], np.cumsum([0, *map(len, parts)]))
    everything, n_rows = Candidates.joined([sheet.candidates, anchors]), len(sheet.candidates)
    overlaps, nearest = nearest_truth(sheet, sheet.candidates.boxes)
    scorer, features = _features(everything, np.append(overlaps > 0.4, np.zeros(len(anchors))), n_rows)
    folds = np.repeat(np.arange(len(parts)) % _N_FOLDS, np.diff(sheet.offsets))

    # Each row's box comes from a fit without its image, or the scores would expect better boxes than new images get.
    shifts, boxes = fit_shifts(features[:n_rows], sheet.candidates.boxes, overlaps, nearest, folds)
    targets, weights = targets_of(sheet, boxes)
    targets = np.append(targets, wanted * sigmoid(anchors.belief)).astype(np.float32)
    weights = np.append(weights, np.full(len(anchors), _ANCHOR_WEIGHT / max(len(anchors), 1))).astype(np.float32)
    regression = LogisticRegression(features, _TRUST * everything.belief, targets, weights)
    coefficients, held_out = regression.fit(weights), np.zeros(n_rows, np.float32)
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds == fold)
        others = weights * ~np.isin(np.arange(len(weights)), rows)
        held_out[rows] = sigmoid(regression.logits(regression.fit(others))[rows])
    scorer["calibration"], accuracy = calibrate(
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
        logits, boxes = _TRUST * logits + outputs[:, 0], shifted(boxes, outputs[:, 1:])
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
