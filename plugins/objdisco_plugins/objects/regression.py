"""Logistic regression with soft targets and an offset, neither of which scikit-learn's takes."""

import numpy as np

from objdisco import Array
from objdisco_plugins.objects.guide import sigmoid

_PENALTY = 0.2


class LogisticRegression:
    """One preconditioner serves the fits of all folds."""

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
