"""The topic model of `objects`: the kinds among all of a collection's objects, or the user's classes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from objdisco import (
    Analysis,
    Array,
    Corpus,
    Document,
    FitContext,
    ImageStream,
    ObjdiscoError,
    PositiveInt,
    TopicModel,
    Topics,
    fitted,
)
from objdisco_plugins.deep.features import unit_rows
from objdisco_plugins.objects.classifier import Examples, classify, fit_classifier
from objdisco_plugins.objects.grouping import belongs, group_objects
from objdisco_plugins.objects.guide import sigmoid
from objdisco_plugins.objects.rivals import after_rivalry
from objdisco_plugins.objects.vectors import Candidates, block, candidates_of

DISCOVERED_WEIGHT = 0.3
"""Of an example that discovery chose, against one of the user's."""
_MAX_OBJECTS, _EXAMPLES_PER_KIND = 4000, 60
_MIN_SCORE, _MIN_MAIN_SCORE = 0.3, 0.15


@dataclass
class Kinds(TopicModel):
    """Groups the objects into kinds, `n_topics` of them if that is set. What fits none is filed under `other`.

    A region's topics say what it is if it is an object; the localizer says whether it is one.
    """

    name = "kinds"
    can_be_supervised = True
    gives: ClassVar[tuple[str, ...]] = ("kinds",)

    n_topics: PositiveInt | None = None
    max_images: PositiveInt = 1000

    examples_: dict[str, Array] = fitted()
    classifier_: dict[str, Array] = fitted()
    n_columns_: int = fitted()
    stranger_: int = fitted()

    def needs(self) -> Collection[str]:
        return ("candidates", "appearance")

    def fit(self, corpus: Corpus, context: FitContext) -> None:
        assert corpus.images is not None
        if context.topic_set is None:
            examples = self._discover(corpus.images.sample(self.max_images), context.rng)
            n_kinds = self.n_topics or int(examples.topics.max(initial=-1)) + 1
            self.learn(examples, n_kinds + 2, stranger=n_kinds)
            return
        parts = list(corpus.images.labelled().sample(self.max_images).map(_labelled))
        if not any(len(part.topics) for part in parts):
            raise ObjdiscoError("No labelled object could be found in its image. Do the labels belong to these images?")
        self.learn(Examples.joined(parts), len(context.topic_set), stranger=len(context.topic_set) - 1)

    def learn(self, examples: Examples, n_columns: int, stranger: int) -> None:
        examples = examples.thinned()
        self.examples_, self.classifier_ = vars(examples), fit_classifier(examples, n_columns)
        self.n_columns_, self.stranger_ = n_columns, stranger

    def probabilities(self, vectors: Array) -> Array:
        return classify(self.classifier_, vectors, self.n_columns_, self.stranger_)

    def infer(self, document: Document) -> Topics:
        return Topics(self.probabilities(document.analysis.descriptors))

    def object_topics(self, corpus: Corpus) -> Array:
        return np.arange(self.n_columns_) <= self.stranger_

    def topic_names(self) -> Mapping[int, str]:
        return {self.stranger_: "other", self.stranger_ + 1: "background"}

    def _discover(self, images: ImageStream, rng: np.random.Generator) -> Examples:
        quota = max(4, _MAX_OBJECTS // len(images))
        objects = Candidates.joined(images.map(lambda analysis: _objects(analysis, quota)))
        points, owners = unit_rows(block(objects.vectors, "meaning")), np.unique(objects.owners, return_inverse=True)[1]
        labels = group_objects(points, owners, self.n_topics)
        order = rng.permutation(np.flatnonzero(belongs(points, labels, owners)))
        rows = [row for label in np.unique(labels) for row in order[labels[order] == label][:_EXAMPLES_PER_KIND]]
        return Examples(
            objects.vectors[rows], labels[rows], objects.owners[rows], np.full(len(rows), DISCOVERED_WEIGHT)
        )


def _objects(analysis: Analysis, quota: int) -> Candidates:
    """The image's likeliest object, and as many of the others as the quota allows."""
    candidates = candidates_of(analysis)
    scores = after_rivalry(candidates.boxes, sigmoid(candidates.belief))
    best = np.argsort(-scores, kind="stable")
    best = best[scores[best] >= np.where(np.arange(len(best)) == 0, _MIN_MAIN_SCORE, _MIN_SCORE)]
    return candidates[np.append(best[:1], analysis.image.rng("objects").permutation(best[1:]))[:quota]]


def examples_of(candidates: Candidates, topics: Array) -> Examples:
    """The candidates whose topic is not -1, as the user's examples."""
    chosen = candidates[topics >= 0]
    return Examples(chosen.vectors, topics[topics >= 0].astype(np.intp), chosen.owners, np.ones(len(chosen)))


def _labelled(analysis: Analysis) -> Examples:
    return examples_of(candidates_of(analysis), analysis.labels)
