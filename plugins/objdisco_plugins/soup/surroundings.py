"""Where a region lies, what shape it has, and what lies around it."""

import cv2
import numpy as np

from objdisco import Array, resize_smooth
from objdisco_plugins.soup.box_sums import box_means

_MARGIN = 0.15  # the width of the strips around a region, in image sides


def coordinate_powers(shape: tuple[int, int]) -> Array:
    """(h, w, 5): x, y, x^2, y^2 and xy. Pooled over regions, they are the `moments` used below."""
    y, x = (np.indices(shape, np.float32) + 0.5) / np.array(shape, np.float32)[:, None, None]
    return np.stack([x, y, x * x, y * y, x * y], axis=2)


def geometry(moments: Array, sizes: Array) -> Array:
    """(n, 9) position, extent, elongation, size, solidity and slant. A mirror image gives the same."""
    (x, y), (spread_x, spread_y) = moments[:, :2].T, _spreads(moments)
    solidity = np.log((sizes**2 + 1e-4) / (12 * spread_x * spread_y))
    slant = np.abs(moments[:, 4] - x * y) / (spread_x * spread_y)
    position = [np.abs(x - 0.5), y, np.abs(y - 0.5)]
    return np.stack([*position, spread_x, spread_y, np.log(spread_x / spread_y), sizes, solidity, slant], axis=1)


def surroundings(moments: Array, lab: Array, cells: Array) -> Array:
    """(n, 55) mean colour and edge content above, below and beside each region, and in its two halves.

    `cells` are the image's `orientation_cells`.
    """
    energy = cv2.GaussianBlur(cells[..., :4] + cells[..., 4:], (0, 0), 0.5)
    directions = np.sqrt(energy / (energy.sum(axis=2, keepdims=True) + 0.5))
    grid = np.concatenate([resize_smooth(lab, cells.shape[:2]), np.sqrt(energy), directions], axis=2)

    (x, y), (half_x, half_y) = moments[:, :2].T, np.sqrt(3) * _spreads(moments)
    left, top, right, bottom = x - half_x, y - half_y, x + half_x, y + half_y
    boxes = [
        (left - _MARGIN, top, left, bottom),
        (right, top, right + _MARGIN, bottom),
        (left, top - _MARGIN, right, top),
        (left, bottom, right, bottom + _MARGIN),
        (left, top, right, y),
        (left, y, right, bottom),
    ]
    on_left, on_right, *others = box_means(grid, np.transpose(boxes, (0, 2, 1)))[0]
    return np.concatenate([(on_left + on_right) / 2, *others], axis=1)


def _spreads(moments: Array) -> Array:
    """(2, n) standard deviations in x and y."""
    return np.asarray(np.sqrt((moments[:, 2:4] - moments[:, :2] ** 2).clip(min=0) + 1e-4).T)
