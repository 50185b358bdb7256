"""Scenery: what draws the eye in an empty frame, but is the backdrop as soon as something else is there."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from objdisco import Array
from objdisco_plugins.deep.features import PatchFeatures, unit_rows

_N_BACKDROPS = 8
_MAX_BACKDROP_ATTENTION = 0.8
_UNLIKE_COSINE, _ALIKE_COSINE, _SAME_LOOK_COSINE = 0.6, 0.7, 0.85
_SOFTNESS = 0.04
_HALF_SHARE = 0.25  # a subject that is the backdrop in this share of its sightings is as likely scenery as not


class View(NamedTuple):
    """Unit vectors of a frame: what gets the most attention (d,), and unlike things beside (m, d)."""

    subject: Array
    backdrops: Array


def view_of(features: PatchFeatures) -> View:
    weights, looks = _surroundings(features)
    attention = features.attention.ravel().astype(np.float32)
    mean_attention = weights @ attention / weights.sum(axis=1)
    subject = looks[(weights @ attention * mean_attention).argmax()].copy()  # a view would keep all the rows alive
    beside = looks[(mean_attention < _MAX_BACKDROP_ATTENTION) & (looks @ subject < _UNLIKE_COSINE)]
    # Each next backdrop is the commonest look that is not yet covered.
    alike = beside @ beside.T > _SAME_LOOK_COSINE
    chosen: list[int] = []
    while alike.any() and len(chosen) < _N_BACKDROPS:
        chosen.append(int(alike.sum(axis=1).argmax()))
        alike &= ~alike[chosen[-1]]
    return View(subject, beside[chosen].astype(np.float16))


def scenery_probabilities(subjects: Array, distinct: Sequence[View]) -> Array:
    """(n,) how likely each of (n, d) subjects is scenery, from its sightings in frames that are not duplicates."""
    as_subject, as_backdrop = np.zeros((2, len(subjects)), np.float32)
    for view in distinct:
        as_subject += _alike(subjects @ view.subject)
        as_backdrop += _alike((subjects @ view.backdrops.T.astype(np.float32)).max(axis=1, initial=-1))
    odds = (as_backdrop / (as_backdrop + as_subject + 1e-6) / _HALF_SHARE) ** 4
    return np.asarray(odds / (1 + odds))


def scenery_map(features: PatchFeatures, subjects: Array, probabilities: Array) -> Array:
    """(n,) how likely each patch is scenery, given (m, d) subjects and their (m,) probabilities."""
    return np.asarray((_alike(_surroundings(features)[1] @ subjects.T) * probabilities).max(axis=1, initial=0))


def _surroundings(features: PatchFeatures) -> tuple[Array, Array]:
    """(n, n) weights of the patches that are like each patch, and their (n, d) mean direction."""
    weights = features.likeness**2
    return weights, unit_rows(weights @ features.directions)


def _alike(cosines: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh((cosines - _ALIKE_COSINE) / (2 * _SOFTNESS)))
