import numpy as np
import pytest

from objdisco import TrueObject, Truth
from objdisco_plugins.objects.rivals import after_rivalry
from objdisco_plugins.objects.said import Said
from objdisco_plugins.objects.scale import Probe, tiles_for, tiles_from_probes
from objdisco_plugins.objects.tiles import in_image, in_window, is_cut, tile_windows


def test_a_duplicate_falls_a_part_gives_way_and_a_neighbour_is_untouched():
    boxes = np.array([[0, 0, 10, 10], [0, 0, 10, 9], [1, 1, 4, 4], [10, 0, 20, 10]])
    whole, duplicate, part, neighbour = after_rivalry(boxes, np.array([0.9, 0.8, 0.6, 0.6]))
    assert (whole, duplicate, neighbour) == pytest.approx((0.9, 0, 0.6))
    assert 0 < part < 0.35


def test_candidates_of_different_images_do_not_compete():
    boxes = np.array([[0, 0, 10, 10]] * 2)
    assert after_rivalry(boxes, np.array([0.9, 0.8]), np.array([0, 1, 1, 2])) == pytest.approx([0.9, 0.8])


@pytest.mark.parametrize(("width", "height", "per_side"), [(3000, 3000, 4), (4000, 1500, 3), (1000, 900, 6)])
def test_every_small_object_is_whole_in_some_tile(width, height, per_side):
    windows = tile_windows(width, height, per_side)
    side = 0.08 * min(np.subtract(windows[0][2:], windows[0][:2]))
    corners = np.random.default_rng(0).uniform(0, 1 - side, (2000, 2))
    boxes = np.hstack([corners, corners + side])
    assert np.any(
        [~is_cut(in_window(boxes, window), window) & _touches(boxes, window) for window in windows], axis=0
    ).all()
    assert in_image(in_window(boxes, windows[1]), windows[1]) == pytest.approx(boxes)


def _touches(boxes, window):
    return (boxes[:, :2] < window[2:]).all(axis=1) & (boxes[:, 2:] > window[:2]).all(axis=1)


def test_an_image_with_no_more_detail_to_show_is_not_tiled():
    assert tile_windows(640, 480, 4) == []


def test_the_tiles_follow_the_objects_size():
    assert [tiles_for(np.array([size])) for size in (0.2, 0.04, 0.028, 0.014, 0.001)] == [1, 1, 2, 4, 6]


@pytest.mark.parametrize(("best", "hidden", "tiles"), [(0.3, 1.0, 4), (0.3, 0.2, 1), (0.9, 1.0, 1), (0.9, 5.0, 4)])
def test_small_details_of_a_clear_subject_do_not_bring_tiles(best, hidden, tiles):
    assert tiles_from_probes([Probe(np.array([0.4]), np.array([best]), hidden)] * 3) == tiles


def test_an_object_teaches_through_the_candidates_that_fit_it():
    objects = TrueObject("cat", (0, 0, 50, 50)), TrueObject("dog", (50, 50, 100, 100), crowd=True)
    said = Said.of(Truth(objects=objects, partial=True), ["dog", "cat"], 100, 100)
    candidates = np.array([[0, 0, 0.5, 0.45], [0, 0, 0.1, 0.1], [0.5, 0.5, 1, 1]])
    assert said.examples(candidates).tolist() == [1, -1, -1]
    assert not said.complete
