"""Where the user's examples overrule those that discovery chose."""

import numpy as np

from objdisco import Array
from objdisco_plugins.objects.classifier import Examples, closeness

_N_NEAR, _N_ROUNDS = 8, 3
_ENOUGH_IN_COMPLETE, _ENOUGH_IN_ALL = 6, 30


def without_contradicted(discovered: Examples, own: Examples) -> Examples:
    """Discovery's examples, less those near which the user says otherwise.

    So a few dogs that are moved out of the cats take the other dogs with them.
    """
    for _ in range(_N_ROUNDS if len(own.topics) else 0):
        to_own = closeness(discovered, own)
        fellows = closeness(discovered, discovered) * (discovered.topics[:, None] == discovered.topics)
        n_nearer = (fellows > to_own.max(axis=1, keepdims=True)).sum(axis=1)
        disagrees = own.topics[to_own.argmax(axis=1)] != discovered.topics
        near = np.minimum(_N_NEAR, np.bincount(discovered.topics)[discovered.topics] / 4)
        discovered = discovered[~(disagrees & (n_nearer <= near))]
    return discovered


def divided_kinds(own: Examples, were: Array, in_complete_image: Array) -> list[int]:
    """The kinds whose objects the user has only ever given other names. `were` has discovery's kind for each example.

    Complete images are a fair sample of a kind. One shoal, or a few single crops, may be just its exceptions.
    """
    divided = []
    for kind in np.unique(were).tolist():
        now, sampled = own.topics[were == kind], own.owners[(were == kind) & in_complete_image]
        has_several_names = len(np.unique(now)) > 1
        is_sampled = len(sampled) >= _ENOUGH_IN_COMPLETE and (has_several_names or len(np.unique(sampled)) > 1)
        if kind not in now and (is_sampled or (has_several_names and len(now) >= _ENOUGH_IN_ALL)):
            divided.append(kind)
    return divided
