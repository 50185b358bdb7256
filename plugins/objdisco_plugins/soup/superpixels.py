"""Superpixels by Ward merging: connected, of an exact number, and smaller where the image has detail."""

import numpy as np

from objdisco import Array, kernel

_N_FEATURES = 5  # L, a, b, x, y
_CHROMA_WEIGHT = 2.0
_POSITION_WEIGHT = 240.0  # Lab units for a step across the whole image; it keeps superpixels compact


def pixel_pairs(shape: tuple[int, int]) -> tuple[Array, Array]:
    """The flat indices of both pixels of every horizontal and vertical pair of neighbours."""
    index = np.arange(shape[0] * shape[1], dtype=np.int32).reshape(shape)
    return np.append(index[:, :-1], index[:-1]), np.append(index[:, 1:], index[1:])


def superpixels(lab: Array, count: int) -> Array:
    """(h, w) labels of min(count, h * w) superpixels of an (h, w, 3) Lab image.

    Starting from pixels, in each round the regions with the cheapest merges join a neighbour.
    """
    height, width = lab.shape[:2]
    step = _POSITION_WEIGHT / max(height, width)
    features = np.empty((_N_FEATURES, height, width), np.float32)
    features[:3] = lab.transpose(2, 0, 1)
    features[1:3] *= _CHROMA_WEIGHT
    features[3], features[4] = np.arange(width) * step, np.arange(height)[:, None] * step
    means = np.ascontiguousarray(features.reshape(_N_FEATURES, -1).T)
    sizes, (first, second) = np.ones(len(means), np.float32), pixel_pairs((height, width))
    rounds = []
    while len(means) > count:
        costs, partners = np.full(len(means), np.inf, np.float32), np.zeros(len(means), np.int32)
        _find_partners(means, sizes, first, second, costs, partners)
        # Early rounds can be greedy. The last ones decide the boundaries, and merge fewer regions.
        sample = np.sort(costs[:: max(1, len(costs) // 256)])
        willing = costs <= sample[int(len(sample) * (0.85 if len(costs) > 8 * count else 0.5))]
        targets, renamed = np.arange(len(means), dtype=np.int32), np.empty(len(means), np.int32)
        _merge(means, sizes, partners, willing, len(means) - count, targets)
        n_regions, n_edges = _compact(means, sizes, first, second, targets, renamed)
        means, sizes, first, second = means[:n_regions], sizes[:n_regions], first[:n_edges], second[:n_edges]
        rounds.append(renamed)
    labels = np.arange(len(means))
    for renamed in reversed(rounds):
        labels = labels.take(renamed)
    return labels.reshape(height, width)


@kernel
def _find_partners(means: Array, sizes: Array, first: Array, second: Array, costs: Array, partners: Array) -> None:
    """Set each region's cheapest neighbour to merge with, and the rise in squared error that it costs."""
    for edge in range(len(first)):
        a, b = np.uint32(first[edge]), np.uint32(second[edge])  # unsigned: no check for a negative index
        cost = np.float32(0)
        for k in range(_N_FEATURES):
            cost += (means[a, k] - means[b, k]) * (means[a, k] - means[b, k])
        cost *= sizes[a] * sizes[b] / (sizes[a] + sizes[b])
        partners[a] += (cost < costs[a]) * (second[edge] - partners[a])  # arithmetic, as branches mispredict
        partners[b] += (cost < costs[b]) * (first[edge] - partners[b])
        costs[a], costs[b] = min(cost, costs[a]), min(cost, costs[b])


@kernel
def _merge(means: Array, sizes: Array, partners: Array, willing: Array, limit: int, targets: Array) -> None:
    """Move at most `limit` willing regions into their partners. One that has grown, or moved, stays as it is."""
    for a in range(len(means)):
        b = partners[a]
        if willing[a] and targets[b] == b and limit > 0:
            willing[b], targets[a] = False, b
            limit -= 1
            sizes[b] += sizes[a]
            for k in range(_N_FEATURES):
                means[b, k] += (means[a, k] - means[b, k]) * (sizes[a] / sizes[b])


@kernel
def _compact(
    means: Array, sizes: Array, first: Array, second: Array, targets: Array, renamed: Array
) -> tuple[int, int]:
    """Move the remaining regions and edges to the front, and count them. `renamed` gets the new numbers."""
    n_regions = n_edges = 0
    for a in range(len(means)):
        renamed[a], sizes[n_regions] = n_regions, sizes[a]
        for k in range(_N_FEATURES):
            means[n_regions, k] = means[a, k]
        n_regions += targets[a] == a
    for a in range(len(means)):
        renamed[a] = renamed[targets[a]]
    for edge in range(len(first)):
        one, other = renamed[np.uint32(first[edge])], renamed[np.uint32(second[edge])]
        first[n_edges], second[n_edges] = one, other
        n_edges += one != other
    return n_regions, n_edges
