"""From the topics of overlapping regions to a label map and scored objects."""

import functools
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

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
    distinct_boxes,
    fitted,
)
from objdisco_plugins.common.judged import Judged
from objdisco_plugins.common.true_boxes import true_boxes
from objdisco_plugins.numerics.calibration import calibrated, fit_calibration
from objdisco_plugins.soup import candidates, learned_confidence, word_confidences
from objdisco_plugins.soup.candidates import Candidate, ResponseMaps
from objdisco_plugins.soup.response_figures import response_figure, topic_distribution_figure

_MAX_IMAGES = 1000
_N_FOLDS = 5
_MAX_OVERLAP = 0.3  # between two nested candidates that are both kept
_MIN_PROBABILITY = 0.005
_EVEN_VOTES, _EVEN_STRENGTH = 0.02, 0.15  # these score 0.5; they do not change the ranking


class _Example(NamedTuple):
    """The nested candidates of one labelled image."""

    features: Array
    topics: Array
    boxes: Array
    judged: Judged


@dataclass
class ResponseLocalizer(Localizer):
    """Averages the regions into a response map per topic, and scores the connected parts of the maps.

    `confidence` is `mean` (the paper's mean response), `size` (ranks by that, times the root of the part's share of the
    image), `voting`, `nearest` or `learned`. The last two need labels. `auto` is `learned` if there are enough labels,
    and otherwise `size`. With labels, the scores of `auto` and `learned` are probabilities of being right.
    In the average, a region's weight is its size to the power `size_power`.
    """

    name = "responses"

    confidence: Literal["auto", "learned", "size", "mean", "voting", "nearest"] = "auto"
    size_power: Annotated[float, Meta(ge=-4, le=4)] = -0.5
    min_share: Fraction = 0.003
    max_objects: PositiveInt = 100

    scorer_: dict[str, Array] = fitted()

    def needs(self) -> Collection[str]:
        return ("words",) if self.confidence in ("voting", "nearest") else ()

    def fit(self, images: ImageStream, context: FitContext) -> None:
        self.scorer_ = {}
        if not context.supervised:
            if self.confidence in ("learned", "nearest"):
                raise ObjdiscoError(f"localizer.confidence={self.confidence} needs supervised=true.")
            return
        images = images.labelled().sample(_MAX_IMAGES)
        if self.confidence in ("auto", "learned"):
            self._fit_learned(images, context)
        elif self.confidence == "voting":
            self.scorer_ = {"offsets": word_confidences.fit_offsets(images.map(_offsets), len(images.codebook()))}
        elif self.confidence == "nearest":
            instances = images.map(functools.partial(_instances, len(images.codebook())))
            self.scorer_ = word_confidences.fit_instances(instances)

    def localize(self, analysis: Analysis) -> Localization:
        maps, scorer = self._maps(analysis), self.scorer_ if self.confidence in ("auto", "learned") else {}
        is_learned = "weights" in scorer
        if is_learned:
            found, features = self._nested_candidates(analysis, maps)
            n_classes = len(analysis.topic_set.names)
            scores = learned_confidence.learned_confidence(scorer, features, _topics(found), n_classes)
            kept = _distinct(_boxes(found), _topics(found), scores)
        else:
            found, scores = self._winning_parts(analysis, maps)
            kept = np.argsort(-scores, kind="stable")
        if "calibration" in scorer:
            scores = calibrated(scores, scorer["calibration"])
        instances = [Instance(found[i].topic, float(scores[i]), found[i].mask) for i in kept[: self.max_objects]]
        return Localization(maps.labels, instances, float(scores.max(initial=0)) if is_learned else None)

    def figures(self, examples: Sequence[Result]) -> Iterable[Figure]:
        for example in examples[:1]:
            yield topic_distribution_figure(example.analysis)
            yield response_figure(example.analysis, self._maps(example.analysis))

    def _maps(self, analysis: Analysis) -> ResponseMaps:
        return ResponseMaps.of(analysis.regions, analysis.topics.regions, self.size_power)

    def _fit_learned(self, images: ImageStream, context: FitContext) -> None:
        examples, n_classes = list(images.map(self._example)), len(context.classes)
        self.scorer_ = _fit_scorer(examples, n_classes)
        if self.scorer_:
            outcomes = list(_held_out_outcomes(examples, n_classes))
        elif self.confidence == "learned":
            raise ObjdiscoError(
                "There are too few examples to learn a confidence. Label more images, or set localizer.confidence=auto."
            )
        else:
            context.note("There are too few examples to learn a confidence, so objects are ranked by size.")
            outcomes = [outcome for outcome in images.map(self._outcomes_by_size) if outcome]
        if outcomes:
            self.scorer_["calibration"] = fit_calibration(*map(np.concatenate, zip(*outcomes, strict=True)))
        else:
            context.note("Scores are not calibrated: that takes more images in which every object is labelled.")

    def _winning_parts(self, analysis: Analysis, maps: ResponseMaps) -> tuple[list[Candidate], Array]:
        found = candidates.winning_parts(maps, analysis.topic_set.things, self.min_share)
        return found, self._scores(analysis, found) if found else np.zeros(0)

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

    def _example(self, analysis: Analysis) -> _Example:
        found, features = self._nested_candidates(analysis, self._maps(analysis))
        topics, boxes = _topics(found), _boxes(found)
        return _Example(features, topics, boxes, Judged.of(analysis, topics, boxes))

    def _outcomes_by_size(self, analysis: Analysis) -> tuple[Array, Array] | None:
        found, scores = self._winning_parts(analysis, self._maps(analysis))
        judged, order = Judged.of(analysis, _topics(found), _boxes(found)), np.argsort(-scores, kind="stable")
        return (scores[order], judged.are_right(order)) if judged.is_complete else None


