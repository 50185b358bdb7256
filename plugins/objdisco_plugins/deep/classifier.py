"""From a region's descriptor to its topics: a linear classifier, which gives no kind's name to a stranger."""

import warnings
from typing import NamedTuple, Self

import numpy as np

from objdisco import Array, TopicSet
from objdisco_plugins.deep.features import unit_rows
from objdisco_plugins.numerics.kinds import typicality_axes

PENALTY, MIN_TYPICALITY = 1e-4, 0.6
_NEVER = -100
_SOFTNESS = 0.05
_MAX_DOUBTED_SHARE = 0.02  # of the regions that the user gave to a class, which may have several looks


class Examples(NamedTuple):
    """(n, d) unit `points`, each with its topic and its image's number."""

    points: Array
    labels: Array
    owners: Array


class Classifier(NamedTuple):
    """`weights` (d, K) and `biases` (K,) give the logits.

    A region whose product with a topic's column of `axes` (d, K) is under that topic's `limits` (K,) is a stranger
    to it. Its probability then goes to the last topic.
    """

    weights: Array
    biases: Array
    axes: Array | None = None
    limits: Array | None = None

    @classmethod
    def fit(cls, examples: Examples, n_topics: int, penalty: float) -> Self:
        """Multinomial logistic regression. Rare topics count for more, and those without a point never win."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        points, labels, _ = examples
        present, counts = np.unique(labels, return_counts=True)
        weights, biases = np.zeros((points.shape[1], n_topics), np.float32), np.full(n_topics, _NEVER, np.float32)
        biases[present] = 0
        if len(present) > 1:
            importance = counts[np.searchsorted(present, labels)] ** -0.5
            centre = points.mean(axis=0)
            regression = LogisticRegression(C=1 / (penalty * importance.sum()), max_iter=100)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                warnings.filterwarnings("ignore", "The number of unique classes")
                regression.fit(points - centre, labels, importance)
            columns = present[-len(regression.coef_) :]  # two classes get one row, for the second
            weights[:, columns] = regression.coef_.T
            biases[columns] = regression.intercept_ - regression.coef_ @ centre
        return cls(weights, biases)

    @classmethod
    def taught(
        cls, examples: Examples, topic_set: TopicSet, penalty: float = PENALTY, min_typicality: float = MIN_TYPICALITY
    ) -> Self:
        """Of true classes. Strangers count as background, if the labels show any."""
        classifier = cls.fit(examples, len(topic_set), penalty / 10)
        if not topic_set.n_pseudo or not min_typicality:
            return classifier
        axes, limits = typicality_axes(*examples, len(topic_set)), np.full(len(topic_set), _NEVER, np.float32)
        for topic in np.intersect1d(topic_set.things, examples.labels).astype(int):
            members = examples.points[examples.labels == topic] @ axes[:, topic]
            limits[topic] = min(min_typicality, np.quantile(members, _MAX_DOUBTED_SHARE))
        return classifier._replace(axes=axes, limits=limits)

    def refusing_strangers(self, examples: Examples, is_kind: Array, min_typicality: float) -> Self:
        """With the topics of (K,) `is_kind` closed to regions that are less typical of them than this."""
        limits = np.where(is_kind, min_typicality, _NEVER).astype(np.float32)
        return self._replace(axes=typicality_axes(*examples, len(is_kind)), limits=limits)

    def probabilities(self, descriptors: Array) -> Array:
        """(n, K) for (n, d) descriptors."""
        points = unit_rows(descriptors)
        logits = points @ self.weights + self.biases
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        shares: Array = odds / odds.sum(axis=1, keepdims=True)
        if self.axes is not None:
            refused = shares * (0.5 - 0.5 * np.tanh((points @ self.axes - self.limits) / (2 * _SOFTNESS)))
            shares -= refused
            shares[:, -1] += refused.sum(axis=1)
        return shares
