"""Bursts of near-duplicate frames, which must count once in what a collection teaches."""

import numpy as np

from objdisco import Array

_DUPLICATE_COSINE = 0.9
_MIN_DISTINCT = 3


def distinct_frames(scenes: Array, subjects: Array) -> Array:
    """The indices of the first frame of each burst, from (n, d) unit vectors of the whole frames and their subjects.

    If nearly all frames are alike, the vectors cannot tell bursts, and all are kept.
    """
    is_first = np.ones(len(scenes), bool)
    for index in range(1, len(scenes)):
        alike = np.flatnonzero(is_first[:index] & (scenes[:index] @ scenes[index] > _DUPLICATE_COSINE))
        is_first[index] = not (subjects[alike] @ subjects[index] > _DUPLICATE_COSINE).any()
    return np.flatnonzero(is_first) if is_first.sum() >= _MIN_DISTINCT else np.arange(len(scenes))
