"""Dense SIFT-like patches, on a grid of cells four pixels wide."""

import cv2
import numpy as np

from objdisco import Array
from objdisco_plugins.numerics.orientations import orientation_sums

_CELL = 4


def orientation_cells(lightness: Array) -> Array:
    """(h/4, w/4, 8): the mean gradient magnitude in each direction, in each cell of an (h, w) image."""
    smooth = cv2.GaussianBlur(lightness, (0, 0), 0.6)
    dx, dy = cv2.Sobel(smooth, -1, 1, 0, ksize=1), cv2.Sobel(smooth, -1, 0, 1, ksize=1)
    return orientation_sums(np.sqrt(dx * dx + dy * dy) / _CELL**2, np.arctan2(dy, dx), _CELL, 0)


def gradient_patches(cells: Array, step: int) -> Array:
    """(h, w, 128) RootSIFT-like vectors: 4 x 4 histograms, `step` cells apart, around each cell."""
    height, width = cells.shape[:2]
    margin = 2 * step
    padded = np.pad(cv2.GaussianBlur(cells, (0, 0), step / 2), [(margin,) * 2] * 2 + [(0, 0)], mode="edge")
    offsets = step // 2 + step * np.arange(4)
    roots = np.sqrt(padded)
    patches = np.concatenate([roots[y : y + height, x : x + width] for y in offsets for x in offsets], axis=2)
    # The constant leaves nearly flat patches near zero, and does not blow their noise up.
    patches /= np.sqrt(np.einsum("yxk,yxk->yx", patches, patches) + 8)[..., None]
    return patches
