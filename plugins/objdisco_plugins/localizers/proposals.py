"""Candidate objects on a ViT's grid of patches, and the cues that say how much each is one whole object."""

import functools
from dataclasses import dataclass

import numpy as np

from objdisco import Array, Regions, Segments, box_iou, resize_labels
from objdisco_plugins.detectors.patch_parts import connected_labels, parts_and_splits
from objdisco_plugins.vit.features import PatchFeatures, unit_rows

_MIN_PATCHES = 2
_MIN_RESPONSE = 0.1
_MAX_TOPICS = 4
_FAR = 3  # patches


@dataclass(frozen=True, eq=False)
class Proposals:
    """m candidates: `masks` (m, n) over the patches, `boxes` (m, 4) in shares of the image, their `topics` (m,),
    their mean tokens as unit `vectors` (m, d), and positive `cues` (m,) by name.
    """

    masks: Array
    boxes: Array
    topics: Array
    vectors: Array
    cues: dict[str, Array]


def propose(regions: Regions, features: PatchFeatures, responses: Array) -> Proposals:
    """The detector's segments, and the parts of the object topics' (n, k) `responses`."""
    grid = features.grid
    masks = _topic_parts(responses, features)
    saliency = responses.sum(axis=1)
    if isinstance(regions, Segments):
        atoms = resize_labels(regions.atoms, grid).ravel()
        masks = np.vstack([masks, regions.membership[:, atoms].toarray() > 0])
        saliency = saliency if regions.saliency is None else regions.saliency[atoms]

    # The same segment comes out of many cuts, and that counts in its favour.
    _, first, repeats = np.unique(_as_keys(masks), return_index=True, return_counts=True)
    masks = masks[first].astype(np.float32)
    areas = masks.sum(axis=1)
    means = masks @ responses / np.maximum(areas, 1)[:, None]
    promise = np.maximum(means.sum(axis=1), masks @ saliency / np.maximum(areas, 1)) * (areas >= _MIN_PATCHES)
    kept = (promise >= min(_MIN_RESPONSE, promise.max(initial=0))) & (promise > 0)
    masks, repeats, columns = masks[kept], repeats[kept], means[kept].argmax(axis=1)

    boxes = _boxes(masks.reshape(-1, *grid) > 0)
    tokens = features.directions
    cues = _shape_cues(masks, boxes, repeats, grid) | _feature_cues(masks, features, tokens)
    maps = {"saliency": saliency[None], "topic": responses.T[columns], "things": responses.sum(axis=1)[None]}
    ring = (masks @ (_squared_distances(grid) <= 1) > 0) * (1 - masks)
    for name, values in maps.items():
        inside = (masks * values).sum(axis=1)
        cues[name] = inside / masks.sum(axis=1)
        cues[f"{name}_share"] = inside / (values.sum(axis=1) + 1e-6)
        cues[f"{name}_edge"] = 1.05 - (ring * values).sum(axis=1) / np.maximum(ring.sum(axis=1), 1)
    return Proposals(masks > 0, boxes, columns, unit_rows(masks @ tokens), cues)


def best_proposals(proposals):
    logits = (
        5 * np.log(proposals.cues["saliency"] + 1e-4)
        - 3.3 * np.log(proposals.cues["unbound"])
        + 1.5 * np.log(proposals.cues["stability"])
        - 4.5
    )
    scores = np.exp(-np.logaddexp(0, -logits))
    masks = proposals.masks.astype(np.float32)
    areas = masks.sum(axis=1)
    clashes = masks @ masks.T > 0.5 * np.minimum(areas, areas[:, None])
    kept: list[int] = []
    for index in np.argsort(-scores, kind="stable").tolist():
        if not clashes[index, kept].any():
            kept.append(index)
            yield proposals.topics[index], float(scores[index]), masks[index]


