"""COCO's matching and average precision at an IoU of 0.5. The tests hold them equal to pycocotools, which is slower."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from objdisco import DEFAULT_MIN_SCORE, Array, Result
from objdisco_plugins.evaluators.truth_boxes import MIN_IOU, TruthBoxes

MAX_OBJECTS = 500
"""Only so many of an image's objects are scored, in each class."""
MISS, IGNORED = -1, -2
"""What a box matches if it is not an object that counts: nothing, or a crowd or difficult object."""

_RECALLS = np.linspace(0, 1, 101)


def coco_match(boxes: Array, truth: TruthBoxes) -> Array:
    """For each of the (n, 4) boxes, best first: the index of the true object that it finds, MISS or IGNORED.

    A box takes the free object that it overlaps most. Any number of boxes may lie in one crowd.
    """
    overlaps = truth.overlaps(boxes)
    close = overlaps >= MIN_IOU
    matches, is_free, counts = np.full(len(boxes), MISS), np.ones(len(truth), bool), truth.counts
    for index in np.flatnonzero(close.any(axis=1)):
        # As in pycocotools, an object that counts goes before one that does not, and the last of equals wins.
        choices = np.flatnonzero(close[index] & is_free)[::-1]
        if len(choices):
            chosen = choices[(overlaps[index, choices] + counts[choices]).argmax()]
            matches[index] = chosen if counts[chosen] else IGNORED
            is_free[chosen] = truth.crowd[chosen]
    return matches


@dataclass(frozen=True, eq=False)
class ImageBoxes:
    """One image's predicted boxes, best first, each with its score and kind, and the image's true boxes."""

    boxes: Array
    scores: Array
    kinds: Array
    truth: TruthBoxes

    @classmethod
    def of(cls, result: Result, topic_names: Sequence[str]) -> "ImageBoxes":
        """A kind is a topic's name, so that topics of one name are one kind."""
        detections = result.prediction.detections
        scores = np.array([found.score for found in detections])
        kinds = np.array([topic_names[found.topic] for found in detections], object)
        return cls(result.prediction.boxes, scores, kinds, TruthBoxes.of(result.truth))

    def keeping(self, chosen: Array) -> "ImageBoxes":
        return ImageBoxes(self.boxes[chosen], self.scores[chosen], self.kinds[chosen], self.truth)

    def of_class(self, name: str) -> "ImageBoxes":
        return replace(self.keeping(self.kinds == name), truth=self.truth.of_class(name))


@dataclass(frozen=True, eq=False)
class BoxScores:
    """The boxes of many images, best first, and whether each is right. Ignored boxes are left out.

    `n_over_limit` counts the boxes that would be exported, but were not scored because of MAX_OBJECTS.
    """

    scores: Array
    is_right: Array
    n_true: int
    n_over_limit: int

    @classmethod
    def of(cls, images: Iterable[ImageBoxes]) -> "BoxScores":
        """Without regard to classes."""
        return cls.pooled(map(cls._of_image, images))

    @classmethod
    def _of_image(cls, image: ImageBoxes) -> "BoxScores":
        matches = coco_match(image.boxes[:MAX_OBJECTS], image.truth)
        counted = np.flatnonzero(matches != IGNORED)
        n_over_limit = int((image.scores[MAX_OBJECTS:] >= DEFAULT_MIN_SCORE).sum())
        return cls(image.scores[counted], matches[counted] >= 0, int(image.truth.counts.sum()), n_over_limit)

    @classmethod
    def pooled(cls, parts: Iterable["BoxScores"]) -> "BoxScores":
        parts = [cls(np.zeros(0), np.zeros(0, bool), 0, 0), *parts]
        scores, is_right = np.concatenate([p.scores for p in parts]), np.concatenate([p.is_right for p in parts])
        order = np.argsort(-scores, kind="stable")
        return cls(scores[order], is_right[order], sum(p.n_true for p in parts), sum(p.n_over_limit for p in parts))

    def precision_recall(self) -> tuple[Array, Array]:
        hits = self.is_right.cumsum()
        return hits / np.arange(1, len(hits) + 1), hits / self.n_true

    @property
    def average_precision(self) -> float:
        """The mean, over 101 recalls, of the best precision at or beyond each."""
        precision, recall = self.precision_recall()
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        return float(np.append(envelope, 0)[np.searchsorted(recall, _RECALLS)].mean())

    def exported(self) -> dict[str, float]:
        """The `f1`, `precision` and `recall` of the boxes that are exported by default."""
        kept = self.is_right[self.scores >= DEFAULT_MIN_SCORE]
        n_right = int(kept.sum())
        return {
            "f1": 2 * n_right / (len(kept) + self.n_true),
            "precision": n_right / max(len(kept), 1),
            "recall": n_right / self.n_true,
        }

    @property
    def best_f1(self) -> float:
        """The F1 at the best threshold. The nearer the exported boxes come to it, the better the scores' scale."""
        f1 = 2 * self.is_right.cumsum() / (np.arange(1, len(self.scores) + 1) + self.n_true)
        return float(f1[np.diff(self.scores, append=-np.inf) < 0].max(initial=0))


def scores_by_class(images: Sequence[ImageBoxes], classes: Iterable[str]) -> dict[str, BoxScores]:
    present: dict[str, list[ImageBoxes]] = {name: [] for name in classes}
    for image in images:
        for name in {*image.kinds, *image.truth.names} & present.keys():
            present[name].append(image)
    return {name: BoxScores.of(image.of_class(name) for image in held) for name, held in present.items()}


def mean_average_precision(by_class: Iterable[BoxScores]) -> float:
    """Over the classes that have true objects."""
    return float(np.mean([scores.average_precision for scores in by_class if scores.n_true]))


def limit_notes(evaluator: str, n_over_limit: int, limit: int = MAX_OBJECTS) -> list[str]:
    note = (
        f"The evaluator '{evaluator}' scores the best {limit} objects of an image, "
        f"and so left out {n_over_limit} that score {DEFAULT_MIN_SCORE} or more."
    )
    return [note] if n_over_limit else []
