"""Platt's scaling: turns scores that only rank into probabilities of being right."""

import numpy as np

from objdisco import Array

_NEAR_BEST, _MIN_F1_TO_LIFT = 0.9, 0.4
_MIN_SLOPE = 0.2  # a few examples must never flatten or reverse the ranking


def fit_calibration(scores: Array, is_right: Array, cues: Array | None = None) -> Array:
    """(2,) slope and offset for `calibrated`, from (n,) scores in 0 to 1 of examples that the scorer did not see.

    The slope is drawn towards 1 and the offset towards 0, so with few examples the scores change little.
    (n, c) `cues` of about unit spread add a weight each, which is drawn towards 0.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    inputs = _inputs(scores, cues)
    n_cues = inputs.shape[1] - 2
    start, pull = np.array([1.0, 0.0, *[0.0] * n_cues]), np.array([1.0, 0.25, *[1.0] * n_cues])

    def loss(weights: Array) -> tuple[float, Array]:
        logits, change = inputs @ weights, weights - start
        value = (np.logaddexp(0, logits) - is_right * logits).sum() + pull @ change**2 / 2
        return value, inputs.T @ (expit(logits) - is_right) + pull * change

    weights = np.asarray(minimize(loss, start, jac=True, bounds=[(_MIN_SLOPE, None), *[(None, None)] * (1 + n_cues)]).x)
    weights[1] += _lift(inputs @ weights, is_right)
    return weights


def _lift(logits: Array, is_right: Array) -> float:
    """The least rise of the log odds that brings the F1 at 0.5 close to the best threshold's.

    Where a few images leave half of their objects unlabelled, every object is right a little less than half of the
    time, and a faithful 0.5 would export nothing.
    """
    order = np.argsort(-logits, kind="stable")
    f1 = 2 * np.cumsum(is_right[order]) / (np.arange(1, len(order) + 1) + is_right.sum())
    if f1.max(initial=0) < _MIN_F1_TO_LIFT:
        return 0.0
    return max(0.0, 1e-3 - float(logits[order][(f1 >= _NEAR_BEST * f1.max()).argmax()]))


def calibrated(scores: Array, calibration: Array, cues: Array | None = None) -> Array:
    """(n,) probabilities. Without `cues`, they are in the same order as the scores."""
    return np.asarray(np.exp(-np.logaddexp(0, -_inputs(scores, cues) @ calibration)))


def _inputs(scores: Array, cues: Array | None) -> Array:
    return np.column_stack([_logit(scores), np.ones(len(scores)), *([] if cues is None else [cues])])


def _logit(scores: Array) -> Array:
    clipped = np.clip(scores, 1e-9, 1 - 1e-9, dtype=float)
    return np.asarray(np.log(clipped) - np.log1p(-clipped))
