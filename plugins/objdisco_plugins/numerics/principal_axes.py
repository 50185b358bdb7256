"""Principal component analysis of a sample."""

from objdisco import Array

_MAX_ROWS = 10_000


def principal_axes(vectors: Array, n_axes: int) -> tuple[Array, Array, Array]:
    """The mean (d,) of (n, d) vectors, their strongest axes (d, at most n_axes), and each axis's variance."""
    from scipy import linalg

    sample = vectors[:: -(-len(vectors) // _MAX_ROWS)]
    mean = sample.mean(axis=0)
    centred = sample - mean
    variances, axes = linalg.eigh(centred.T @ centred / len(sample), driver="evd")  # NumPy's works in float64
    return mean, axes[:, ::-1][:, :n_axes].copy(), variances[::-1][:n_axes].clip(min=0)
