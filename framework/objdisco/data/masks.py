"""Label images and masks between the working size and the original size."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from pycocotools import mask as coco_mask

from objdisco.base.aliases import Array


class Rle(TypedDict):
    """COCO's compressed run-length encoding. `size` is [height, width]."""

    size: list[int]
    counts: str


def nearest_indices(n_source: int, n_target: int) -> Array:
    """For each of `n_target` cells along an axis, the source cell that holds its centre."""
    return (2 * np.arange(n_target) + 1) * n_source // (2 * n_target)


def resize_labels(labels: Array, shape: tuple[int, int]) -> Array:
    """Nearest-neighbour resize of an (h, w, ...) array of any type."""
    if labels.shape[:2] == shape:
        return labels
    widened = labels.take(nearest_indices(labels.shape[1], shape[1]), axis=1)
    return widened.take(nearest_indices(labels.shape[0], shape[0]), axis=0)


def encode_mask(mask: Array, shape: tuple[int, int]) -> Rle:
    """The RLE of `resize_labels(mask, shape)`, without building that image: it may be 50 megapixels."""
    height, width = shape
    columns = mask.T[nearest_indices(mask.shape[1], width)]
    x, row = np.nonzero(np.diff(columns.astype(bool), axis=1, prepend=False, append=False))
    first_y = np.searchsorted(nearest_indices(mask.shape[0], height), np.arange(mask.shape[0] + 1))
    return _from_changes(x * height + first_y[row], shape)


def encode_window(window: Array, corner: tuple[int, int], shape: tuple[int, int]) -> Rle:
    """The RLE of an image of `shape` that is empty but for the bool `window`, whose top left is at (x, y) `corner`."""
    x, y = np.nonzero(np.diff(window.T.astype(bool), axis=1, prepend=False, append=False))
    return _from_changes((x + corner[0]) * shape[0] + y + corner[1], shape)


def encode_box(box: Sequence[float], shape: tuple[int, int]) -> Rle:
    """The RLE of a filled x0, y0, x1, y1 box. It holds at least one pixel of the image."""
    limits = np.array(shape[::-1])
    start = np.rint(box[:2]).astype(int).clip(0, limits - 1)
    width, height = np.rint(box[2:]).astype(int).clip(start + 1, limits) - start
    return encode_window(np.ones((height, width), bool), (start[0], start[1]), shape)


def _from_changes(positions: Array, shape: tuple[int, int]) -> Rle:
    """From the places, counted down the columns, where a mask turns on or off."""
    height, width = shape
    # Two changes at one position cancel: a row that vanished, or a run that goes on in the next column.
    positions, repeats = np.unique(positions, return_counts=True)
    changes = positions[(repeats % 2 == 1) & (positions < height * width)]
    runs = np.diff(changes, prepend=0, append=height * width)
    encoded = coco_mask.frPyObjects({"size": [height, width], "counts": runs.tolist()}, height, width)
    return {"size": [height, width], "counts": encoded["counts"].decode("ascii")}


def decode_mask(rle: Rle, shape: tuple[int, int] | None = None) -> Array:
    """(height, width) bool or, with a `shape`, the mask as `resize_labels` gives it, without building the full one."""
    height, width = rle["size"]
    runs = _runs(rle["counts"])
    if runs.min() < 0 or runs.sum() != height * width:
        raise ValueError("the mask's counts do not add up to its size")
    rows, columns = (height, width) if shape is None else (min(shape[0], height), min(shape[1], width))
    if (rows, columns) != (height, width):
        sampled = nearest_indices(width, columns)[:, None] * height + nearest_indices(height, rows)
        runs = np.diff(np.searchsorted(sampled.ravel(), runs.cumsum()), prepend=0)
    mask = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape((rows, columns), order="F")
    return resize_labels(mask, shape or (height, width))


def decode_window(rle: Rle) -> tuple[Array, tuple[int, int]]:
    """The bool mask inside its tight box, and that box's top left (x, y). `encode_window` is its inverse."""
    height = rle["size"][0]
    changes = _runs(rle["counts"]).cumsum()
    starts, ends = changes[:-1:2], changes[1::2]
    starts, ends = starts[ends > starts], ends[ends > starts]
    if not len(starts):
        return np.zeros((0, 0), bool), (0, 0)
    (first_x, first_y), (last_x, last_y) = np.divmod(starts, height), np.divmod(ends - 1, height)
    # A run that goes on in the next column touches both the bottom and the top.
    top, bottom = (0, height) if (last_x > first_x).any() else (int(first_y.min()), int(last_y.max()) + 1)
    left, rows, columns = int(first_x[0]), bottom - top, int(last_x[-1] - first_x[0]) + 1
    places = np.empty(2 * len(starts) + 2, np.int64)
    places[0], places[-1] = 0, rows * columns
    places[1:-1:2] = (first_x - left) * rows + first_y - top
    places[2:-1:2] = places[1:-1:2] + ends - starts
    window = np.repeat(np.arange(len(places) - 1) % 2 == 1, np.diff(places))
    return window.reshape((rows, columns), order="F"), (left, top)


def _runs(counts: str) -> Array:
    """COCO writes signed numbers five bits to a letter and, from the fourth on, less the one two before."""
    codes = np.frombuffer(counts.encode("ascii"), np.uint8).astype(np.int64) - 48
    is_last = codes & 32 == 0
    if not len(codes) or not is_last[-1]:
        raise ValueError("the mask's counts are not in COCO's encoding")
    starts = np.flatnonzero(np.roll(is_last, 1))
    places = np.arange(len(codes)) - np.repeat(starts, np.diff(starts, append=len(codes)))
    runs = np.add.reduceat(((codes & 31) - 2 * (codes & 16) * is_last) << 5 * places, starts)
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return np.asarray(runs)


def mask_area(rle: Rle) -> int:
    return int(coco_mask.area(rle))


def mask_box(rle: Rle) -> Array:
    """The tight box as x0, y0, x1, y1, with the maximum exclusive."""
    x, y, width, height = coco_mask.toBbox(rle)
    return np.array([x, y, x + width, y + height])


def box_iou(first: Array, second: Array) -> Array:
    """(n, m) intersection over union of (n, 4) and (m, 4) boxes given as x0, y0, x1, y1."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    shared = sides.clip(min=0).prod(axis=2)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (first, second)]
    return np.asarray(shared / np.maximum(areas[0][:, None] + areas[1] - shared, 1e-12))
