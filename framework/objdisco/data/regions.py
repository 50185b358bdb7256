"""Sets of image regions. Per-pixel values pool into them, and per-region values paint back.

Every grid, whatever its size, covers the whole image. Positions are (x, y) shares of the width and height.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from objdisco.base.aliases import Array
from objdisco.base.compiled import kernel
from objdisco.data.masks import resize_labels

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def _csr(*arguments: Any, shape: tuple[int, int]) -> csr_array:
    from scipy.sparse import csr_array

    return csr_array(arguments, shape=shape)


def _one_hot(indices: Array, n_columns: int) -> csr_array:
    """(len(indices), n_columns) with a one in each row; a negative index gives an empty row."""
    weights = (indices >= 0).astype(np.float32)
    return _csr(weights, indices.clip(min=0), np.arange(len(indices) + 1), shape=(len(indices), n_columns))


class Regions(ABC):
    """The regions of one image: `Discs` or `Segments`."""

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The (h, w) at which the detector worked."""

    @property
    @abstractmethod
    def centres(self) -> Array:
        """(n, 2) float32 positions."""

    @property
    @abstractmethod
    def sizes(self) -> Array:
        """(n,) float32: the square root of each region's share of the image."""

    @abstractmethod
    def _sum(self, shape: tuple[int, int], cells: Any) -> Array:
        """(n, c) sums over each region of (h * w, c) values."""

    @abstractmethod
    def _mean_over_regions(self, values: Array, shape: tuple[int, int]) -> Array:
        """(h, w, c) from (n, c)."""

    @abstractmethod
    def _count(self, labels: Array, n_bins: int) -> Array:
        """(n, n_bins) counts in each region of an (h, w) grid's labels."""

    def pool(self, values: Array) -> Array:
        """(n, c) float32 means of an (h, w, c) grid of any size, or (n,) means of an (h, w) one."""
        shape = values.shape[0], values.shape[1]
        sums = self._sum(shape, values.reshape(shape[0] * shape[1], -1).astype(np.float32, copy=False))
        areas = self._sum(shape, np.ones((shape[0] * shape[1], 1), np.float32))
        return (sums / np.maximum(areas, 1e-12)).astype(np.float32).reshape(len(self), *values.shape[2:])

    def histogram(self, labels: Array, n_bins: int) -> Array:
        """(n, n_bins) float32 shares of each label of an (h, w) grid. Negative labels are not counted."""
        counts = self._count(labels, n_bins)
        return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12), dtype=np.float32)

    def paint(self, values: Array, shape: tuple[int, int] | None = None) -> Array:
        """(h, w, c) or (h, w) float32: at each pixel, the mean over the regions that hold it, or else 0."""
        shape = shape or self.shape
        columns = np.asarray(values, dtype=np.float32).reshape(len(self), int(np.prod(values.shape[1:])))
        return self._mean_over_regions(columns, shape).reshape(shape + values.shape[1:])


@dataclass(eq=False)
class Discs(Regions):
    """Discs at `points` (n, 2) with `radii` (n,), in pixels of an (h, w) `frame`. Pixel 0 spans 0 to 1."""

    frame: tuple[int, int]
    points: Array
    radii: Array

    def __len__(self) -> int:
        return len(self.points)

    @property
    def shape(self) -> tuple[int, int]:
        return self.frame

    @property
    def centres(self) -> Array:
        return np.asarray(self.points / self.frame[::-1], dtype=np.float32)

    @property
    def sizes(self) -> Array:
        return np.asarray(self.radii * np.sqrt(np.pi / (self.frame[0] * self.frame[1])), dtype=np.float32)

    def _spans(self, shape: tuple[int, int]) -> Array:
        scale = np.array(shape[::-1]) / self.frame[::-1]
        return _disc_spans(self.points * scale, np.maximum(self.radii[:, None] * scale, 1e-6), *shape)

    def _sum(self, shape: tuple[int, int], cells: Any) -> Array:
        disc, row, left, right = self._spans(shape)
        members = _ranges(row * shape[1] + left, right - left)
        offsets = np.append(0, np.bincount(disc, right - left, len(self)).cumsum()).astype(np.intp)
        weights = np.ones(len(members), np.float32)
        return _dense(_csr(weights, members, offsets, shape=(len(self), cells.shape[0])) @ cells)

    def _count(self, labels: Array, n_bins: int) -> Array:
        return self._sum((labels.shape[0], labels.shape[1]), _one_hot(labels.ravel(), n_bins))

    def _mean_over_regions(self, values: Array, shape: tuple[int, int]) -> Array:
        return _span_means(self._spans(shape), np.ascontiguousarray(values, np.float64), *shape)


