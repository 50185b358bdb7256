"""Upright SIFT (Lowe 2004) for any regions.

Regions of about one size share a resized image and its blurred orientation planes, so a descriptor costs 16
look-ups rather than a pass over its pixels.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from objdisco import Array, Descriptor, ImageContext, PositiveFloat, Regions, kernel, resize_smooth
from objdisco_plugins.numerics.orientations import orientation_sums

_CELL = 4  # pixels across each of the 4 x 4 cells, in the resized image
_LEVELS_PER_OCTAVE = 2
_MARGIN = _CELL
_TENT = (1 - np.abs(np.arange(1 - _CELL, _CELL)) / _CELL).astype(np.float32)


@dataclass
class Sift(Descriptor):
    """Upright SIFT: 128 bytes for a square that reaches `reach` times the region's radius from its centre.

    `blur` is the smoothing before gradients are taken, in cells. Lowe's is 1/3; less keeps more detail.
    """

    name = "sift"

    reach: PositiveFloat = 1.0
    blur: PositiveFloat = 0.15

    def describe(self, image: ImageContext, regions: Regions) -> Array:
        height, width = regions.shape
        grey = image.grey(regions.shape).astype(np.float32)
        cells = np.maximum(regions.sizes * np.sqrt(height * width / np.pi) * self.reach / 2, _CELL / 2)
        levels = np.rint(np.log2(cells / _CELL) * _LEVELS_PER_OCTAVE).astype(int)
        descriptors = np.zeros((len(regions), 128), np.uint8)
        centres = regions.centres
        for level in np.unique(levels):
            scale = 2.0 ** (-level / _LEVELS_PER_OCTAVE)
            shape = max(1, round(height * scale)), max(1, round(width * scale))
            smooth = cv2.GaussianBlur(resize_smooth(grey, shape), (0, 0), self.blur * _CELL * 0.95)
            planes = cv2.sepFilter2D(_orientation_planes(smooth), -1, _TENT, _TENT, borderType=cv2.BORDER_CONSTANT)
            chosen = np.flatnonzero(levels == level)
            points = centres[chosen] * shape[::-1] + (_MARGIN - 0.5)
            descriptors[chosen] = _sample(planes, points, (cells[chosen] * scale).astype(np.float64))
        return descriptors


def _orientation_planes(smooth: Array) -> Array:
    """(h + 2 margins, w + 2 margins, 8): each gradient's strength, shared between its two nearest directions."""
    dx, dy = cv2.Sobel(smooth, -1, 1, 0, ksize=1), cv2.Sobel(smooth, -1, 0, 1, ksize=1)
    strength, angle = cv2.cartToPolar(dx, -dy)
    return orientation_sums(strength, angle, 1, _MARGIN)


@kernel
def _sample(planes: Array, points: Array, cells: Array) -> Array:
    height, width, _ = planes.shape
    flat = planes.reshape(-1)
    out = np.zeros((len(points), 128), np.uint8)
    vector = np.empty(128, np.float32)
    window = np.exp(-((np.arange(4) - 1.5) ** 2) / 8)  # a Gaussian of half the descriptor's width
    for i in range(len(points)):
        vector[:] = 0
        for row in range(4):
            y = points[i, 1] + (row - 1.5) * cells[i]
            for column in range(4):
                x = points[i, 0] + (column - 1.5) * cells[i]
                if not (0 <= x < width - 1 and 0 <= y < height - 1):
                    continue
                right, down = np.float32(x - int(x)), np.float32(y - int(y))
                weight = np.float32(window[row] * window[column])
                top = np.uint64((int(y) * width + int(x)) * 8)
                bottom, target, step = (
                    top + np.uint64(width * 8),
                    np.uint64(row * 32 + column * 8),
                    np.uint64(8),
                )
                for k in range(step):
                    above = flat[top + k] + right * (flat[top + k + step] - flat[top + k])
                    below = flat[bottom + k] + right * (flat[bottom + k + step] - flat[bottom + k])
                    vector[target + k] = weight * (above + down * (below - above))
        energy = np.float32(0)
        for k in range(128):
            energy += vector[k] * vector[k]
        if energy < 1e-2:  # rounding noise in a flat patch
            continue
        cap, energy = np.float32(0.2) * np.sqrt(energy), np.float32(0)
        for k in range(128):
            vector[k] = min(vector[k], cap)
            energy += vector[k] * vector[k]
        gain = np.float32(512) / np.sqrt(energy)
        for k in range(128):
            out[i, k] = min(vector[k] * gain + np.float32(0.5), np.float32(255))
    return out
