"""Topics that live in descriptor space: groups of regions that are each other's neighbours across images."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from objdisco import (
    Array,
    Corpus,
    Document,
    FitContext,
    Fraction,
    ImageStream,
    ObjdiscoError,
    PositiveFloat,
    PositiveInt,
    TopicModel,
    Topics,
    fitted,
)
from objdisco_plugins.deep.classifier import MIN_TYPICALITY, PENALTY, Classifier, Examples
from objdisco_plugins.deep.region_sample import RegionSample, sample_labelled, sample_regions
from objdisco_plugins.numerics.kinds import merge_variants
from objdisco_plugins.numerics.neighbour_graph import neighbour_graph, spectral_groups

_MAX_NODES, _MAX_BACKGROUND_NODES = 6000, 2000
_MIN_THING_SALIENCY, _MAX_BACKGROUND_SALIENCY = 0.4, 0.2
_BACKGROUND_PER_IMAGE = 3


@dataclass
class Spectral(TopicModel):
    """Spectral clustering of regions' descriptors, carried to all regions by a linear classifier.

    Without `n_topics`, the images' main objects and their backgrounds are grouped apart, each into the number
    of topics that the data suggest. `n_neighbours` by default grows with the collection. An object that is less
    typical of its kind than `min_typicality` goes to one more topic, `other`; with 0 there is no such topic.
    `needs_saliency=false` accepts a detector that gives none: all regions are then grouped together.
    When supervised, the classifier learns the true classes.
    """

    name = "spectral"
    can_be_supervised = True

    n_topics: PositiveInt | None = None
    n_neighbours: PositiveInt | None = None
    max_images: PositiveInt = 4000
    penalty: PositiveFloat = PENALTY
    min_typicality: Fraction = MIN_TYPICALITY
    needs_saliency: bool = True

    classifier_: tuple[Any, ...] = fitted()
    is_thing_: Array | None = fitted()

    @classmethod
    def upgraded(
        cls, parameters: dict[str, Any], state: dict[str, Any], format_version: int
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        state["classifier_"] = tuple(Classifier(state.pop("weights_"), state.pop("biases_")))
        return parameters | {"min_typicality": 0, "needs_saliency": False}, state

    def needs(self) -> Collection[str]:
        return ("saliency",) if self.needs_saliency else ()

    def fit(self, corpus: Corpus, context: FitContext) -> None:
        if corpus.images is None:
            raise ObjdiscoError("The model 'spectral' needs descriptors, but the corpus holds only words.")
        if context.topic_set is None:
            self._discover(corpus.images.sample(self.max_images), context)
            return
        examples = sample_labelled(corpus.images.labelled().sample(self.max_images))
        if not len(examples.labels):
            raise ObjdiscoError("No training region has a label. Do the training images have boxes or masks?")
        self.classifier_ = tuple(Classifier.taught(examples, context.topic_set, self.penalty, self.min_typicality))
        self.is_thing_ = None

    def infer(self, document: Document) -> Topics:
        classifier = Classifier(*self.classifier_)
        if not len(document):
            return Topics(np.zeros((0, len(classifier.biases)), np.float32))
        regions, areas = classifier.probabilities(document.analysis.descriptors), document.sizes**2 + 1e-9
        return Topics(regions, areas @ regions / areas.sum())

    def object_topics(self, corpus: Corpus) -> Array:
        return super().object_topics(corpus) if self.is_thing_ is None else self.is_thing_

    def topic_names(self) -> Mapping[int, str]:
        has_other = self.is_thing_ is not None and Classifier(*self.classifier_).axes is not None
        return {len(Classifier(*self.classifier_).biases) - 1: "other"} if has_other else {}

    def _discover(self, images: ImageStream, context: FitContext) -> None:
        sample = sample_regions(images)
        knows_saliency = sample.is_main.any()
        if self.needs_saliency and not knows_saliency:
            context.note("No image has a salient object, so the topics whose regions are compact count as objects.")
        if self.n_topics or not knows_saliency:
            sample = sample.thinned(_MAX_NODES, context.rng)
            labels = self._group(sample, self.n_topics)
            saliency = np.bincount(labels, sample.saliency) / np.bincount(labels)
            is_thing = saliency >= min(_MIN_THING_SALIENCY, saliency.max())
        else:
            sample, labels, is_thing = self._group_apart(sample, context.rng)

        # Things come first, and then the commonest.
        order = np.lexsort((-np.bincount(labels), ~is_thing))
        n_topics = self.n_topics or len(order)
        if len(order) < n_topics:
            context.note(
                f"The images hold only {len(order)} distinct topics; the other {n_topics - len(order)} are empty."
            )
        examples = Examples(sample.points, order.argsort()[labels], sample.owners)
        has_other = bool(knows_saliency and self.min_typicality)
        classifier = Classifier.fit(examples, n_topics + has_other, self.penalty)
        is_kind = np.arange(n_topics + has_other) < is_thing.sum()
        if has_other:
            classifier = classifier.refusing_strangers(examples, is_kind, self.min_typicality)
            is_kind[-1] = True
        self.classifier_ = tuple(classifier)
        self.is_thing_ = is_kind if knows_saliency or n_topics == 1 else None

    def _group_apart(self, sample: RegionSample, rng: np.random.Generator) -> tuple[RegionSample, Array, Array]:
        """The main objects and the background regions, their topics, and which topics are things."""
        objects = sample[sample.is_main]
        background = sample[~sample.is_main & (sample.saliency < _MAX_BACKGROUND_SALIENCY)]
        background = background[background.ranks < _BACKGROUND_PER_IMAGE].thinned(_MAX_BACKGROUND_NODES, rng)
        kinds = merge_variants(objects.points, self._group(objects, None))
        labels = np.append(kinds, self._group(background, None) + kinds.max() + 1)
        return RegionSample.joined([objects, background]), labels, np.arange(labels.max() + 1) <= kinds.max()

    def _group(self, sample: RegionSample, n_groups: int | None) -> Array:
        if len(sample) < 2:
            return np.zeros(len(sample), np.intp)
        return spectral_groups(neighbour_graph(sample.points, sample.owners, self.n_neighbours), n_groups)