@kernel
def _disc_spans(centres: Array, radii: Array, height: int, width: int) -> Array:
    """(4, m): the disc, y, x0 and x1 of each row of each disc. A disc smaller than a cell still holds one."""
    spans, count = np.empty((4, int(np.minimum(2 * radii[:, 1] + 3, height).sum())), np.intp), 0
    for disc in range(len(centres)):
        x, y = centres[disc, 0], centres[disc, 1]
        top, bottom = _cells_within(y, radii[disc, 1], height)
        for row in range(top, bottom):
            half = radii[disc, 0] * np.sqrt(max(1 - ((row + 0.5 - y) / radii[disc, 1]) ** 2, 0.0))
            spans[0, count], spans[1, count] = disc, row
            spans[2, count], spans[3, count] = _cells_within(x, half, width)
            count += 1
    return spans[:, :count]


@kernel
def _cells_within(centre: float, reach: float, length: int) -> tuple[int, int]:
    first, last = (
        min(np.ceil(centre - reach - 0.5), np.floor(centre)),
        max(np.floor(centre + reach - 0.5), np.floor(centre)),
    )
    return min(max(int(first), 0), length - 1), min(max(int(last), 0), length - 1) + 1


@kernel
def _span_means(spans: Array, values: Array, height: int, width: int) -> Array:
    """Marks where each row of a disc starts and ends, and lets a running sum fill it in."""
    n_columns = values.shape[1]
    sums, cover = np.zeros((height, width + 1, n_columns)), np.zeros((height, width + 1), np.int32)
    for span in range(spans.shape[1]):
        disc, row, left, right = spans[0, span], spans[1, span], spans[2, span], spans[3, span]
        cover[row, left] += 1
        cover[row, right] -= 1
        for column in range(n_columns):
            sums[row, left, column] += values[disc, column]
            sums[row, right, column] -= values[disc, column]
    means = np.zeros((height, width, n_columns), np.float32)
    for y in range(height):
        for x in range(width):
            cover[y, x + 1] += cover[y, x]
            for column in range(n_columns):
                sums[y, x + 1, column] += sums[y, x, column]
                if cover[y, x]:
                    means[y, x, column] = sums[y, x, column] / cover[y, x]
    return means


