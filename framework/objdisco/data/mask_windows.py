"""The part of a mask that lies in its box. A small object in a large photo then costs only its own size."""

import numpy as np

from objdisco.base.aliases import Array
from objdisco.data.masks import Rle, _runs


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