def _fit_scorer(examples: Sequence[_Example], n_classes: int) -> dict[str, Array]:
    rows = [(item.features, item.topics, item.judged.finds >= 0, item.judged.is_known) for item in examples]
    features, topics, is_right, is_known = map(np.concatenate, zip(*rows, strict=True))
    return learned_confidence.fit_confidence(features[is_known], topics[is_known], is_right[is_known], n_classes)


def _held_out_outcomes(examples: Sequence[_Example], n_classes: int) -> Iterator[tuple[Array, Array]]:
    """For each fully labelled image: its objects' scores from a scorer fitted on other images, and which are right.

    The image's words are held out too: the lexicon gives them from a classifier that did not see it.
    """
    for fold in range(min(_N_FOLDS, len(examples)) if len(examples) > 1 else 0):
        held_out = [item for item in examples[fold::_N_FOLDS] if item.judged.is_complete]
        others = [item for index, item in enumerate(examples) if index % _N_FOLDS != fold]
        if held_out and (scorer := _fit_scorer(others, n_classes)):
            for item in held_out:
                scores = learned_confidence.learned_confidence(scorer, item.features, item.topics, n_classes)
                kept = _distinct(item.boxes, item.topics, scores)
                yield scores[kept], item.judged.are_right(kept)


def _topics(found: list[Candidate]) -> Array:
    return np.array([candidate.topic for candidate in found], np.intp)


def _boxes(found: list[Candidate]) -> Array:
    return np.reshape([candidate.box for candidate in found], (-1, 4))


def _distinct(boxes: Array, topics: Array, scores: Array) -> Array:
    """The indices of the candidates that are kept, best first."""
    likely = np.flatnonzero(scores >= _MIN_PROBABILITY)
    return np.asarray(likely[distinct_boxes(boxes[likely], scores[likely], _MAX_OVERLAP, topics[likely])])


def _true_things(analysis: Analysis) -> tuple[Array, Array]:
    topics, boxes = true_boxes(analysis, analysis.topic_set.names) or (_topics([]), _boxes([]))
    is_thing = np.isin(topics, analysis.topic_set.things)
    return topics[is_thing], boxes[is_thing]


def _offsets(analysis: Analysis) -> tuple[Array, Array]:
    return word_confidences.true_offsets(analysis, _true_things(analysis)[1])


def _instances(n_words: int, analysis: Analysis) -> tuple[Array, Array]:
    topics, boxes = _true_things(analysis)
    return topics, word_confidences.box_histograms(analysis, boxes, n_words)