@dataclass(eq=False)
class Segments(Regions):
    """Regions that may overlap, each a union of small atoms: a soup, grid boxes or ViT patches.

    `atoms` is an (h, w) image of atom indices, and `membership` a float32 CSR matrix (regions, atoms) of ones.
    `groups` (n,) says which segmentation each region came from.
    `saliency` (n_atoms,), if the detector can tell, says from 0 to 1 how likely each atom is part of an object.
    """

    atoms: Array
    membership: csr_array
    groups: Array
    saliency: Array | None = None

    @classmethod
    def from_partitions(cls, atoms: Array, partitions: Sequence[Array] | Array) -> Segments:
        """From segmentations that each give a label per atom. A negative label leaves an atom out."""
        n_atoms = len(partitions[0]) if len(partitions) else int(atoms.max()) + 1
        labels = np.asarray(partitions, dtype=np.int64).reshape(-1, n_atoms)
        group, atom = np.nonzero(labels >= 0)
        stride = int(labels.max(initial=0)) + 1
        keys, region = np.unique(group * stride + labels[group, atom], return_inverse=True)
        membership = _csr(np.ones(len(atom), np.float32), (region, atom), shape=(len(keys), n_atoms))
        compact = atoms.astype(np.int16 if n_atoms < 2**15 else np.int32)
        return cls(compact, membership, (keys // stride).astype(np.int32))

    @classmethod
    def from_label_images(cls, images: Sequence[Array]) -> Segments:
        """From (h, w) label images of one size. The atoms are their intersections."""
        atoms = np.zeros(images[0].size, np.int64)
        for image in images:
            keys = atoms * (int(image.max()) + 2) + image.ravel().clip(min=-1) + 1
            _, first, atoms = np.unique(keys, return_index=True, return_inverse=True)
        return cls.from_partitions(atoms.reshape(images[0].shape), [image.ravel()[first] for image in images])

    def __len__(self) -> int:
        return int(self.membership.shape[0])

    @property
    def shape(self) -> tuple[int, int]:
        return self.atoms.shape[0], self.atoms.shape[1]

    @property
    def n_atoms(self) -> int:
        return int(self.membership.shape[1])

    @cached_property
    def atom_areas(self) -> Array:
        """(n_atoms,) in pixels of `atoms`."""
        return np.bincount(self.atoms.ravel(), minlength=self.n_atoms)

    @cached_property
    def centres(self) -> Array:
        y, x = np.indices(self.shape).reshape(2, -1) + 0.5
        sums = np.stack([np.bincount(self.atoms.ravel(), axis, self.n_atoms) for axis in (x, y)], axis=1)
        areas = np.maximum(self.membership @ self.atom_areas, 1)
        return np.asarray(self.membership @ sums / areas[:, None] / self.shape[::-1], dtype=np.float32)

    @cached_property
    def sizes(self) -> Array:
        return np.asarray(np.sqrt(self.membership @ self.atom_areas / self.atoms.size), dtype=np.float32)

    def mask(self, index: int) -> Array:
        """(h, w) bool mask of one region."""
        return np.asarray(self.membership[[index]].toarray()[0].astype(bool)[self.atoms])

    def atom_means(self, values: Array) -> Array:
        """(n_atoms, c): `paint` before it is spread over the pixels."""
        cover = np.maximum(self.membership.sum(axis=0), 1)
        return np.asarray(self.membership.T @ values / cover[:, None], dtype=np.float32)

    def _meet(self, grid: Array) -> tuple[Array, Array]:
        """Atoms and an (h, w) grid's values, flat, on the finer of the two, so that no atom is left without a cell."""
        fine = max(grid.shape[0], self.shape[0]), max(grid.shape[1], self.shape[1])
        return resize_labels(self.atoms, fine).ravel(), resize_labels(grid, fine).ravel()

    def _count(self, labels: Array, n_bins: int) -> Array:
        atoms, bins = self._meet(labels.astype(np.intp).clip(min=-1) + 1)
        table = np.bincount(atoms * np.intp(n_bins + 1) + bins, minlength=self.n_atoms * (n_bins + 1))
        return np.asarray(self.membership @ table.reshape(self.n_atoms, -1)[:, 1:].astype(np.float32))

    def _sum(self, shape: tuple[int, int], cells: Any) -> Array:
        from scipy.sparse import coo_array

        pairs = self._meet(np.arange(len(cells), dtype=np.int32).reshape(shape))
        overlap = coo_array((np.ones(len(pairs[0]), np.float32), pairs), shape=(self.n_atoms, len(cells)))
        return np.asarray(self.membership @ (overlap @ cells).reshape(self.n_atoms, -1))

    def _mean_over_regions(self, values: Array, shape: tuple[int, int]) -> Array:
        return self.atom_means(values).take(resize_labels(self.atoms, shape), axis=0)


def _ranges(starts: Array, lengths: Array) -> Array:
    """The concatenation of `arange(start, start + length)`."""
    return np.asarray(np.arange(lengths.sum()) + np.repeat(starts - (lengths.cumsum() - lengths), lengths))


def _dense(matrix: Any) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())
