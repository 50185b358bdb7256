"""Telling objects from background without labels: an object's words lie close together in an image."""

from collections.abc import Iterable

import numpy as np

from objdisco.base.aliases import Array
from objdisco.data.corpus import Document


def weighted_moments(positions: Array, weights: Array) -> tuple[Array, Array]:
    """The mean and variance, each (K, 2), of (n, 2) positions under (n, K) weights."""
    shares = weights / np.maximum(weights.sum(axis=0), 1e-12)
    means = shares.T @ positions
    return means, (shares.T @ positions**2 - means**2).clip(min=0)


def topic_spread(images: Iterable[tuple[Document, Array]]) -> Array:
    """(K,) mean spatial variance of each topic, from documents with their (n, K) topic probabilities.

    A region's own extent counts, so that one segment that fills the image is not compact.
    """
    spreads, masses = [], []
    for document, probabilities in images:
        _, variances = weighted_moments(document.positions, probabilities)
        mass = probabilities.sum(axis=0)
        spreads.append(mass * variances.sum(axis=1) + probabilities.T @ document.sizes**2 / 6)
        masses.append(mass)
    total = np.sum(masses, axis=0)
    return np.where(total > 1e-6, np.sum(spreads, axis=0) / np.maximum(total, 1e-6), np.inf)


def compact_topics(images: Iterable[tuple[Document, Array]]) -> Array:
    """(K,) bool: the more compact half of the topics, and at least one."""
    spread = topic_spread(images)
    return np.asarray(np.argsort(np.argsort(spread, kind="stable")) < max(1, len(spread) // 2))
