"""The E-step of `lla_image`: a posterior over every box on a grid, where each box is split into parts.

A box is a span of rows times a span of columns, so the scores of all boxes are two matrix products.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from objdisco import Array, Corpus, kernel

GRID = 16
MIN_CELLS = 3
N_SIZES = GRID - MIN_CELLS + 1
OBJECT_SHARE = 0.3
"""g(x) inside a layout's box; it is 0 outside. The rest is background that shows in the box."""

SPANS = np.array([(start, n) for n in range(MIN_CELLS, GRID + 1) for start in range(GRID - n + 1)])
"""Every (first cell, number of cells) along one axis."""
_SIZE_OF_SPAN = SPANS[:, 1] - MIN_CELLS
_SPANS_BY_SIZE = np.eye(N_SIZES, dtype=np.float32)[_SIZE_OF_SPAN]
_BATCH = 16  # images whose boxes fit in the processor's cache together


@dataclass(frozen=True)
class GridWords:
    """Images as flat words, with the cell of the grid, counted row by row, that each lies in."""

    offsets: Array
    words: Array
    cells: Array

    @classmethod
    def of(cls, offsets: Array, words: Array, positions: Array) -> GridWords:
        column, row = (positions[: offsets[-1]] * GRID).astype(np.int32).clip(0, GRID - 1).T
        return cls(offsets, words[: offsets[-1]].astype(np.uint32), (row * GRID + column).astype(np.uint32))

    @classmethod
    def first(cls, corpus: Corpus, n_images: int) -> GridWords:
        return cls.of(corpus.offsets[: n_images + 1], corpus.words, corpus.positions)

    def __len__(self) -> int:
        return len(self.offsets) - 1


@dataclass(frozen=True)
class Posterior:
    """`log_odds` (D, K) is each kind against the empty layout. `shares` (n, K) is each word's probability of
    being that object's. `word_counts` (K, V, parts) and `size_counts` (K, heights, widths) are expected counts.
    """

    log_odds: Array
    shares: Array
    word_counts: Array
    size_counts: Array


@functools.cache
def part_cover(n_parts: int) -> Array:
    """(spans, GRID * n_parts): how much of each cell lies in each of a span's equal parts."""
    edges = SPANS[:, :1] + SPANS[:, 1:] * np.linspace(0, 1, n_parts + 1)
    cells = np.arange(GRID)[:, None]
    cover = np.minimum(edges[:, None, 1:], cells + 1) - np.maximum(edges[:, None, :-1], cells)
    return np.asarray(cover.clip(min=0).reshape(len(SPANS), -1), dtype=np.float32)


def posterior(data: GridWords, objects: Array, background: Array, sizes: Array, weight: float) -> Posterior:
    """`objects` is (K, V, parts) float32 P(w | part), and `background` each word's probability outside the box.

    `sizes` is P(kind, height, width); what it leaves of 1 is the empty layout's. `weight` tempers each word.
    """
    n_kinds, side = len(objects), round(np.sqrt(objects.shape[2]))
    cover = part_cover(side)
    weighted_cover = np.ascontiguousarray(cover.T * np.float32(weight))
    places = _SPANS_BY_SIZE.sum(axis=0)
    log_prior = np.log(sizes / np.outer(places, places) / (1 - sizes.sum())).astype(np.float32)
    log_prior = log_prior[:, _SIZE_OF_SPAN][:, :, _SIZE_OF_SPAN]
    gains = np.asarray(OBJECT_SHARE / background, dtype=np.float32)
    found = Posterior(
        np.empty((len(data), n_kinds)),
        np.empty((len(data.words), n_kinds), np.float32),
        np.zeros_like(objects),
        np.zeros(sizes.shape),
    )
    for start in range(0, len(data), _BATCH):
        offsets = data.offsets[start : start + _BATCH + 1]
        cells_shape = len(offsets) - 1, n_kinds, GRID, GRID, side, side
        evidence = np.zeros(cells_shape, np.float32)
        products = _cell_evidence(offsets, data.words, data.cells, objects, gains, _by_cell(evidence))
        evidence += np.log(products, out=products).reshape(cells_shape)
        evidence = evidence.swapaxes(3, 4).reshape(-1, GRID * side)

        boxes = cover @ (evidence @ weighted_cover).reshape(-1, n_kinds, GRID * side, len(SPANS))
        boxes += log_prior
        peaks = boxes.max(axis=(2, 3))
        boxes -= peaks[..., None, None]
        np.exp(np.maximum(boxes, -40, out=boxes), out=boxes)  # smaller numbers would be denormal, and slow
        totals = boxes.sum(axis=(2, 3))
        log_odds = found.log_odds[start : start + _BATCH] = peaks.astype(float) + np.log(totals)
        present = np.exp((log_odds - np.logaddexp.reduce(log_odds, axis=1, initial=0)[:, None]).clip(min=-30))
        scale = (present / totals).astype(np.float32)

        found.size_counts[:] += _SPANS_BY_SIZE.T @ np.einsum("dk,dkij->kij", scale, boxes) @ _SPANS_BY_SIZE
        inside = cover.T @ (boxes.reshape(-1, len(SPANS)) @ cover).reshape(-1, n_kinds, len(SPANS), GRID * side)
        inside = np.maximum(inside * scale[..., None, None], 1e-20).reshape(-1, n_kinds, GRID, side, GRID, side)
        inside = _by_cell(np.ascontiguousarray(inside.swapaxes(3, 4)))
        _share_words(offsets, data.words, data.cells, objects, gains, inside, found.shares, found.word_counts)
    return found


def _by_cell(values: Array) -> Array:
    return values.reshape(*values.shape[:2], GRID * GRID, -1)


@kernel
def _cell_evidence(offsets: Array, words: Array, cells: Array, objects: Array, gains: Array, logs: Array) -> Array:
    """Per image, kind, cell and part: the product of the words' probabilities there over those outside the box.

    A product is moved into `logs` before it can overflow, so most words cost no logarithm.
    """
    products = np.ones(logs.shape, np.float32)
    rest = np.float32(1 - OBJECT_SHARE)
    for d in range(len(offsets) - 1):
        for k in range(len(objects)):
            for i in range(offsets[d], offsets[d + 1]):
                product, own, gain = products[d, k, cells[i]], objects[k, words[i]], gains[i]
                n_extreme = 0
                for p in range(len(own)):
                    product[p] *= own[p] * gain + rest
                    n_extreme += (product[p] > np.float32(1e25)) | (product[p] < np.float32(1e-30))
                if n_extreme:
                    for p in range(len(own)):
                        logs[d, k, cells[i], p] += np.log(product[p])
                        product[p] = 1
    return products


@kernel
def _share_words(
    offsets: Array,
    words: Array,
    cells: Array,
    objects: Array,
    gains: Array,
    inside: Array,
    shares: Array,
    counts: Array,
) -> None:
    rest = np.float32(1 - OBJECT_SHARE)
    for d in range(len(offsets) - 1):
        for k in range(len(objects)):
            for i in range(offsets[d], offsets[d + 1]):
                within, own, count, gain = inside[d, k, cells[i]], objects[k, words[i]], counts[k, words[i]], gains[i]
                total = np.float32(0)
                for p in range(len(own)):
                    share = within[p] * own[p] * gain / (own[p] * gain + rest)
                    count[p] += share
                    total += share
                shares[i, k] = total
