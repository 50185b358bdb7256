"""Without labels: candidate objects on a ViT's grid of patches, ranked by how much each is one whole object."""

import functools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from objdisco import Array, Regions, Segments, box_iou, non_maximum_suppression, resize_labels
from objdisco_plugins.deep.features import PatchFeatures
from objdisco_plugins.deep.patch_parts import connected_labels, heaviest_part, label_masks, parts_and_splits
from objdisco_plugins.numerics.ncut import normalized_cuts

_MIN_PROMISE = 0.1
_MIN_SCORE_TO_SPLIT, _MIN_PATCHES_TO_SPLIT, _MIN_HALF = 0.1, 8, 0.15
_MAX_SPLITS, _MAX_SPLIT_COST = 3, 0.046
_FAR = 3  # patches
_MAX_SHARED, _MAX_IOU = 0.5, 0.4  # of a mask, and of a box, with a better candidate


class Found(NamedTuple):
    """`column` indexes the responses, and `patches` is an (n,) mask. A `box` is in shares of the image."""

    column: int
    score: float
    patches: Array
    box: Array | None = None


class Candidates(NamedTuple):
    """(m, n) float32 `masks`, (m, 4) `boxes` in shares of the image, (m,) `cues` by name, and (m, m) `clashes`."""

    masks: Array
    boxes: Array
    cues: dict[str, Array]
    clashes: Array


def ranked_proposals(
    regions: Regions, features: PatchFeatures, responses: Array, ranking: Mapping[str, float]
) -> Iterator[Found]:
    """Distinct objects, best first, given the (n, k) `responses` of the object topics and the weights of the cues."""
    if (candidates := find_candidates(regions, features, responses.sum(axis=1))) is None:
        return
    logits = ranking["bias"] + np.sum([ranking[name] * cue for name, cue in candidates.cues.items()], axis=0)
    for index in non_maximum_suppression(logits, candidates.clashes):
        score = float(np.exp(-np.logaddexp(0, -logits[index])))
        n_splits = _MAX_SPLITS if score >= _MIN_SCORE_TO_SPLIT else 0
        for mask in _separated(candidates.masks[index] > 0, features, n_splits):
            yield Found(int(responses[mask].sum(axis=0).argmax()), score, mask)


def find_candidates(regions: Regions, features: PatchFeatures, things: Array) -> Candidates | None:
    """The segments that could be objects, given how likely each of the n patches is to be of an object topic."""
    masks, repeats, saliency = _distinct_masks(regions, features, things)
    if not len(masks):
        return None
    areas, boxes = masks.sum(axis=1), _boxes(masks.reshape(-1, *features.grid) > 0)
    overlaps = box_iou(boxes, boxes)
    cues = {
        "salient": masks @ saliency / areas,
        "whole": _wholeness(masks, saliency, features.grid),
        "of_a_kind": masks @ things / areas,
        "stable": np.log(overlaps**4 @ repeats),  # many cuts agree on the box of a real object
        **_feature_cues(masks, features),
    }
    clashes = (masks @ masks.T > _MAX_SHARED * np.minimum(areas, areas[:, None])) | (overlaps > _MAX_IOU)
    return Candidates(masks, boxes, cues, clashes)


def _separated(mask: Array, features: PatchFeatures, n_splits: int) -> list[Array]:
    """The mask or, if it has two halves that match part for part and hardly attend to each other, those."""
    inside = np.flatnonzero(mask)
    if not n_splits or len(inside) < _MIN_PATCHES_TO_SPLIT:
        return [mask]
    binding = features.binding[np.ix_(inside, inside)]
    side = normalized_cuts(binding, [2])[0] > 0
    if not _MIN_HALF <= side.mean() <= 1 - _MIN_HALF:
        return [mask]
    cut = binding[side][:, ~side].sum() * (1 / binding[side].sum() + 1 / binding[~side].sum())
    cosines = features.directions[inside[side]] @ features.directions[inside[~side]].T
    mismatch = 1.01 - min(cosines.max(axis=0).mean(), cosines.max(axis=1).mean())
    if cut**2 * mismatch > _MAX_SPLIT_COST:
        return [mask]
    halves = []
    for half in sorted([inside[side], inside[~side]], key=len, reverse=True):
        chosen = np.isin(np.arange(len(mask)), half)
        halves += _separated(heaviest_part(chosen, chosen, features.grid), features, n_splits - 1)
    return halves


def _distinct_masks(regions: Regions, features: PatchFeatures, things: Array) -> tuple[Array, Array, Array]:
    """(m, n) distinct float32 masks, (m,) how often each was found, and the (n,) saliency."""
    if isinstance(regions, Segments) and regions.saliency is not None:
        atoms = resize_labels(regions.atoms, features.grid).ravel()
        masks, saliency = regions.membership.toarray()[:, atoms] > 0, regions.saliency[atoms]
    else:  # only with needs_saliency=false
        partitions = parts_and_splits(things > things.max() / 2, features.grid, features.binding)
        masks, saliency = np.vstack([label_masks(labels) for labels in partitions]), things
    packed = np.ascontiguousarray(np.packbits(masks, axis=1))
    _, first, repeats = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_counts=True)
    masks = masks[first].astype(np.float32)
    promise = np.maximum(masks @ things, masks @ saliency) / np.maximum(masks.sum(axis=1), 1)
    kept = (promise >= min(_MIN_PROMISE, promise.max(initial=0))) & (promise > 0)
    return masks[kept], repeats[kept], saliency


def _boxes(masks: Array) -> Array:
    columns, rows = masks.max(axis=1), masks.max(axis=2)
    starts = [side.argmax(axis=1) / side.shape[1] for side in (columns, rows)]
    ends = [1 - side[:, ::-1].argmax(axis=1) / side.shape[1] for side in (columns, rows)]
    return np.stack([*starts, *ends], axis=1)


def _wholeness(masks: Array, saliency: Array, grid: tuple[int, int]) -> Array:
    """(m,) each mask's highest squared IoU with a connected salient part."""
    parts = label_masks(connected_labels(np.where(saliency >= saliency.max() / 2, 0, -1), grid)).astype(np.float32)
    shared = masks @ parts.T
    return np.asarray((shared / (masks.sum(axis=1, keepdims=True) + parts.sum(axis=1) - shared)).max(axis=1) ** 2)


def _feature_cues(masks: Array, features: PatchFeatures) -> Mapping[str, Array]:
    def inside(affinity: Array) -> Array:
        return np.asarray((masks @ affinity * masks).sum(axis=1))

    def share_inside(affinity: Array) -> Array:
        return np.asarray(inside(affinity) / (masks @ affinity.sum(axis=1)))

    # A patch with a twin far away in the same mask suggests two objects of a kind.
    twins = np.exp((features.directions @ features.directions.T - 1) / 0.1)
    np.fill_diagonal(twins, 0)
    return {
        "apart": -np.log(1.01 - share_inside(features.likeness)),
        "bound": np.log(share_inside(features.binding) + 1e-3),
        "single": np.log(0.02 + inside(twins * _is_near(features.grid)) / (inside(twins) + 1e-12)),
    }


@functools.lru_cache(maxsize=16)
def _is_near(grid: tuple[int, int]) -> Array:
    y, x = np.indices(grid, np.float32).reshape(2, -1)
    return np.asarray((y[:, None] - y) ** 2 + (x[:, None] - x) ** 2 <= _FAR**2)
