import numpy as np
import pytest
from scipy import linalg, sparse
from sklearn.metrics import adjusted_rand_score

from objdisco_plugins.numerics.ncut import normalized_cuts, spectral_embedding


def test_embedding_solves_the_generalised_eigenproblem():
    weights = np.random.default_rng(0).random((30, 30)) ** 4
    weights += weights.T
    degrees = np.diag(weights.sum(axis=1))
    expected = linalg.eigh(degrees - weights, degrees)[1][:, :4]
    assert np.abs(spectral_embedding(weights, 4)) == pytest.approx(np.abs(expected), abs=1e-4)


@pytest.mark.parametrize(("size", "form"), [(10, np.asarray), (10, sparse.csr_array), (300, sparse.csr_array)])
def test_nested_blocks_are_found_at_each_count(size, form):
    blocks = np.repeat(np.arange(4), size)
    weights = (blocks[:, None] == blocks) + 0.02 * (blocks[:, None] // 2 == blocks // 2) + 1e-4
    halves, quarters = normalized_cuts(form(weights), [2, 4])
    assert adjusted_rand_score(halves, blocks // 2) == adjusted_rand_score(quarters, blocks) == 1


def test_masses_move_the_cut():
    chain = np.eye(20, k=1) + np.eye(20, k=-1)
    even, heavy_end = (normalized_cuts(chain, [2], masses)[0] for masses in (None, np.r_[[30.0] * 4, [1.0] * 16]))
    assert (even == even[0]).sum() == 10
    assert (heavy_end == heavy_end[0]).sum() < 8


@pytest.mark.parametrize("weights", [np.zeros((1, 1)), np.zeros((5, 5)), np.ones((60, 60))])
def test_degenerate_graphs_get_labels(weights):
    labels = normalized_cuts(weights, [1, 3, 50])
    assert labels.shape == (3, len(weights))
    assert (labels < np.minimum([[1], [3], [50]], len(weights))).all()
