"""A kernel ridge classifier, fitted once on all the samples and once without each fold."""

import numpy as np

from objdisco import Array, FitContext

_LINEAR_WEIGHT = 0.5


def kernel_features(points: Array, landmarks: Array) -> Array:
    """(n, d + m + 1) float32: the points, their Gaussian likeness to m landmarks, and a constant."""
    likeness = points @ (2 * landmarks.T)
    likeness -= (points**2).sum(axis=1, keepdims=True)
    likeness -= (landmarks**2).sum(axis=1)
    np.exp(likeness.clip(-30, 0, out=likeness), out=likeness)
    return np.hstack([points, likeness, np.ones((len(points), 1), np.float32)])


def fit_kernel_ridge(
    points: Array, labels: Array, folds: Array, n_folds: int, n_landmarks: int, ridge: float, context: FitContext
) -> tuple[Array, Array]:
    """Landmarks, and (n_folds + 1, features, K) weights that map `kernel_features` to one-hot labels.

    Weights f are fitted without the points of fold f, and the last on all. Points of fold `n_folds` are in
    every fit. Rare labels count for more.
    """
    from scipy import linalg

    assert context.topic_set is not None
    targets = np.eye(len(context.topic_set), dtype=np.float32)
    importance = np.bincount(labels)[labels] ** -0.5
    importance /= importance.mean()
    chosen = context.rng.choice(len(points), min(n_landmarks, len(points)), False, importance / len(points))
    landmarks, n_linear = points[chosen], points.shape[1]
    # Nystrom: in this basis, a plain ridge penalty is the kernel's own norm.
    values, vectors = np.linalg.eigh(kernel_features(landmarks, landmarks)[:, n_linear:-1])
    basis = linalg.block_diag(_LINEAR_WEIGHT * np.eye(n_linear), vectors / np.sqrt(values.clip(min=1e-3)), 1)
    basis = basis.astype(np.float32)

    def moments(fold: int) -> tuple[Array, Array]:
        rows = np.flatnonzero(folds == fold)
        roots = np.sqrt(importance[rows, None], dtype=np.float32)
        features = kernel_features(points[rows], landmarks) @ basis * roots
        return (features.T @ features).astype(np.float64), features.T @ (targets[labels[rows]] * roots)

    grams, products = zip(*context.map(moments, range(n_folds + 1)), strict=True)
    gram, product = sum(grams) + ridge * np.eye(len(basis)), sum(products)

    def solve(fold: int) -> Array:
        held_out = fold < n_folds
        factor = linalg.cho_factor(gram - held_out * grams[fold], check_finite=False)
        return np.asarray(basis @ linalg.cho_solve(factor, product - held_out * products[fold]), np.float32)

    return landmarks, np.stack(context.map(solve, range(n_folds + 1)))
