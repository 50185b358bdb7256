"""Seeded property tests of masks, boxes, `pool` and `paint` against plain definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco_mask

from objdisco import Discs, Segments, box_iou, decode_mask, encode_mask, resize_labels

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
shapes = st.tuples(st.integers(1, 24), st.integers(1, 24))
rngs = st.integers(0, 2**32).map(np.random.default_rng)


@seeded
@given(arrays(bool, shapes), shapes)
def test_rle_at_another_size_equals_pycocotools_on_the_resized_mask(mask, shape):
    resized = resize_labels(mask, shape)
    rle = encode_mask(mask, shape)
    assert rle["counts"] == coco_mask.encode(np.asfortranarray(resized, np.uint8))["counts"].decode()
    assert np.array_equal(decode_mask(rle), resized)


@seeded
@given(rngs)
def test_box_iou_equals_pycocotools(rng):
    first, second = (rng.uniform(0.1, 10, (n, 4)) for n in (3, 5))
    corners = [np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]) for boxes in (first, second)]
    np.testing.assert_allclose(box_iou(*corners), coco_mask.iou(first, second, [0] * 5), atol=1e-9)


def segments_and_masks(rng, shape):
    images = [rng.integers(-1, 4, shape) for _ in range(3)]
    masks = [image == label for image in images for label in np.unique(image) if label >= 0]
    return Segments.from_label_images(images), np.array(masks).reshape(-1, *shape)


def discs_and_masks(rng, shape):
    points, radii = rng.random((5, 2)) * shape[::-1], rng.uniform(1, 9, 5)
    y, x = np.indices(shape) + 0.5
    masks = [np.hypot(x - px, y - py) <= radius for (px, py), radius in zip(points, radii, strict=True)]
    for mask, (px, py), radius in zip(masks, points, radii, strict=True):
        mask[abs(y[:, 0] - py) <= radius, int(px)] = True  # each row of a disc keeps its middle cell
    return Discs(shape, points, radii), np.array(masks)


@pytest.mark.parametrize("make", [segments_and_masks, discs_and_masks])
@seeded
@given(rngs, shapes)
def test_pool_histogram_and_paint_equal_their_definitions(make, rng, shape):
    regions, masks = make(rng, shape)
    values, labels, per_region = rng.random((*shape, 2)), rng.integers(3, size=shape), rng.random((len(masks), 2))
    pooled = np.reshape([values[mask].mean(axis=0) for mask in masks], (-1, 2))
    counted = np.reshape([np.bincount(labels[mask], minlength=3) / mask.sum() for mask in masks], (-1, 3))
    painted = np.einsum("nyx,nc->yxc", masks, per_region) / np.maximum(masks.sum(axis=0), 1)[..., None]
    np.testing.assert_allclose(regions.pool(values), pooled, atol=1e-5)
    np.testing.assert_allclose(regions.histogram(labels, 3), counted, atol=1e-5)
    np.testing.assert_allclose(regions.paint(per_region), painted, atol=1e-5)


@pytest.mark.parametrize("make", [segments_and_masks, discs_and_masks])
@seeded
@given(rngs, shapes, shapes)
def test_every_region_gets_a_value_from_a_grid_of_any_size(make, rng, shape, grid):
    regions, _ = make(rng, shape)
    np.testing.assert_allclose(regions.pool(np.full(grid, 3.0)), 3, rtol=1e-5)
    assert regions.paint(np.ones(len(regions)), grid).shape == grid
    assert ((regions.centres >= 0) & (regions.centres <= 1)).all()


@seeded
@given(rngs)
def test_pooling_a_coarse_grid_equals_pooling_it_enlarged(rng):
    segments, _ = segments_and_masks(rng, (12, 18))
    coarse = rng.random((3, 6, 4))
    np.testing.assert_allclose(segments.pool(coarse), segments.pool(resize_labels(coarse, (12, 18))), atol=1e-5)
