"""With labels: each patch of an object votes for the object's box, which separates objects that touch."""

from collections.abc import Iterator, Sequence

import numpy as np

from objdisco import Array, box_iou, non_maximum_suppression
from objdisco_plugins.deep.features import PatchFeatures
from objdisco_plugins.deep.proposals import Found

_MIN_RESPONSE = 0.1
_SAME_OBJECT_IOU = 0.4
_EVEN_MERIT = 0.3  # a box with this much support is right about half the time
_TOKEN_SCALE = 10  # brings the tokens' entries near the spread of the other inputs


def vote_inputs(features: PatchFeatures, responses: Array) -> Array:
    """(n, c): each patch's token, its place, and how far the patches of its class that it is tied to reach."""
    rows, columns = features.grid
    centres, size = _centres(features.grid), np.array([columns, rows], np.float32)
    same_class = responses @ responses.T + 1e-3
    tokens = features.directions
    inputs = [
        _TOKEN_SCALE * tokens,
        2 * centres / size - 1,
        np.log(centres + 0.5) - 2,
        np.log(size - centres + 0.5) - 2,
    ]
    for ties in features.binding, features.binding @ features.binding, np.exp(8 * tokens @ tokens.T), same_class:
        weights = (ties * same_class).reshape(-1, rows, columns)
        for axis, profile in enumerate([weights.sum(axis=1), weights.sum(axis=2)]):
            offsets = np.arange(profile.shape[1]) + 0.5 - centres[:, [axis]]
            for reach in offsets.clip(min=0), (-offsets).clip(min=0):
                for power in 1, 2:
                    moment = (profile * reach**power).sum(axis=1) / profile.sum(axis=1)
                    inputs.append(np.log(moment + 0.1)[:, None] / power)
    return np.hstack(inputs, dtype=np.float32)


def vote_targets(grid: tuple[int, int], responses: Array, columns: Array, boxes: Array) -> tuple[Array, Array]:
    """(n, 4) distances in patches to the sides of each patch's true box, and (n,) weights, 0 where it has none.

    A patch in several boxes belongs to the one whose class it looks like, and then to the smaller.
    """
    centres, boxes = _centres(grid)[:, None], boxes * (grid[::-1] * 2)
    distances = np.concatenate([centres - boxes[:, :2], boxes[:, 2:] - centres], axis=2)
    looks_right = responses[:, columns] * (responses[:, columns] > _MIN_RESPONSE)
    claims = (distances > 0).all(axis=2) * looks_right / (_areas(boxes) + 1e-6) ** 0.25
    owners, is_owned = claims.argmax(axis=1), claims.any(axis=1)
    weights = is_owned / np.sqrt(np.bincount(owners, is_owned)[owners].clip(min=1))
    return distances[np.arange(len(owners)), owners], weights


def count_votes(grid: tuple[int, int], responses: Array, distances: Array) -> Iterator[Found]:
    """The boxes that patches agree on, from the (n, 4) distances that they predict."""
    centres, size = _centres(grid), np.array(grid[::-1] * 2)
    all_votes = np.hstack([centres - distances[:, :2], centres + distances[:, 2:]]).clip(0, size)
    floor = min(_MIN_RESPONSE, responses.max())
    for column, response in enumerate(responses.T):
        voters = np.flatnonzero((response >= floor) & (response > 0))
        votes, strength = all_votes[voters], response[voters]
        overlaps = box_iou(votes, votes)
        support = overlaps**4 * strength
        boxes = support @ votes / np.maximum(support.sum(axis=1, keepdims=True), 1e-12)
        merit = support.sum(axis=1) / (_areas(votes) + 2) ** 0.8 * np.sqrt(strength)
        agreement = overlaps > _SAME_OBJECT_IOU
        for index in non_maximum_suppression(merit, agreement):
            patches = np.zeros(len(response), bool)
            patches[voters] = agreement[index] & (strength >= 0.5 * strength[index])
            yield Found(column, float(1 - 1 / (1 + (merit[index] / _EVEN_MERIT) ** 2)), patches, boxes[index] / size)


def vote_cues(found: Sequence[Found], responses: Array) -> Array:
    """(m, 4) for boxes that are ordered best first: what, beside its score, says whether a box is right.

    They are its area, the number of its voters and their response, and its overlap with a better box of any class.
    """
    boxes = np.array([item.box for item in found]).reshape(-1, 4)
    n_voters = np.array([item.patches.sum() for item in found])
    strength = np.array([responses[item.patches, item.column].sum() for item in found]) / n_voters.clip(min=1)
    return np.column_stack(
        [
            np.log1p(_areas(boxes) * len(responses)) - 2,
            np.log1p(n_voters) - 1.5,
            np.log(strength + 1e-3) + 1,
            2 * np.tril(box_iou(boxes, boxes), -1).max(axis=1, initial=0),
        ]
    )


def _centres(grid: tuple[int, int]) -> Array:
    return np.indices(grid, np.float32).reshape(2, -1)[::-1].T + 0.5


def _areas(boxes: Array) -> Array:
    return np.asarray((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