def _topic_parts(responses: Array, features: PatchFeatures) -> Array:
    """(m, n) masks: where each of the strongest topics wins, whole and cut into objects, and at other levels."""
    partitions = [np.full(len(responses), -1)]
    peaks = responses.max(axis=0, initial=0)
    for column in np.argsort(-responses.sum(axis=0))[:_MAX_TOPICS]:
        if peaks[column] >= _MIN_RESPONSE:
            relative = responses[:, column] / peaks[column]
            partitions += [*parts_and_splits(relative > 0.5, features.grid, features.binding)]
            partitions += [connected_labels(np.where(relative > level, 0, -1), features.grid) for level in (0.25, 0.75)]
    return np.vstack([labels == np.arange(labels.max() + 1)[:, None] for labels in partitions])


def _as_keys(masks: Array) -> Array:
    packed = np.ascontiguousarray(np.packbits(masks, axis=1))
    return packed.view(f"V{packed.shape[1]}").ravel()


def _boxes(masks: Array) -> Array:
    columns, rows = masks.any(axis=1), masks.any(axis=2)
    starts = [side.argmax(axis=1) / side.shape[1] for side in (columns, rows)]
    ends = [1 - side[:, ::-1].argmax(axis=1) / side.shape[1] for side in (columns, rows)]
    return np.stack([*starts, *ends], axis=1)


@functools.lru_cache(maxsize=16)
def _squared_distances(grid: tuple[int, int]) -> Array:
    y, x = np.indices(grid, np.float32).reshape(2, -1)
    return np.asarray((y[:, None] - y) ** 2 + (x[:, None] - x) ** 2)


def _shape_cues(masks: Array, boxes: Array, repeats: Array, grid: tuple[int, int]) -> dict[str, Array]:
    sides, area = boxes[:, 2:] - boxes[:, :2], masks.mean(axis=1)
    return {
        "area": area,
        "fill": area / sides.prod(axis=1),
        "aspect": sides[:, 0] * grid[1] / (sides[:, 1] * grid[0]),
        "borders": np.exp((boxes == (0, 0, 1, 1)).mean(axis=1)),
        "stability": box_iou(boxes, boxes) ** 4 @ repeats,
    }


def _feature_cues(masks: Array, features: PatchFeatures, tokens: Array) -> dict[str, Array]:
    def within(affinity: Array) -> Array:
        """The share of each mask's affinity that stays inside it."""
        return np.asarray((masks @ affinity * masks).sum(axis=1) / (masks @ affinity.sum(axis=1)))

    # A patch with a twin far away in the same mask suggests two objects of a kind.
    twins = np.exp((tokens @ tokens.T - 1) / 0.1)
    np.fill_diagonal(twins, 0)
    far, near = (
        (masks @ (twins * chosen) * masks).sum(axis=1)
        for chosen in (_squared_distances(features.grid) > _FAR**2, _squared_distances(features.grid) <= _FAR**2)
    )
    return {
        "leak": 1.01 - within(features.likeness),
        "binding": within(features.binding),
        "unbound": 1.01 - within(features.binding),
        "single": 0.02 + near / (near + far + 1e-12),
        "wholeness": _wholeness(masks, features.binding, tokens),
        "attention": masks @ features.attention.ravel().astype(np.float32) / masks.sum(axis=1),
    }


def _wholeness(masks: Array, binding: Array, tokens: Array) -> Array:
    """Low for a mask that another one divides into two halves that look alike and hardly attend to each other."""
    areas, shared = masks.sum(axis=1), masks @ masks.T
    is_half = (shared > 0.9 * areas) & (shared > 0.2 * areas[:, None]) & (shared < 0.8 * areas[:, None])
    whole, half = np.nonzero(is_half)

    def split(products: Array) -> tuple[Array, Array, Array]:
        """From products of masks: half with half, half with the rest, and the rest with the rest."""
        own, both = products[half, half], products[whole, half]
        return own, (both - own).clip(min=0), (products[whole, whole] - 2 * both + own).clip(min=1e-6)

    own, across, rest = split(masks @ binding @ masks.T)
    cut = across / (own + across) + across / (rest + across)
    sums = masks @ tokens
    own, across, rest = split(sums @ sums.T)
    difference = 1.02 - (across / np.sqrt(own * rest + 1e-12)).clip(max=1)
    lowest = np.full(len(masks), 0.3)
    np.minimum.at(lowest, whole, cut.clip(0.02, 1) * difference)
    return lowest
