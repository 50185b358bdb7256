"""Telling kinds apart by kernel ridge regression on examples, which discovery or the user provides."""

from dataclasses import dataclass

import numpy as np

from objdisco import Array
from objdisco_plugins.numerics.kinds import typicality_axes
from objdisco_plugins.objects.guide import sigmoid
from objdisco_plugins.objects.vectors import block, gaussian_kernel, mixed

_RECIPE = {"meaning": 1.2, "look": 0.8, "top": 0.7, "size": 0.35, "outline": 0.25, "colour": 0.1}
_SHARPNESS, _RIDGE = 0.2, 0.08
_GAINS, _USUAL_GAIN = np.geomspace(5, 40, 10), 14.0
_MAX_EXAMPLES, _N_FOLDS = 1500, 4
_MIN_TYPICALITY, _SOFTNESS = 0.62, 0.04
_MIN_NEAREST = 0.72


@dataclass(frozen=True, eq=False)
class Examples:
    """Candidates' `vectors`, with their `topics`, their images' `owners`, and `weights`: 1 for the user's own."""

    vectors: Array
    topics: Array
    owners: Array
    weights: Array

    @classmethod
    def joined(cls, parts: "list[Examples]") -> "Examples":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __getitem__(self, rows: Array) -> "Examples":
        return Examples(*(values[rows] for values in vars(self).values()))

    def thinned(self) -> "Examples":
        """A bounded number. The commonest topics give way first, and the user's examples last."""
        order = np.lexsort((self.owners, -self.weights, self.topics))
        ranks = np.arange(len(order)) - np.searchsorted(self.topics[order], self.topics[order])
        return self[np.sort(order[np.argsort(ranks, kind="stable")[:_MAX_EXAMPLES]])]


def closeness(first: Examples, second: Examples) -> Array:
    """(n, m) from 0 to 1, as the classifier sees it."""
    return gaussian_kernel(mixed(first.vectors, _RECIPE), mixed(second.vectors, _RECIPE), _SHARPNESS)


def fit_classifier(examples: Examples, n_topics: int) -> dict[str, Array]:
    """The sharpness of its probabilities is chosen on images that it was not fitted on."""
    from scipy.linalg import solve
    from scipy.special import log_softmax

    if not len(examples.topics):
        return {}
    topics, labels = np.unique(examples.topics, return_inverse=True)
    points, targets = mixed(examples.vectors, _RECIPE), np.eye(len(topics))[labels]
    totals = examples.weights @ targets
    noise = _RIDGE / (examples.weights * np.sqrt(totals.mean() / totals)[labels])  # rare topics count for more
    gram = closeness(examples, examples).astype(np.float64)

    def coefficients(rows: Array) -> Array:
        return np.asarray(
            solve(gram[np.ix_(rows, rows)] + np.diag(noise[rows]), targets[rows] - 1 / len(topics), assume_a="pos")
        )

    losses, folds = 2 * np.log(_GAINS / _USUAL_GAIN) ** 2, np.unique(examples.owners, return_inverse=True)[1] % _N_FOLDS
    for fold in range(_N_FOLDS):
        seen = folds != fold
        if (held := ~seen & (examples.weights >= 1) & np.isin(labels, labels[seen])).any():
            outputs = gram[np.ix_(held, seen)] @ coefficients(np.flatnonzero(seen))
            losses -= (log_softmax(_GAINS[:, None, None] * outputs, axis=2) * targets[held]).sum(axis=(1, 2)) / 2
    meanings = block(examples.vectors, "meaning").astype(np.float32)
    return {
        "points": points.astype(np.float16),
        "coefficients": (_GAINS[losses.argmin()] * coefficients(np.arange(len(labels)))).astype(np.float32),
        "topics": np.eye(n_topics, dtype=np.float32)[topics],
        "typical": typicality_axes(meanings, labels, np.unique(examples.owners, return_inverse=True)[1], len(topics)),
        "meanings": meanings.astype(np.float16),
    }


def classify(classifier: dict[str, Array], vectors: Array, n_topics: int, stranger: int) -> Array:
    """(n, n_topics) probabilities. What is neither typical of a kind nor close to an example goes to `stranger`."""
    if not classifier:
        return np.tile(np.eye(n_topics, dtype=np.float32)[stranger], (len(vectors), 1))
    logits = (
        gaussian_kernel(mixed(vectors, _RECIPE), classifier["points"].astype(np.float32), _SHARPNESS)
        @ classifier["coefficients"]
    )
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    meanings = block(vectors, "meaning").astype(np.float32)
    typicality = (meanings @ classifier["typical"])[np.arange(len(logits)), logits.argmax(axis=1)]
    nearest = (meanings @ classifier["meanings"].T.astype(np.float32)).max(axis=1)
    known = sigmoid(np.maximum(typicality - _MIN_TYPICALITY, nearest - _MIN_NEAREST) / _SOFTNESS)
    probabilities = odds * (known / odds.sum(axis=1))[:, None] @ classifier["topics"]
    probabilities[:, stranger] += 1 - known
    return np.asarray(probabilities)
