"""The localizer of `objects`: which candidates are the objects, with scores that mean what they say."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from objdisco import (
    DEFAULT_MIN_SCORE,
    Analysis,
    Array,
    FitContext,
    ImageStream,
    Instance,
    Localization,
    Localizer,
    Masks,
    Rle,
    TopicSet,
    fitted,
)
from objdisco_plugins.objects.held_out import Accuracy
from objdisco_plugins.objects.homework import MAX_IMAGES, Homework, trimmed
from objdisco_plugins.objects.outliner import Outliner
from objdisco_plugins.objects.prior import discovery_calibration
from objdisco_plugins.objects.said import Said
from objdisco_plugins.objects.scorer import fit_scorer, score
from objdisco_plugins.objects.tiles import in_window
from objdisco_plugins.objects.vectors import Candidates, candidates_of, masks_of
from objdisco_plugins.objects.view import UsesViews

MIN_SCORE = 0.02
"""Objects that score less are not listed."""
N_ANCHORS = 3000
_MAX_ANCHOR_IMAGES = 100
_STRANGER_SHARE = 0.45
_UNCLEAR_OBJECT_WEIGHT = 0.1
_MIN_MAIN_SCORE = 0.1


class Verdicts(NamedTuple):
    """The `rows` of the candidates that are listed, with the topic and score of each, and its share in the `doubt`."""

    rows: Array
    topics: Array
    scores: Array
    doubts: Array


@dataclass
class Objects(UsesViews, Localizer):
    """Scores the candidates and lets those that overlap compete. An image may have any number of objects.

    When supervised, it learns which candidates the user means, and how the user draws their boxes.
    """

    name = "objects"

    scorer_: dict[str, Array] = fitted()
    homework_: list[list[dict[str, Any]]] = fitted()
    """The labelled candidates, to which the review app adds."""
    is_sure_of_kind_: bool = fitted()

    def needs(self) -> Collection[str]:
        return ("candidates", "appearance", "kinds")

    def fit(self, images: ImageStream, context: FitContext) -> None:
        super().fit(images, context)
        self.scorer_, self.homework_, self.is_sure_of_kind_ = {"calibration": discovery_calibration()}, [], True
        if context.supervised:
            sample = images.sample(_MAX_ANCHOR_IMAGES)
            quota = N_ANCHORS // len(sample)
            anchors, wanted = zip(*sample.map(lambda analysis: _anchors(analysis, quota)), strict=True)
            homework = list(images.labelled().sample(MAX_IMAGES).map(_homework))
            self.learn(homework, Candidates.joined(anchors), np.concatenate(wanted))
            self.is_sure_of_kind_ = False

    def learn(self, homework: Sequence[Homework], anchors: Candidates, wanted: Array) -> Accuracy | None:
        """`wanted` says how likely each of the collection's `anchors` is of a kind that the user wants."""
        if any(item.said.complete for item in homework):  # they show what is unwanted far better than unlikeness does
            wanted = np.ones_like(wanted)
        homework = trimmed([item for item in homework if len(item.candidates)])
        self.scorer_, accuracy = {"calibration": discovery_calibration()}, None
        if homework:
            self.scorer_, accuracy = fit_scorer(homework, anchors, wanted, self.scorer_["calibration"])
        self.homework_ = [[vars(item.candidates), vars(item.said)] for item in homework]
        return accuracy

    def homework(self) -> list[Homework]:
        return [Homework(Candidates(**candidates), Said(**said)) for candidates, said in self.homework_]

    def judge(self, scores: Array, probabilities: Array, topic_set: TopicSet) -> Verdicts:
        """From candidates' (n,) scores as objects and their (n, K) topics.

        A discovered kind claims nothing that could be wrong, so there the score is that of being an object at all.
        Among taught classes, a stranger is listed under the nearest, with a score too low to be exported.
        """
        things = topic_set.things
        chances = probabilities[:, things] if things else np.zeros((len(scores), 1))
        sure = chances.sum(axis=1) if self.is_sure_of_kind_ else chances.max(axis=1)
        sure = np.maximum(sure, _STRANGER_SHARE * probabilities[:, len(topic_set.names) :].sum(axis=1)) * bool(things)
        rows = np.flatnonzero(scores * sure >= MIN_SCORE)
        # A clear object of an unclear class teaches far more than an unclear object does.
        doubts = scores**2 * (1 - chances.max(axis=1)) + _UNCLEAR_OBJECT_WEIGHT * scores * (1 - scores)
        topics = np.array(things, np.intp)[chances[rows].argmax(axis=1)]
        return Verdicts(rows, topics, (scores * sure)[rows], doubts[rows])

    def localize(self, analysis: Analysis) -> Localization:
        masks, topic_set = masks_of(analysis), analysis.topic_set
        scores, boxes = score(self.scorer_, candidates_of(analysis))
        verdicts = self.judge(scores, analysis.topics.regions, topic_set)
        instances = []
        for row, topic, value in zip(*(column.tolist() for column in verdicts[:3]), strict=True):
            instances.append(Instance(topic, value, masks.rle(row), tuple(boxes[row].tolist()), row))
            if not self.is_sure_of_kind_ and len(others := np.setdiff1d(topic_set.things, topic)):
                # The runner-up scores under 0.5, so no default export holds it, but a search for its class finds it.
                second = int(others[analysis.topics.regions[row, others].argmax()])
                if (chance := float(scores[row] * analysis.topics.regions[row, second])) >= MIN_SCORE:
                    instances.append(replace(instances[-1], topic=second, score=chance))
        best = float(verdicts.scores.max(initial=0))
        empty = [topic for topic, is_thing in enumerate(topic_set.is_thing) if not is_thing]
        topic = empty[-1] if empty and best < _MIN_MAIN_SCORE else None
        label_map = _painted(masks, verdicts, analysis.image.shape_at(min(1024, max(masks.frame))))
        return Localization(label_map, instances, best, topic, float(verdicts.doubts.sum()))

    def outline(self, analysis: Analysis, boxes: Array) -> Sequence[Rle]:
        """Each box is outlined in the closest view that holds all of it."""
        masks, outlines = masks_of(analysis), []
        windows = list(map(tuple, masks.details["views"].tolist()))
        outliners: dict[int, Outliner] = {}
        for box in boxes:
            own = np.vstack([in_window(box[None] / (masks.frame[::-1] * 2), window) for window in windows])
            number = int(np.flatnonzero(((own >= 0) & (own <= 1)).all(axis=1)).max(initial=0))
            if number not in outliners:
                embedding = self.view(analysis.image, windows[number]).embedding
                outliners[number] = Outliner(self.sam(), embedding, masks.frame, windows[number])
            outlines.append(outliners[number].in_box(tuple(box.tolist())))
        return outlines


def _painted(masks: Masks, verdicts: Verdicts, shape: tuple[int, int]) -> Array:
    labels = np.full(shape, -1, np.int16)
    for index in np.argsort(verdicts.scores):
        if verdicts.scores[index] >= DEFAULT_MIN_SCORE:
            mask, (x, y) = masks.window_mask(verdicts.rows[index], shape)
            labels[y : y + mask.shape[0], x : x + mask.shape[1]][mask] = verdicts.topics[index]
    return labels


def anchor_rows(belief: Array, quota: int, rng: np.random.Generator) -> Array:
    """A sample of candidates that favours the likely ones."""
    return np.asarray(np.argsort(-belief.clip(max=0) / 2 - rng.gumbel(size=len(belief)))[:quota])


def _anchors(analysis: Analysis, quota: int) -> tuple[Candidates, Array]:
    candidates = candidates_of(analysis)
    rows = anchor_rows(candidates.belief, quota, analysis.image.rng("anchors"))
    return candidates[rows], analysis.topics.regions[rows][:, analysis.topic_set.things].sum(axis=1)


def _homework(analysis: Analysis) -> Homework:
    return Homework(candidates_of(analysis), Said.about(analysis))
