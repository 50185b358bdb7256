"""The two confidences that the paper proposes: votes for the centre, and the nearest training instance."""

from collections.abc import Iterable

import numpy as np

from objdisco import Analysis, Array
from objdisco_plugins.common.true_boxes import shares_inside

_INSIDE = 0.8  # the share of a region that must lie in a box for the region to be a part of it
_VOTE_WIDTH = 0.3  # in sides of the candidate's box
_MAX_INSTANCES = 200  # for each topic


def true_offsets(analysis: Analysis, boxes: Array) -> tuple[Array, Array]:
    """The words (m,) of the regions inside true boxes, and the steps (m, 2) from them to the boxes' centres."""
    document = analysis.document
    region, box = np.nonzero(shares_inside(analysis.regions, boxes) >= _INSIDE)
    return document.words[region], _centres(boxes)[box] - document.positions[region]


def fit_offsets(examples: Iterable[tuple[Array, Array]], n_words: int) -> Array:
    """(n_words, 2): each word's mean step to its object's centre, shrunk towards none for rare words."""
    sums, counts = np.zeros((n_words, 2)), np.full(n_words, 10.0)
    for words, steps in examples:
        np.add.at(sums, words, steps)
        np.add.at(counts, words, 1)
    return np.asarray(sums / counts[:, None])


def vote_density(analysis: Analysis, offsets: Array | None, topics: Array, boxes: Array) -> Array:
    """(n,): the share of all regions' votes that go to each box's topic and land near its centre."""
    document = analysis.document
    votes = document.positions if offsets is None else document.positions + offsets[document.words]
    misses = (votes[:, None] - _centres(boxes)) / (_VOTE_WIDTH * (boxes[:, 2:] - boxes[:, :2]))
    return np.asarray((analysis.topics.regions[:, topics] * np.exp(-(misses**2).sum(axis=2) / 2)).mean(axis=0))


def box_histograms(analysis: Analysis, boxes: Array, n_words: int) -> Array:
    """(n, n_words): the square roots of the word frequencies in each box, as unit vectors."""
    counts = np.zeros((n_words, len(boxes)), np.float32)
    np.add.at(counts, analysis.document.words, shares_inside(analysis.regions, boxes) ** 2)
    return np.asarray(np.sqrt(counts / np.maximum(counts.sum(axis=0), 1e-12)).T)


def fit_instances(examples: Iterable[tuple[Array, Array]]) -> dict[str, Array]:
    """A bounded number of the training instances of each topic, from each image's topics and histograms."""
    topics, histograms = map(np.concatenate, zip(*examples, strict=True))
    kept = np.zeros(len(topics), bool)
    for topic in np.unique(topics):
        kept[np.flatnonzero(topics == topic)[:_MAX_INSTANCES]] = True
    return {"topics": topics[kept], "histograms": histograms[kept]}


def instance_likeness(instances: dict[str, Array], analysis: Analysis, topics: Array, boxes: Array) -> Array:
    """(n,): the Bhattacharyya coefficient of each box's words with the nearest instance of its topic."""
    likeness = box_histograms(analysis, boxes, instances["histograms"].shape[1]) @ instances["histograms"].T
    return np.asarray((likeness * (topics[:, None] == instances["topics"])).max(axis=1, initial=0))


def _centres(boxes: Array) -> Array:
    return np.asarray((boxes[:, :2] + boxes[:, 2:]) / 2)
