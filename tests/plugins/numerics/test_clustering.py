import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from objdisco import FitContext
from objdisco_plugins.numerics.clustering import kmeans, nearest


@pytest.mark.parametrize("sizes", [(3000, 400), (33, 7), (1, 1), (0, 2)])
def test_nearest_is_exact_far_from_the_origin(sizes):
    rng = np.random.default_rng(0)
    vectors, centres = (rng.normal(1000, 1, (n, 7)).astype(np.float32) for n in sizes)
    assert np.array_equal(nearest(vectors, centres), cdist(vectors, centres).argmin(axis=1))


def test_vectors_of_another_length_are_refused():
    with pytest.raises(ValueError, match="no nearest"):
        nearest(np.zeros((5, 4)), np.zeros((2, 3)))


def test_inertia_matches_scikit_learn_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(20_000, 8)) + 2 * rng.normal(size=(100, 8))[rng.integers(100, size=20_000)]
    centres = kmeans(vectors, 50, FitContext())
    reference = KMeans(50, max_iter=10, random_state=0).fit(vectors).inertia_
    assert cdist(vectors, centres, "sqeuclidean").min(axis=1).sum() < 1.03 * reference
    assert np.array_equal(centres, kmeans(vectors, 50, FitContext(n_threads=3)))


def test_repeated_vectors_give_fewer_centres():
    centres = kmeans(np.repeat(np.eye(3), 100, axis=0), 10, FitContext())
    assert sorted(centres.tolist()) == sorted(np.eye(3).tolist())


@pytest.mark.parametrize("n_axes", [128, 6])
def test_nearest_is_exact_for_bytes_and_for_other_vectors_near_byte_centres(n_axes):
    rng = np.random.default_rng(0)
    centres, vectors = rng.integers(256, size=(203, n_axes), dtype=np.uint8), rng.integers(256, size=(70, n_axes))
    centres[:2], vectors[:2] = [[0], [255]], [[255], [0]]
    for rows in vectors.astype(np.uint8), vectors.astype(np.float32), 2.5 * vectors - 100:
        distances = ((rows[:, None].astype(float) - centres) ** 2).sum(axis=2)
        assert (distances[np.arange(70), nearest(rows, centres)] <= distances.min(axis=1) + 1).all()
