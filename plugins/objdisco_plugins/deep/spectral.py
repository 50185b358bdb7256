"""Topics that live in descriptor space: groups of regions that are each other's neighbours across images."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from objdisco import (
    Array,
    Corpus,
    Document,
    FitContext,
    ImageStream,
    ObjdiscoError,
    PositiveFloat,
    PositiveInt,
    TopicModel,
    Topics,
    fitted,
)
from objdisco_plugins.deep.features import unit_rows
from objdisco_plugins.deep.region_sample import RegionSample, sample_labelled, sample_regions
from objdisco_plugins.numerics.neighbour_graph import neighbour_graph, spectral_groups

_MAX_NODES, _MAX_BACKGROUND_NODES = 6000, 2000
_MAX_LABELLED = 30_000
_MIN_THING_SALIENCY, _MAX_BACKGROUND_SALIENCY = 0.4, 0.2
_BACKGROUND_PER_IMAGE = 3


@dataclass
class Spectral(TopicModel):
    """Spectral clustering of regions' descriptors, carried to all regions by a linear classifier.

    Without `n_topics`, the images' main objects and their backgrounds are grouped apart, each into the number
    of topics that the data suggest. `n_neighbours` by default grows with the collection.
    When supervised, the classifier learns the true classes.
    """

    name = "spectral"
    can_be_supervised = True

    n_topics: PositiveInt | None = None
    n_neighbours: PositiveInt | None = None
    max_images: PositiveInt = 4000
    penalty: PositiveFloat = 1e-4

    weights_: Array = fitted()
    biases_: Array = fitted()
    is_thing_: Array | None = fitted()

    def needs(self) -> Collection[str]:
        return ()

    def fit(self, corpus: Corpus, context: FitContext) -> None:
        if corpus.images is None:
            raise ObjdiscoError("The model 'spectral' needs descriptors, but the corpus holds only words.")
        images = corpus.images.sample(self.max_images)
        if context.topic_set is None:
            self._discover(images, context)
            return
        points, labels = sample_labelled(images, _MAX_LABELLED)
        if not len(labels):
            raise ObjdiscoError("No training region has a label. Do the training images have boxes or masks?")
        self._fit_classifier(points, labels, len(context.topic_set), self.penalty / 10)
        self.is_thing_ = None

    def infer(self, document: Document) -> Topics:
        if not len(document):
            return Topics(np.zeros((0, len(self.biases_)), np.float32))
        logits = unit_rows(document.analysis.descriptors) @ self.weights_ + self.biases_
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        regions, areas = odds / odds.sum(axis=1, keepdims=True), document.sizes**2 + 1e-9
        return Topics(regions, areas @ regions / areas.sum())

    def object_topics(self, corpus: Corpus) -> Array:
        return super().object_topics(corpus) if self.is_thing_ is None else self.is_thing_

    def _discover(self, images: ImageStream, context: FitContext) -> None:
        sample = sample_regions(images)
        knows_saliency = sample.is_main.any()
        if self.n_topics or not knows_saliency:
            sample = sample[np.arange(min(len(sample), _MAX_NODES))]
            labels = self._group(sample, self.n_topics)
            saliency = np.bincount(labels, sample.saliency) / np.bincount(labels)
            is_thing = saliency >= min(_MIN_THING_SALIENCY, saliency.max())
        else:
            sample, labels, is_thing = self._group_apart(sample)

        # Things come first, and then the commonest.
        order = np.lexsort((-np.bincount(labels), ~is_thing))
        n_topics = self.n_topics or len(order)
        if len(order) < n_topics:
            context.note(
                f"The images hold only {len(order)} distinct topics; the other {n_topics - len(order)} are empty."
            )
        self._fit_classifier(sample.points, order.argsort()[labels], n_topics, self.penalty)
        self.is_thing_ = np.arange(n_topics) < is_thing.sum() if knows_saliency or n_topics == 1 else None

    def _group_apart(self, sample: RegionSample) -> tuple[RegionSample, Array, Array]:
        """The main objects and the background regions, their topics, and which topics are things."""
        objects = np.flatnonzero(sample.is_main)
        background = np.flatnonzero(~sample.is_main & (sample.saliency < _MAX_BACKGROUND_SALIENCY))
        rank = np.arange(len(background)) - np.searchsorted(sample.owners[background], sample.owners[background])
        background = background[rank < _BACKGROUND_PER_IMAGE][:_MAX_BACKGROUND_NODES]
        kinds = self._group(sample[objects], None)
        grounds = self._group(sample[background], None)
        sample = sample[np.append(objects, background)]
        labels = np.append(kinds, grounds + kinds.max() + 1)
        return sample, labels, np.arange(labels.max() + 1) <= kinds.max()

    def _group(self, sample: RegionSample, n_groups: int | None) -> Array:
        if len(sample) < 2:
            return np.zeros(len(sample), np.intp)
        return spectral_groups(neighbour_graph(sample.points, sample.owners, self.n_neighbours), n_groups)

    def _fit_classifier(self, points: Array, labels: Array, n_topics: int, penalty: float) -> None:
        """Multinomial logistic regression. Rare topics count for more, and those without a point never win."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        present, counts = np.unique(labels, return_counts=True)
        self.weights_ = np.zeros((points.shape[1], n_topics), np.float32)
        self.biases_ = np.full(n_topics, -100, np.float32)
        self.biases_[present] = 0
        if len(present) < 2:
            return
        importance = counts[np.searchsorted(present, labels)] ** -0.5
        centre = points.mean(axis=0)
        regression = LogisticRegression(C=1 / (penalty * importance.sum()), max_iter=100)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            regression.fit(points - centre, labels, importance)
        columns = present[-len(regression.coef_) :]  # two classes get one row, for the second
        self.weights_[:, columns] = regression.coef_.T
        self.biases_[columns] = regression.intercept_ - regression.coef_ @ centre
