"""Regions with exact outlines, each stored only where it lies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from objdisco.base.aliases import Array
from objdisco.data.masks import Rle, encode_window
from objdisco.data.regions import Regions

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(eq=False)
class Masks(Regions):
    """Candidate objects in an image whose original is `frame` (h, w). They may overlap.

    Each is a small int8 image that is positive inside the object, and is stretched over its row of `windows`. `shapes`
    (n, 2) are those images' sizes, and `levels` their values, one after another. `windows` and the objects' `boxes` are
    (n, 4) x0, y0, x1, y1 as shares of the frame. `details` holds any arrays that the detector offers to later stages.
    """

    frame: tuple[int, int]
    boxes: Array
    windows: Array
    shapes: Array
    levels: Array
    details: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def from_crops(
        cls, frame: tuple[int, int], boxes: Array, windows: Array, crops: Sequence[Array], **details: Array
    ) -> Masks:
        """From one int8 image for each window."""
        shapes = np.array([crop.shape for crop in crops], np.int32).reshape(-1, 2)
        levels = np.concatenate([np.zeros(0, np.int8), *(crop.ravel() for crop in crops)])
        return cls(frame, boxes.astype(np.float32), windows.astype(np.float32), shapes, levels, details)

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def shape(self) -> tuple[int, int]:
        return self.frame

    @property
    def centres(self) -> Array:
        return np.asarray((self.boxes[:, :2] + self.boxes[:, 2:]) / 2)

    @cached_property
    def sizes(self) -> Array:
        filled = np.array([np.count_nonzero(self.crop(index) > 0) for index in range(len(self))])
        areas = (self.windows[:, 2:] - self.windows[:, :2]).prod(axis=1) * filled / self.shapes.prod(axis=1)
        return np.asarray(np.sqrt(areas), np.float32)

    def crop(self, index: int) -> Array:
        """One region's int8 image."""
        return self.levels[self._offsets[index] : self._offsets[index + 1]].reshape(self.shapes[index])

    def subset(self, rows: Array) -> Masks:
        """These regions, without the details."""
        return Masks.from_crops(self.frame, self.boxes[rows], self.windows[rows], [self.crop(row) for row in rows])

    def window_mask(self, index: int, shape: tuple[int, int]) -> tuple[Array, tuple[int, int]]:
        """One region on an (h, w) grid: a bool mask of its window, and that window's top left x, y."""
        (left, top, right, bottom) = self._spans(shape)[index].tolist()
        levels = cv2.resize(self.crop(index).astype(np.float32), (right - left, bottom - top))
        return levels >= min(1e-3, levels.max()), (left, top)

    def rle(self, index: int) -> Rle:
        """One region's mask at the original's size."""
        return encode_window(*self.window_mask(index, self.frame), self.frame)

    def coverage(self, shape: tuple[int, int], within: Sequence[float] = (0, 0, 1, 1)) -> csr_array:
        """(n, h * w): the share of each cell that each region covers, on a grid that spans the box `within`."""
        from scipy.sparse import csr_array

        origin, extent = np.array(within[:2]), np.subtract(within[2:], within[:2])
        cells, shares = [np.zeros(0, np.intp)], [np.zeros(0, np.float32)]
        for index, (start, end) in enumerate((self.windows.reshape(-1, 2, 2) - origin) / extent * shape[::-1]):
            inside = (self.crop(index) > 0).astype(np.float32)
            left, across = _overlaps(start[0], end[0], inside.shape[1], shape[1])
            top, down = _overlaps(start[1], end[1], inside.shape[0], shape[0])
            covered = down @ inside @ across.T
            y, x = np.nonzero(covered)
            cells.append((y + top) * shape[1] + x + left)
            shares.append(covered[y, x])
        parts = np.concatenate(shares), np.concatenate(cells), np.cumsum([len(row) for row in cells])
        return csr_array(parts, shape=(len(self), shape[0] * shape[1]))

    @cached_property
    def _offsets(self) -> Array:
        return np.append(0, self.shapes.prod(axis=1).cumsum())

    def _spans(self, shape: tuple[int, int]) -> Array:
        limits = np.array(shape[::-1])
        starts = np.rint(self.windows[:, :2] * limits).astype(int).clip(0, limits - 1)
        return np.hstack([starts, np.rint(self.windows[:, 2:] * limits).astype(int).clip(starts + 1, limits)])

    def _sum(self, shape: tuple[int, int], cells: Any) -> Array:
        return np.asarray(self.coverage(shape) @ cells)

    def _count(self, labels: Array, n_bins: int) -> Array:
        coverage = self.coverage((labels.shape[0], labels.shape[1])).tocoo()
        counts = np.zeros((len(self), n_bins + 1))
        np.add.at(counts, (coverage.row, labels.ravel().clip(min=-1)[coverage.col]), coverage.data)
        return counts[:, :-1]

    def _mean_over_regions(self, values: Array, shape: tuple[int, int]) -> Array:
        coverage = self.coverage(shape)
        means = coverage.T @ values / np.maximum(coverage.sum(axis=0), 1e-6)[:, None]
        return np.asarray(means, np.float32).reshape(*shape, -1)


def _overlaps(start: float, end: float, n_pixels: int, n_cells: int) -> tuple[int, Array]:
    """The first cell that pixels from `start` to `end` touch, and the (cells, pixels) length that each pair shares."""
    first, last = max(int(start), 0), min(int(np.ceil(end)), n_cells)
    cells, edges = np.arange(first, last)[:, None], start + np.arange(n_pixels + 1) * ((end - start) / n_pixels)
    return first, np.maximum(np.minimum(cells + 1, edges[1:]) - np.maximum(cells, edges[:-1]), 0).astype(np.float32)
