import numpy as np

from objdisco.data.suppression import distinct_boxes, non_maximum_suppression

CHAIN = np.array([[0, 0, 10, 10], [3, 0, 13, 10], [6, 0, 16, 10]], float)  # only neighbours overlap by more than 0.5


def test_a_suppressed_box_suppresses_nothing():
    assert distinct_boxes(CHAIN, np.array([0.7, 0.8, 0.9]), 0.5).tolist() == [2, 0]
    assert distinct_boxes(CHAIN, np.array([0.7, 0.9, 0.8]), 0.5).tolist() == [1]


def test_groups_do_not_compete():
    assert distinct_boxes(CHAIN, np.array([0.7, 0.9, 0.8]), 0.5, np.array([0, 1, 1])).tolist() == [1, 0]


def test_ties_go_to_the_first_and_nothing_gives_nothing():
    assert non_maximum_suppression(np.ones(3), np.ones((3, 3), bool)).tolist() == [0]
    assert CHAIN[distinct_boxes(np.zeros((0, 4)), np.zeros(0), 0.5)].shape == (0, 4)
