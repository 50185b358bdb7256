import numpy as np
import pytest

from objdisco_plugins.deep.features import unit_rows
from objdisco_plugins.numerics.neighbour_graph import modularity, nearest_neighbours, neighbour_graph, spectral_groups


def clusters(sizes):
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    return unit_rows(rng.normal(size=(len(sizes), 64))[labels] + 0.8 * rng.normal(size=(len(labels), 64))), labels


@pytest.mark.parametrize("sizes", [(6, 6, 6), (120, 60, 30, 20, 20), (30,) * 10])
def test_the_number_of_groups_comes_from_the_data(sizes):
    points, labels = clusters(sizes)
    found = spectral_groups(neighbour_graph(points, np.arange(len(points))), None)
    assert len(set(found)) == len(set(zip(found, labels, strict=True))) == len(sizes)


def test_a_given_number_of_groups_is_kept():
    points, _ = clusters((30,) * 4)
    assert len(set(spectral_groups(neighbour_graph(points, np.arange(120)), 6))) == 6


def test_regions_of_one_image_are_not_neighbours():
    points, owners = clusters((5, 5, 5))
    indices, _ = nearest_neighbours(points, owners, 3)
    assert (owners[indices] != owners[:, None]).all()


def test_modularity_of_two_separate_cliques():
    graph = np.kron(np.eye(2), np.ones((3, 3)))
    assert modularity(graph, np.repeat([0, 1], 3), 1.0) == pytest.approx(0.5)
    assert modularity(graph, np.zeros(6, int), 1.0) == pytest.approx(0)
