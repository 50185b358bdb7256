import numpy as np
import pytest

from objdisco_plugins.deep.features import unit_rows
from objdisco_plugins.numerics.kinds import merge_variants, typicality_axes

AXES = np.eye(400)


def photos(kind, view, n, rng, noise=0.04):
    return unit_rows(AXES[kind] + 0.4 * AXES[10 + view] + rng.normal(0, noise, (n, len(AXES))))


def test_views_of_one_kind_are_joined_and_kinds_are_not():
    rng = np.random.default_rng(0)
    points = np.vstack([photos(kind, view, 12, rng) for kind, view in [(0, 0), (1, 0), (0, 1), (0, 2), (1, 1)]])
    assert merge_variants(points, np.repeat([3, 4, 5, 7, 9], 12)).tolist() == np.repeat([0, 1, 0, 0, 1], 12).tolist()


def test_a_lone_stranger_is_not_joined_to_a_kind():
    points = np.vstack([photos(0, 0, 9, np.random.default_rng(0)), AXES[[1]]])
    assert merge_variants(points, np.arange(10) // 9).tolist() == [0] * 9 + [1]


@pytest.mark.parametrize("noise", [0.01, 0.08])
def test_new_members_score_one_however_varied_the_kind_and_however_often_an_image_is_sampled(noise):
    rng = np.random.default_rng(0)
    points, owners = np.repeat(photos(0, 0, 6, rng, noise), 5, axis=0), np.repeat(np.arange(6), 5)
    axis, unused = typicality_axes(points, np.zeros(30, int), owners, 2).T
    assert (photos(0, 0, 50, rng, noise) @ axis).mean() == pytest.approx(1, abs=0.1)
    assert (photos(1, 0, 50, rng, noise) @ axis).max() < 0.5
    assert not unused.any()
