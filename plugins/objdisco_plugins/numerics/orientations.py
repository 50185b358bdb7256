"""Histograms of gradient directions, as in SIFT."""

import numpy as np

from objdisco import Array, kernel

N_ORIENTATIONS = 8


@kernel
def orientation_sums(strength: Array, angle: Array, cell: int, margin: int) -> Array:
    """(rows, columns, 8) float32: in each square `cell` of pixels, the gradients' strength in each direction.

    `strength` and `angle`, in radians from -2 pi up, are (h, w). A gradient is shared between its two nearest
    directions. `margin` empty cells are added on every side.
    """
    height, width = strength.shape
    sums = np.zeros((-(-height // cell) + 2 * margin, -(-width // cell) + 2 * margin, N_ORIENTATIONS), np.float32)
    columns = (np.arange(width) // cell + margin).astype(np.uint32)
    for y in range(height):
        row = sums[y // cell + margin]
        for x in range(width):
            position = angle[y, x] * (N_ORIENTATIONS / (2 * np.pi)) + N_ORIENTATIONS
            lower = int(position)
            upper_share = strength[y, x] * (position - lower)
            row[columns[x], lower % N_ORIENTATIONS] += strength[y, x] - upper_share
            row[columns[x], (lower + 1) % N_ORIENTATIONS] += upper_share
    return sums
