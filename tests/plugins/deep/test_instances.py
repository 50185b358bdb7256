import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from objdisco import Discs, ImageContext, Segments, box_iou, resize_labels
from objdisco_plugins.deep.box_network import fit_box_network, iou_gradients, predict_distances
from objdisco_plugins.deep.box_votes import count_votes, vote_targets
from objdisco_plugins.deep.edge_snapping import EdgeSnapper
from objdisco_plugins.deep.features import PatchFeatures
from objdisco_plugins.deep.patch_parts import cut_object, inner_side
from objdisco_plugins.deep.proposals import ranked_proposals
from objdisco_plugins.deep.ranking_weights import RANKING

GRID = 10, 16
BOXES = np.array([[1, 2, 7, 8], [7, 2, 13, 8]]) / (GRID[::-1] * 2)


def touching_pair():
    """Two objects side by side: 1 and 2 on a ground of 0, and the response of their class."""
    owners = np.zeros(GRID, int)
    owners[2:8, 1:7], owners[2:8, 7:13] = 1, 2
    return owners.ravel(), (owners.reshape(-1, 1) > 0).astype(np.float32)


def twins_features(owners):
    """The two look alike part for part, but each attends to itself."""
    y, x = np.indices(GRID).reshape(2, -1)
    parts = np.where(owners > 0, 1 + y // 2 * 3 + (x - 1) % 6 // 2, 0)
    tokens = np.hstack([3 * np.eye(16)[parts], np.eye(len(parts))]).reshape(*GRID, -1)  # twins have a cosine of 0.9
    links = np.where(owners[:, None] == owners, 1, 0.01)
    keys = np.eye(2)[owners.clip(max=1)].reshape(*GRID, -1)
    links = links * np.exp(-np.hypot(y[:, None] - y, x[:, None] - x) / 20)
    return PatchFeatures(tokens, keys, np.ones(GRID), 14, links / links.mean(axis=1, keepdims=True))


def test_tokencut_takes_the_connected_part_of_the_smaller_side():
    kinds = np.zeros(GRID, int)
    kinds[2:5, 3:9] = 1
    keys = np.eye(4)[kinds] + np.random.default_rng(0).normal(0, 0.02, (*GRID, 4))
    np.testing.assert_array_equal(cut_object(keys), kinds == 1)
    keys[8, 14] = [0.3, 1, 0, 0]  # alike, but apart and less distinct
    np.testing.assert_array_equal(cut_object(keys), kinds == 1)


def test_the_figure_is_the_inner_side_even_if_it_fills_most_of_the_frame():
    kinds = np.zeros(GRID, int)
    kinds[1:, 2:14] = 1
    keys = np.eye(4)[kinds] + np.random.default_rng(0).normal(0, 0.02, (*GRID, 4))
    np.testing.assert_array_equal(cut_object(keys), kinds == 0)
    np.testing.assert_array_equal(inner_side(keys), kinds.ravel() == 1)


@pytest.mark.parametrize("n_objects", [1, 2])
def test_a_segment_is_split_only_if_its_halves_keep_to_themselves(n_objects):
    halves, responses = touching_pair()
    owners = halves.clip(max=n_objects)
    soup = Segments.from_partitions(np.arange(owners.size).reshape(GRID), [halves.clip(max=1)] * 3)
    soup.saliency = responses[:, 0]
    found = [item.patches.tolist() for item in ranked_proposals(soup, twins_features(owners), responses, RANKING)]
    assert sorted(found) == sorted((owners == k + 1).tolist() for k in range(n_objects))


def test_without_segments_the_candidates_come_from_the_responses():
    owners, _ = touching_pair()
    points = Discs(GRID, np.ones((1, 2)), np.ones(1))
    responses = np.column_stack([np.zeros(owners.size), owners == 2])
    (found,) = ranked_proposals(points, twins_features(owners), responses, RANKING)
    assert found.column == 1
    np.testing.assert_array_equal(found.patches, owners == 2)


def test_true_votes_give_back_the_boxes_of_touching_objects():
    owners, responses = touching_pair()
    distances, weights = vote_targets(GRID, responses, np.zeros(2, int), BOXES)
    np.testing.assert_array_equal(weights > 0, owners > 0)
    found = sorted(count_votes(GRID, responses, distances), key=lambda item: item.box[0])
    np.testing.assert_allclose([item.box for item in found], BOXES, atol=1e-6)
    np.testing.assert_array_equal(found[1].patches, owners == 2)
    assert min(item.score for item in found) > 0.9


def test_the_box_network_learns_the_distances():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-1, 1, (1500, 4))
    with threadpool_limits(1):  # as in the pipeline
        layers = fit_box_network(inputs[:1400], np.exp(inputs[:1400] + 1), np.ones(1400), rng)
    found, true = (
        sides * (-1, -1, 1, 1) for sides in (predict_distances(layers, inputs[1400:]), np.exp(inputs[1400:] + 1))
    )
    assert box_iou(found, true).diagonal().mean() > 0.9


def test_the_gradients_are_the_slopes_of_the_mean_iou():
    rng = np.random.default_rng(0)
    inputs, true = rng.normal(size=(20, 3)), rng.uniform(0.5, 2, (20, 4))
    layers, nudges = ([rng.normal(0, 0.5, shape) for shape in [(4, 5), (6, 5), (6, 4)]] for _ in range(2))

    def mean_iou(step):
        found = predict_distances([layer + step * nudge for layer, nudge in zip(layers, nudges, strict=True)], inputs)
        return box_iou(found * (-1, -1, 1, 1), true * (-1, -1, 1, 1)).diagonal().mean()

    slope = sum((part * nudge).sum() for part, nudge in zip(iou_gradients(layers, inputs, true), nudges, strict=True))
    assert slope == pytest.approx((mean_iou(1e-6) - mean_iou(-1e-6)) / 2e-6, rel=1e-4)


def test_a_mask_of_patches_moves_onto_the_edge():
    y, x = np.indices((120, 120)) + 0.5
    disc = np.hypot(x - 57, y - 63) < 40
    snapper = EdgeSnapper(
        ImageContext.open(np.where(disc[..., None], (220, 30, 30), (40, 140, 60)).astype(np.uint8)), (10, 10)
    )
    patches = disc.reshape(10, 12, 10, 12).mean(axis=(1, 3)) > 0.5
    blocky_errors = (resize_labels(patches, disc.shape) != disc).sum()
    assert (snapper.mask(patches.ravel()) != disc).sum() < blocky_errors / 4
    assert (snapper.labels(np.eye(3)[patches.ravel() * 2]) != disc * 2).sum() < blocky_errors / 4
