"""The collection's say: a candidate is likelier to be an object if those like it in other images are."""

from collections.abc import Mapping

import numpy as np

from objdisco import Array
from objdisco_plugins.deep.features import unit_rows
from objdisco_plugins.objects.guide import sigmoid

_LOOK_WEIGHT, _SUMMARY_WEIGHT, _SIZE_WEIGHT = 6.0, 1.2, 0.4
_N_NEIGHBOURS, _OWN_WEIGHT = 16, 0.1
_SHARE = 0.5  # of the neighbours in the log odds
MIN_PRIOR = -4.6
"""Log odds under which a candidate neither votes nor is voted on."""


def likeness_points(looks: Array, summaries: Array) -> Array:
    """Vectors whose product, less its highest value, is the logarithm of two candidates' likeness in all but size."""
    return np.hstack([_LOOK_WEIGHT**0.5 * looks, _SUMMARY_WEIGHT**0.5 * unit_rows(summaries)], dtype=np.float32)


def consensus(points: Array, boxes: Array, prior: Array, owner: int, voters: Mapping[str, Array]) -> Array:
    """(n,) log odds for one image's candidates. `voters` has others' `points`, `boxes`, `prior` and `owners`."""
    rows, others = np.flatnonzero(prior > MIN_PRIOR), np.flatnonzero(voters["owners"] != owner)
    if not len(rows) or not len(others):
        return prior
    areas, their_areas = (
        np.log((item[:, 2:] - item[:, :2]).prod(axis=1) + 1e-9) for item in (boxes[rows], voters["boxes"][others])
    )
    closeness = (
        points[rows] @ voters["points"][others].T.astype(np.float32)
        - _SIZE_WEIGHT * (areas[:, None] - their_areas) ** 2
    )
    nearest = np.argpartition(-closeness, min(_N_NEIGHBOURS, len(others)) - 1, axis=1)[:, :_N_NEIGHBOURS]
    weights = np.exp(np.take_along_axis(closeness, nearest, axis=1) - _LOOK_WEIGHT - _SUMMARY_WEIGHT)
    votes = (weights * sigmoid(voters["prior"][others[nearest]])).sum(axis=1) + _OWN_WEIGHT * sigmoid(prior[rows])
    mean = (votes / (weights.sum(axis=1) + _OWN_WEIGHT)).clip(1e-5, 1 - 1e-5)
    belief = prior.copy()
    belief[rows] += _SHARE * (np.log(mean / (1 - mean)) - prior[rows])
    return belief
