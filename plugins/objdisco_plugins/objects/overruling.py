"""Where the user's examples overrule those that discovery chose."""

import numpy as np

from objdisco import Array
from objdisco_plugins.objects.classifier import Examples, closeness

_N_NEAR, _N_ROUNDS = 8, 3
_ENOUGH_IN_COMPLETE, _ENOUGH_IN_ALL = 6, 30


def without_contradicted(discovered: Examples, own: Examples, in_complete_image: Array) -> Examples:
    """Discovery's examples, less the kinds that the user has divided, and those near which the user says otherwise.

    So a few dogs that are moved out of the cats take the other dogs with them.
    """
    if not len(own.topics) or not len(discovered.topics):
        return discovered
    discovered = discovered[~np.isin(discovered.topics, _divided_kinds(discovered, own, in_complete_image))]
    for _ in range(_N_ROUNDS):
        to_own = closeness(discovered, own)
        fellows = closeness(discovered, discovered) * (discovered.topics[:, None] == discovered.topics)
        n_nearer = (fellows > to_own.max(axis=1, keepdims=True)).sum(axis=1)
        disagrees = own.topics[to_own.argmax(axis=1)] != discovered.topics
        near = np.minimum(_N_NEAR, np.bincount(discovered.topics)[discovered.topics] / 4)
        discovered = discovered[~(disagrees & (n_nearer <= near))]
    return discovered


def _divided_kinds(discovered: Examples, own: Examples, in_complete_image: Array) -> list[int]:
    """The kinds whose objects the user has only ever given other names. Complete images are a fair sample of a kind.
    Single crops may be just its exceptions, so they must be many, and go to several classes.
    """
    were = discovered.topics[closeness(own, discovered).argmax(axis=1)]
    divided = []
    for kind in np.unique(were).tolist():
        now = own.topics[were == kind]
        is_sampled = in_complete_image[were == kind].sum() >= _ENOUGH_IN_COMPLETE
        if kind not in now and (is_sampled or (len(now) >= _ENOUGH_IN_ALL and len(set(now.tolist())) > 1)):
            divided.append(kind)
    return divided
