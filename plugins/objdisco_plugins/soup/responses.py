"""From the topics of overlapping regions to a label map and scored objects."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from objdisco import (
    Analysis,
    Array,
    Figure,
    FitContext,
    Fraction,
    ImageStream,
    Instance,
    Localization,
    Localizer,
    ObjdiscoError,
    PositiveInt,
    Result,
    box_iou,
    fitted,
)
from objdisco_plugins.common.true_boxes import true_boxes
from objdisco_plugins.soup import candidates, learned_confidence, word_confidences
from objdisco_plugins.soup.candidates import Candidate, ResponseMaps
from objdisco_plugins.soup.response_figures import response_figure, topic_distribution_figure

_MAX_IMAGES = 1000
_MAX_OVERLAP = 0.3  # between two nested candidates that are both kept
_MIN_PROBABILITY = 0.005
_EVEN_VOTES, _EVEN_STRENGTH = 0.02, 0.15  # these score 0.5; they do not change the ranking


@dataclass
class ResponseLocalizer(Localizer):
    """Averages the regions into a response map per topic, and scores the connected parts of the maps.

    `confidence` is `mean` (the paper's mean response), `size` (ranks by that, times the root of the part's share of the
    image), `voting`, `nearest` or `learned`. `learned` needs labels, and is `size` without enough of them.
    In the average, a region's weight is its size to the power `size_power`.
    """

    name = "responses"

    confidence: Literal["learned", "size", "mean", "voting", "nearest"] = "learned"
    size_power: Annotated[float, Meta(ge=-4, le=4)] = -0.5
    min_share: Fraction = 0.003
    max_objects: PositiveInt = 100

    scorer_: dict[str, Array] = fitted()

    def fit(self, images: ImageStream, context: FitContext) -> None:
        self.scorer_ = {}
        if not context.supervised:
            if self.confidence == "nearest":
                raise ObjdiscoError("localizer.confidence=nearest needs supervised=true.")
            return
        images = images.sample(_MAX_IMAGES)
        n_words = len(images.chain.stages["quantizer"].codebook())
        if self.confidence == "learned":
            features, topics, correct = map(np.concatenate, zip(*images.map(self._examples), strict=True))
            self.scorer_ = learned_confidence.fit_confidence(features, topics, correct, len(context.classes))
            if not self.scorer_:
                context.note("There are too few examples to learn a confidence, so objects are scored by size.")
        elif self.confidence == "voting":
            self.scorer_ = {"offsets": word_confidences.fit_offsets(images.map(_offsets), n_words)}
        elif self.confidence == "nearest":
            self.scorer_ = word_confidences.fit_instances(images.map(functools.partial(_instances, n_words)))

    def localize(self, analysis: Analysis) -> Localization:
        maps = self._maps(analysis)
        if self.confidence == "learned" and self.scorer_:
            found, features = self._nested_candidates(analysis, maps)
            n_classes = len(analysis.topic_set.names)
            scores = learned_confidence.learned_confidence(self.scorer_, features, _topics(found), n_classes)
            kept, image_score = _distinct(found, scores), float(scores.max(initial=0))
        else:
            found = candidates.winning_parts(maps, analysis.topic_set.things, self.min_share)
            scores = self._scores(analysis, found) if found else np.zeros(0)
            kept, image_score = np.argsort(-scores, kind="stable").tolist(), None
        instances = [Instance(found[i].topic, float(scores[i]), found[i].mask) for i in kept[: self.max_objects]]
        return Localization(maps.labels, instances, image_score)

    def figures(self, examples: Sequence[Result]) -> Iterable[Figure]:
        for example in examples[:1]:
            yield topic_distribution_figure(example.analysis)
            yield response_figure(example.analysis, self._maps(example.analysis))

    def _maps(self, analysis: Analysis) -> ResponseMaps:
        return ResponseMaps.of(analysis.regions, analysis.topics.regions, self.size_power)

    def _scores(self, analysis: Analysis, found: list[Candidate]) -> Array:
        if self.confidence == "voting":
            offsets = self.scorer_.get("offsets")
            votes = word_confidences.vote_density(analysis, offsets, _topics(found), _boxes(found))
            return np.asarray(votes / (votes + _EVEN_VOTES))
        if self.confidence == "nearest":
            return word_confidences.instance_likeness(self.scorer_, analysis, _topics(found), _boxes(found))
        responses, shares = np.array([(candidate.response, candidate.share) for candidate in found]).T
        if self.confidence == "mean":
            return np.asarray(responses)
        strengths = responses * np.sqrt(shares)
        return np.asarray(strengths / (strengths + _EVEN_STRENGTH))

    def _nested_candidates(self, analysis: Analysis, maps: ResponseMaps) -> tuple[list[Candidate], Array]:
        responses = maps.smoothed(analysis.topic_set.things)
        found = candidates.level_parts(responses, self.min_share)
        return found, learned_confidence.candidate_features(found, responses)

    def _examples(self, analysis: Analysis) -> tuple[Array, Array, Array]:
        """The features, topics and correctness of a training image's candidates."""
        truth = true_boxes(analysis, analysis.topic_set.names)
        if truth is None:
            return learned_confidence.candidate_features([], {}), _topics([]), np.zeros(0, bool)
        found, features = self._nested_candidates(analysis, self._maps(analysis))
        topics, true_topics, boxes = _topics(found), *truth
        correct = (box_iou(_boxes(found), boxes) >= 0.5) & (topics[:, None] == true_topics)
        return features, topics, correct.any(axis=1)


def _topics(found: list[Candidate]) -> Array:
    return np.array([candidate.topic for candidate in found], np.intp)


def _boxes(found: list[Candidate]) -> Array:
    return np.reshape([candidate.box for candidate in found], (-1, 4))


def _distinct(found: list[Candidate], scores: Array) -> list[int]:
    """Non-maximum suppression within each topic: the indices that are kept, best first."""
    topics = _topics(found)
    clashes = (box_iou(_boxes(found), _boxes(found)) > _MAX_OVERLAP) & (topics[:, None] == topics)
    kept: list[int] = []
    for index in np.argsort(-scores, kind="stable").tolist():
        if scores[index] >= _MIN_PROBABILITY and not clashes[index, kept].any():
            kept.append(index)
    return kept


def _true_things(analysis: Analysis) -> tuple[Array, Array]:
    topics, boxes = true_boxes(analysis, analysis.topic_set.names) or (_topics([]), _boxes([]))
    is_thing = np.isin(topics, analysis.topic_set.things)
    return topics[is_thing], boxes[is_thing]


def _offsets(analysis: Analysis) -> tuple[Array, Array]:
    return word_confidences.true_offsets(analysis, _true_things(analysis)[1])


def _instances(n_words: int, analysis: Analysis) -> tuple[Array, Array]:
    topics, boxes = _true_things(analysis)
    return topics, word_confidences.box_histograms(analysis, boxes, n_words)
