"""What makes groups of unit vectors one kind, and a vector a stranger to a kind.

Both rules weigh a cosine against a group's cohesion, the mean cosine of its own members. So a varied kind, such as
dogs, is held to a lower standard than a uniform one, such as screws.
"""

import numpy as np

from objdisco import Array

_SAME_KIND = 0.85
_SMALL_GROUP_ALLOWANCE = 0.45
_MIN_COHESION = 0.05


def merge_variants(points: Array, labels: Array) -> Array:
    """(n,) consecutive labels, after joining the groups that are nearly as like each other as like themselves.

    A graph cut always finds groups, even if they are only viewpoints. Small groups must differ more to stay apart.
    """
    while True:
        labels = np.unique(labels, return_inverse=True)[1]
        means, cohesion = _means_and_cohesion(points, labels, np.arange(len(points)), labels.max() + 1)
        sizes = np.bincount(labels)
        likeness = means @ means.T / np.sqrt(np.outer(cohesion, cohesion))
        likeness = np.tril(likeness + _SMALL_GROUP_ALLOWANCE * np.sqrt(1 / sizes + 1 / sizes[:, None]), -1)
        if likeness.max() < _SAME_KIND:
            return np.asarray(labels)
        later, earlier = np.unravel_index(likeness.argmax(), likeness.shape)
        labels[labels == later] = earlier


def typicality_axes(points: Array, labels: Array, owners: Array, n_groups: int) -> Array:
    """(d, n_groups): a point's product with a group's axis is about 1 if it is as like the members as they are.

    `owners` (n,) number the points' images. Points of one image say nothing of how much a kind varies.
    """
    means, cohesion = _means_and_cohesion(points, labels, owners, n_groups)
    return np.asarray(means.T / cohesion, np.float32)


def _means_and_cohesion(points: Array, labels: Array, owners: Array, n_groups: int) -> tuple[Array, Array]:
    """(k, d) means, and the (k,) mean cosine between members of different owners, or of all if there is one owner."""
    from scipy.sparse import csr_array

    def sums_by(groups: Array, n_rows: int) -> Array:
        members = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), (n_rows, len(groups)))
        return np.asarray(members @ points)

    _, first, parts, part_sizes = np.unique(
        owners * n_groups + labels, return_index=True, return_inverse=True, return_counts=True
    )
    sums, sizes = sums_by(labels, n_groups), np.bincount(labels, minlength=n_groups)
    own_products = np.bincount(labels[first], (sums_by(parts, len(first)) ** 2).sum(axis=1), n_groups)
    n_pairs = sizes**2 - np.bincount(labels[first], part_sizes**2, n_groups)
    means = sums / sizes.clip(min=1)[:, None]
    across = ((sums**2).sum(axis=1) - own_products) / n_pairs.clip(min=1)
    return means, np.where(n_pairs > 0, across, (means**2).sum(axis=1)).clip(min=_MIN_COHESION)
