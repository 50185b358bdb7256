"""Superpixels by Ward merging: connected, of an exact number, and smaller where the image has detail."""

import numpy as np

from objdisco import Array, kernel

_CHROMA_WEIGHT = 2.0
_POSITION_WEIGHT = 240.0  # Lab units for a step across the whole image; it keeps superpixels compact


def pixel_pairs(shape: tuple[int, int]) -> tuple[Array, Array]:
    """The flat indices of both pixels of every horizontal and vertical pair of neighbours."""
    index = np.arange(shape[0] * shape[1], dtype=np.int32).reshape(shape)
    return np.append(index[:, :-1], index[:-1]), np.append(index[:, 1:], index[1:])


def superpixels(lab: Array, count: int) -> Array:
    """(h, w) labels of min(count, h * w) superpixels of an (h, w, 3) Lab image."""
    height, width = lab.shape[:2]
    step = _POSITION_WEIGHT / max(height, width)
    features = np.empty((5, height, width), np.float32)
    features[:3] = lab.transpose(2, 0, 1)
    features[1:3] *= _CHROMA_WEIGHT
    features[3], features[4] = np.arange(width) * step, np.arange(height)[:, None] * step
    means = np.ascontiguousarray(features.reshape(5, -1).T)
    return _merge(means, *pixel_pairs((height, width)), count).reshape(height, width)


@kernel
def _merge(means: Array, first: Array, second: Array, count: int) -> Array:
    """In each round, the regions with the cheapest merges join a neighbour. It overwrites its arguments."""
    n_regions, n_edges = len(means), len(first)
    sizes = np.ones(n_regions, np.float32)
    rounds = []
    while n_regions > count:
        costs, partners = np.full(n_regions, np.inf, np.float32), np.zeros(n_regions, np.int32)
        for edge in range(n_edges):
            a, b = first[edge], second[edge]
            cost = np.float32(0)
            for k in range(5):
                cost += (means[a, k] - means[b, k]) * (means[a, k] - means[b, k])
            cost *= sizes[a] * sizes[b] / (sizes[a] + sizes[b])
            partners[a] = b if cost < costs[a] else partners[a]
            partners[b] = a if cost < costs[b] else partners[b]
            costs[a], costs[b] = min(cost, costs[a]), min(cost, costs[b])

        # Early rounds can be greedy. The last ones decide the boundaries, and merge fewer regions.
        sample = np.sort(costs[:: max(1, n_regions // 256)])
        limit = sample[int(len(sample) * (0.85 if n_regions > 8 * count else 0.5))]
        target, changed = np.arange(n_regions), np.zeros(n_regions, np.bool_)
        spare = n_regions - count
        for a in range(n_regions):
            b = partners[a]
            if costs[a] <= limit and not changed[a] and target[b] == b and spare > 0:
                changed[a] = changed[b] = True
                target[a] = b
                spare -= 1
                sizes[b] += sizes[a]
                for k in range(5):
                    means[b, k] += (means[a, k] - means[b, k]) * (sizes[a] / sizes[b])

        renamed, kept = np.empty(n_regions, np.int32), 0
        for a in range(n_regions):
            renamed[a], sizes[kept] = kept, sizes[a]
            for k in range(5):
                means[kept, k] = means[a, k]
            kept += target[a] == a
        for a in range(n_regions):
            renamed[a] = renamed[target[a]]
        rounds.append(renamed)
        n_regions, kept = kept, 0
        for edge in range(n_edges):
            a, b = renamed[first[edge]], renamed[second[edge]]
            first[kept], second[kept] = a, b
            kept += a != b
        n_edges = kept

    labels = np.arange(n_regions)
    for renamed in rounds[::-1]:
        labels = labels[renamed]
    return labels
