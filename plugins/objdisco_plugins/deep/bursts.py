"""Bursts of near-duplicate frames, which must count once in what a collection teaches."""

import numpy as np

from objdisco import Array
from objdisco_plugins.deep.features import PatchFeatures, unit_rows

_DUPLICATE_COSINE = 0.9
_MIN_DISTINCT = 3


def signature_of(features: PatchFeatures) -> Array:
    """(2, d) unit vectors of the whole frame, and of what gets the most attention."""
    attention = features.attention.ravel().astype(np.float32)
    return unit_rows(np.stack([np.ones_like(attention), attention**2]) @ features.directions)


def distinct_frames(scenes: Array, subjects: Array, longest_burst: int | None = None) -> Array:
    """The indices of the first frame of each burst, from (n, d) unit vectors of the whole frames and their subjects.

    A run of more than `longest_burst` alike frames counts as several bursts.
    """
    firsts, ranks = np.arange(len(scenes)), np.zeros(len(scenes), np.intp)
    for index in range(1, len(scenes)):
        alike = np.flatnonzero((ranks[:index] == 0) & (scenes[:index] @ scenes[index] > _DUPLICATE_COSINE))
        if len(alike := alike[subjects[alike] @ subjects[index] > _DUPLICATE_COSINE]):
            firsts[index] = alike[0]
            ranks[index] = (firsts[:index] == alike[0]).sum()
    kept = np.flatnonzero(ranks % (longest_burst or len(scenes)) == 0)
    # If nearly all frames are alike, the vectors cannot tell bursts.
    return kept if len(kept) >= _MIN_DISTINCT else np.arange(len(scenes))
