"""From patches to pixels, along the image's edges."""

import cv2
import numpy as np

from objdisco import Array, ImageContext, resize_smooth

PIXELS_PER_PATCH = 12
_REACH = 1  # patches on each side
_SPACE_SPREAD = 0.7  # in patches
_COLOUR_SPREAD = 12.0  # in 8-bit Lab


class EdgeSnapper:
    """Joint bilateral upsampling: a pixel takes the values of the nearby patches whose colour is like its own."""

    def __init__(self, image: ImageContext, grid: tuple[int, int]) -> None:
        rows, columns = self._grid = grid
        side, window = PIXELS_PER_PATCH, 2 * _REACH + 1
        self.shape = rows * side, columns * side
        lab = cv2.cvtColor(image.rgb(self.shape), cv2.COLOR_RGB2LAB).astype(np.float32)
        pixels = lab.reshape(rows, side, columns, side, 3).swapaxes(1, 2).reshape(rows * columns, side * side, 3)

        padded = np.pad(np.arange(rows * columns).reshape(grid), _REACH, mode="edge")
        self._nearby = np.lib.stride_tricks.sliding_window_view(padded, (window, window)).reshape(rows * columns, -1)
        colours = resize_smooth(lab, grid).reshape(-1, 3)[self._nearby]
        gaps = colours @ (-2 * pixels.mT) + (colours**2).sum(axis=2)[..., None] + (pixels**2).sum(axis=2)[:, None]

        offsets = np.arange(-_REACH, _REACH + 1)[:, None] - ((np.arange(side) + 0.5) / side - 0.5)
        along = np.exp(-0.5 * (offsets / _SPACE_SPREAD) ** 2).astype(np.float32)
        # A heavy tail leaves a pixel that is unlike every patch to its position.
        weights = np.kron(along, along) / (1 + gaps.clip(min=0) / _COLOUR_SPREAD**2)
        self._weights = (weights / weights.sum(axis=1, keepdims=True)).mT

    def mask(self, patches: Array) -> Array:
        """An (H, W) bool mask from an (n,) one."""
        return np.asarray(self._tiled(self._spread(patches[:, None])[..., 0]) > 0.5)

    def labels(self, scores: Array) -> Array:
        """(H, W): the likeliest column of (n, c) scores at each pixel."""
        winners = np.unique(scores.argmax(axis=1))
        return np.asarray(winners[self._tiled(self._spread(scores[:, winners]).argmax(axis=2))])

    def _spread(self, values: Array) -> Array:
        return np.asarray(self._weights @ values.astype(np.float32)[self._nearby])

    def _tiled(self, by_patch: Array) -> Array:
        return by_patch.reshape(*self._grid, PIXELS_PER_PATCH, PIXELS_PER_PATCH).swapaxes(1, 2).reshape(self.shape)
