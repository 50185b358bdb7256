"""The evidence that a candidate is one whole object. No cue says what the candidate shows, so all hold in any trade."""

from collections.abc import Iterator

import cv2
import numpy as np

from objdisco import Array, box_iou
from objdisco_plugins.deep.features import unit_rows
from objdisco_plugins.objects.guide import Votes
from objdisco_plugins.objects.soup import Soup
from objdisco_plugins.objects.view import MASK_SIDE, View, likeness_of


def cues_of(soup: Soup, view: View, votes: Votes) -> tuple[Array, Array]:
    """The candidates' (n, c) cues, and their (n, d) mean tokens. The soup must not be empty."""
    masks = np.stack([candidate.logits > 0 for candidate in soup.candidates])
    boxes = np.array([candidate.box for candidate in soup.candidates], np.float32)
    cover = _cell_shares(view.grid[0]) @ masks.astype(np.float32) @ _cell_shares(view.grid[1]).T
    inside, ring = inside_and_ring(cover)
    cover = cover.reshape(len(masks), -1)
    looks = unit_rows(inside @ view.directions)
    columns = [
        *_segmenter(soup, masks),
        *_shape(masks, boxes, view.grid),
        *_features(view, cover, inside, ring),
        *_relations(soup, masks, looks),
        *_guide(votes, boxes, inside),
    ]
    return np.column_stack(columns).astype(np.float32), looks


def inside_and_ring(cover: Array) -> tuple[Array, Array]:
    """(n, patches) weights that average over each mask and around it, from the (n, rows, columns) share it covers."""
    relative = cover / np.maximum(cover.max(axis=(1, 2), keepdims=True), 1e-12)
    grown = np.stack([cv2.dilate(layer, np.ones((3, 3), np.uint8)) for layer in relative])
    inside, ring = (
        relative.reshape(len(cover), -1) ** 2,
        ((grown - relative) * (1 - cover)).reshape(len(cover), -1) + 1e-6,
    )
    return inside / np.maximum(inside.sum(axis=1, keepdims=True), 1e-12), ring / ring.sum(axis=1, keepdims=True)


def _log(values: Array, floor: float = 1e-3) -> Array:
    return np.asarray(np.log(np.maximum(values, 0) + floor))


def _dots(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", first, second))


def _cell_shares(n_cells: int) -> Array:
    """(cells, pixels): the share of each cell that each pixel of a mask's side takes up."""
    edges, pixels = np.arange(n_cells + 1)[:, None] * MASK_SIDE / n_cells, np.arange(MASK_SIDE)
    shared = (np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)).clip(min=0)
    return np.asarray(shared * n_cells / MASK_SIDE, np.float32)


def _segmenter(soup: Soup, masks: Array) -> Iterator[Array]:
    """How sure SAM is of the mask."""
    for values in np.array([(item.quality, item.stability) for item in soup.candidates]).T:
        yield from (values, _log(1 - values, 0.01))
    yield np.array([item.largest for item in soup.candidates])
    yield _log(np.array([item.logits[mask].mean() for item, mask in zip(soup.candidates, masks, strict=True)]))


def _shape(masks: Array, boxes: Array, grid: tuple[int, int]) -> Iterator[Array]:
    area, sides = masks.sum(axis=(1, 2)), boxes[:, 2:] - boxes[:, :2]
    on_border = masks[:, [0, -1]].sum(axis=(1, 2)) + masks[:, :, [0, -1]].sum(axis=(1, 2))
    outline = on_border + sum(np.diff(masks, axis=axis).sum(axis=(1, 2)) for axis in (1, 2))
    yield from (
        _log(area / MASK_SIDE**2, 1e-5),
        sides.max(axis=1),
        np.abs(_log(sides[:, 0] * grid[1] / sides[:, 1] / grid[0])),
    )
    yield (area / MASK_SIDE**2 / sides.prod(axis=1)).clip(max=2)
    yield (boxes[:, :2] < 0.01).sum(axis=1) + (boxes[:, 2:] > 0.99).sum(axis=1)
    yield from (on_border / outline, _log(outline / (2 * MASK_SIDE * sides.sum(axis=1))), _log(outline / np.sqrt(area)))


