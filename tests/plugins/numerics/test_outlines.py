import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco_mask

from objdisco import decode_window, encode_mask, encode_window, mask_box
from objdisco_plugins.numerics.outlines import editable_polygons, joined

MASKS = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=14)).filter(np.any)
Y, X = np.indices((300, 400))


def rle_of(mask):
    return encode_mask(mask, mask.shape)


def overlap(polygons, rle):
    drawn = coco_mask.frPyObjects([polygon.ravel().tolist() for polygon in polygons], *rle["size"])
    return coco_mask.iou([coco_mask.merge(drawn)], [rle], [0])[0, 0]


def disc(x, y, radius):
    return np.hypot(X - x, Y - y) < radius


@settings(max_examples=150, deadline=None)
@given(MASKS)
def test_any_mask_is_decoded_in_its_box_and_outlined(mask):
    rle = rle_of(mask)
    window, (x, y) = decode_window(rle)
    assert [x, y, x + window.shape[1], y + window.shape[0]] == mask_box(rle).tolist()
    assert encode_window(window, (x, y), mask.shape) == rle
    polygons = editable_polygons(rle)
    assert min(map(len, polygons)) >= 3
    assert overlap(polygons, rle) >= 0.9
    assert overlap([joined(polygons)], rle) >= 0.9


@pytest.mark.parametrize(
    ("mask", "n_pieces"),
    [
        (disc(200, 150, 100), 1),
        (disc(200, 150, 100) & ~disc(200, 150, 70), 1),
        (disc(200, 150, 100) & (abs(X - 230) > 10), 2),
        (disc(0, 0, 90) | disc(399, 299, 25), 2),
        (abs(X - 200) < 1, 1),
    ],
    ids=["disc", "ring", "behind a pole", "far apart", "one pixel wide"],
)
def test_each_piece_is_one_polygon_of_few_points_and_the_box_is_kept(mask, n_pieces):
    polygons = editable_polygons(rle := rle_of(mask))
    points = np.concatenate(polygons)
    assert len(polygons) == n_pieces
    assert len(points) <= 48
    assert overlap(polygons, rle) >= 0.9
    assert [*points.min(axis=0), *points.max(axis=0)] == mask_box(rle).tolist()


def test_a_frayed_mask_loses_its_specks():
    noise = np.random.default_rng(0).normal(0, 3, X.shape)
    mask = np.hypot(X - 200, Y - 150) + noise < 90
    assert cv2.connectedComponents(mask.astype(np.uint8))[0] > 50
    (polygon,) = editable_polygons(rle := rle_of(mask))
    assert len(polygon) <= 48
    assert overlap([polygon], rle) >= 0.9
