"""Platt's scaling: turns scores that only rank into probabilities of being right."""

import numpy as np

from objdisco import Array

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

    return np.asarray(minimize(loss, start, jac=True, bounds=[(_MIN_SLOPE, None), *[(None, None)] * (1 + n_cues)]).x)


def calibrated(scores: Array, calibration: Array, cues: Array | None = None) -> Array:
    """(n,) probabilities. Without `cues`, they are in the same order as the scores."""
    return np.asarray(np.exp(-np.logaddexp(0, -_inputs(scores, cues) @ calibration)))


def _inputs(scores: Array, cues: Array | None) -> Array:
    return np.column_stack([_logit(scores), np.ones(len(scores)), *([] if cues is None else [cues])])


def _logit(scores: Array) -> Array:
    clipped = np.clip(scores, 1e-9, 1 - 1e-9, dtype=float)
    return np.asarray(np.log(clipped) - np.log1p(-clipped))
