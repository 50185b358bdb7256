"""Every box of a run as one array, so that counting and sorting 100,000 objects takes milliseconds."""

from collections.abc import Iterable, Sequence

import numpy as np

from objdisco import Array, Box, Detection, Guesses, corrections_format, kernel

GUESS, ACCEPTED, REJECTED = range(3)
STATE_NAMES = ("guess", "accepted", "rejected")
SAME_OBJECT_IOU = 0.5

ROW = np.dtype([("image", "i8"), ("topic", "i8"), ("score", "f8"), ("box", "f8", 4), ("state", "i8")])
"""A table is an array of these, ordered by image. An image's accepted objects come first, then its best guesses."""


def rows_of_guesses(guesses: Guesses) -> Array:
    rows = np.zeros(len(guesses.image), ROW)
    for column in ("image", "topic", "score", "box"):
        rows[column] = getattr(guesses, column)
    return rows


def rows_of_image(
    index: int, detections: Iterable[Detection], marks: Iterable[corrections_format.Mark]
) -> list[tuple[int, int, float, Box, int]]:
    """A corrected image's objects, and its rejected boxes."""
    rows = [(index, o.topic, o.score, o.box, ACCEPTED if o.source == "user" else GUESS) for o in detections]
    return rows + [(index, mark.topic, 0.0, mark.box, REJECTED) for mark in marks if mark.verdict == "wrong"]


def with_images_replaced(table: Array, images: Sequence[int], rows: Array) -> Array:
    joined = np.concatenate([table.compress(~np.isin(table["image"], images)), rows])
    return joined.take(np.argsort(joined["image"], kind="stable"))


def best_matches(rows: Array, among: Array) -> tuple[Array, Array]:
    """For each row, the row of the table `among` in the same image that overlaps it most, or -1, and their IoU."""
    images = np.ascontiguousarray(among["image"])
    starts, ends = np.searchsorted(images, rows["image"]), np.searchsorted(images, rows["image"], side="right")
    return _best_matches(np.ascontiguousarray(rows["box"]), np.ascontiguousarray(among["box"]), starts, ends)


def repeats(table: Array, kinds: Array) -> Array:
    """(n,) bool: the guesses that an export leaves out, as a merged topic has found the same object better."""
    columns = (np.ascontiguousarray(table[column]) for column in ("image", "topic", "box", "state"))
    return _repeats(kinds, *columns)


def compile_kernels() -> None:
    """Numba takes a second or more to start, which no click should wait for."""
    row = np.zeros(1, ROW)
    best_matches(row, row)
    repeats(row, np.zeros(1, np.int64))


@kernel
def _iou(first: Array, second: Array) -> float:
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    if width <= 0 or height <= 0:
        return 0.0
    areas = (first[2] - first[0]) * (first[3] - first[1]) + (second[2] - second[0]) * (second[3] - second[1])
    return float(width * height / (areas - width * height))


@kernel
def _best_matches(boxes: Array, others: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
    best, overlaps = np.full(len(boxes), -1), np.zeros(len(boxes))
    for row in range(len(boxes)):
        for other in range(starts[row], ends[row]):
            overlap = _iou(boxes[row], others[other])
            if overlap > overlaps[row]:
                best[row], overlaps[row] = other, overlap
    return best, overlaps


@kernel
def _repeats(kinds: Array, images: Array, topics: Array, boxes: Array, states: Array) -> Array:
    repeated, first = np.zeros(len(images), np.bool_), 0
    for row in range(len(images)):
        if images[row] != images[first]:
            first = row
        if states[row] != GUESS:
            continue
        for better in range(first, row):
            merged = kinds[better] == kinds[row] and topics[better] != topics[row]
            if merged and not repeated[better] and _iou(boxes[row], boxes[better]) > SAME_OBJECT_IOU:
                repeated[row] = True
                break
    return repeated