def _features(view: View, cover: Array, inside: Array, ring: Array) -> Iterator[Array]:
    """An object's patches are alike, unlike those around them, rare in the image, and attend to each other."""
    for directions in view.directions, view.shape_directions:
        own, around = inside @ directions, ring @ directions
        cosines = unit_rows(own) @ directions.T
        alike = likeness_of(cosines)
        yield from (
            np.linalg.norm(own, axis=1),
            np.linalg.norm(around, axis=1),
            _dots(unit_rows(own), unit_rows(around)),
        )
        yield from (cosines.mean(axis=1), _log(_dots(ring, alike) / _dots(inside, alike)))
        yield from (_log(_dots(cover, alike) / alike.sum(axis=1)), _log(alike.sum(axis=1)))
    reached = inside / view.binding.sum(axis=1) @ view.binding
    yield from (_log(_dots(reached, cover)), _log(_dots(reached, ring) / _dots(reached, inside)))
    attention = view.attention.ravel().astype(np.float32)
    yield from (_log(inside @ attention, 0.02), _log(ring @ attention, 0.02), _log(cover @ attention / attention.sum()))
    yield inside @ _log(view.likeness.sum(axis=1))


def _relations(soup: Soup, masks: Array, looks: Array) -> Iterator[Array]:
    """A part lies in a good mask that looks like it, a group holds good masks, and an object often has twins."""
    flat = masks.reshape(len(masks), -1).astype(np.float32)
    area, rows, cosines = flat.sum(axis=1), np.arange(len(masks)), looks @ looks.T
    merit = np.array([item.quality * item.stability + 1e-6 for item in soup.candidates])
    within, growth = flat @ flat.T / area[:, None], area / area[:, None]
    np.fill_diagonal(within, 0)

    is_parent = (within > 0.8) & (growth > 1.25)
    parents = np.where(is_parent, merit - 0.05 * np.log(growth), -1)
    best, has_one = parents.argmax(axis=1), is_parent.any(axis=1)
    yield from (parents.max(axis=1).clip(min=0), has_one * np.log(growth[rows, best]), has_one * cosines[rows, best])
    yield from (
        (is_parent * (growth < 5) * merit).max(axis=1),
        (is_parent * merit * cosines.clip(min=0) ** 2).max(axis=1),
    )

    children = is_parent.T * merit * growth**0.25
    best, has_one = children.argmax(axis=1), is_parent.any(axis=0)
    yield from (children.max(axis=1), has_one * growth[rows, best], has_one * cosines[rows, best])
    yield from (np.log1p(is_parent.T @ merit**2), np.log1p(is_parent.T @ (merit**2 * area) / area))
    yield from (((np.minimum(within, within.T) > 0.5) * merit).max(axis=1), merit / merit.max())

    twins = (np.maximum(within, within.T) < 0.2) * np.exp((cosines - 1) / 0.1 - np.log(growth) ** 2)
    np.fill_diagonal(twins, 0)
    support = twins @ merit
    yield from (twins.max(axis=1) ** 0.3, np.log1p(3 * support), (support + 0.01 * merit) / (twins.sum(axis=1) + 0.01))
    yield (children * support.clip(max=1)).max(axis=1)


def _guide(votes: Votes, boxes: Array, inside: Array) -> Iterator[Array]:
    """How well the patches' votes agree with the mask's box."""
    overlaps, weights = box_iou(boxes, votes.boxes), inside * (votes.heat + 1e-6)
    total = weights.sum(axis=1)
    yield from (_log(total, 0.01), _dots(weights, overlaps) / total, _log(overlaps**4 @ votes.heat**2, 0.01))
    yield from ((overlaps**2 * votes.heat).max(axis=1), ((overlaps > 0.6) * votes.heat).max(axis=1))
    voted, own = (_log((item[:, 2:] - item[:, :2]).prod(axis=1), 1e-5) for item in (votes.boxes, boxes))
    yield weights @ voted / total - own
