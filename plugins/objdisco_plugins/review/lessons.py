"""Translating between the app's corrections and guesses, and the learner's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from objdisco import Array, Decisions, Guesses, TrueObject, Truth, mask_area
from objdisco_plugins.objects.lesson import Lesson
from objdisco_plugins.review.draft import Kind
from objdisco_plugins.review.session import Session
from objdisco_plugins.review.table import ROW, best_matches, rows_of_guesses

_IDENTICAL_IOU = 0.995


@dataclass(frozen=True)
class Homework:
    """All that the user had said at one moment. `kinds` are the run's topics and those that the user added."""

    teaching: int
    said: dict[str, Truth]
    kinds: tuple[Kind, ...]

    @classmethod
    def of(cls, session: Session) -> "Homework":
        with session.current():
            teaching, kinds, decided = session.corrections.teaching, session.corrections.kinds, session.decided()
        truths = ((name, _truth_of(decisions, kinds)) for name, decisions in decided.items())
        said = {name: truth for name, truth in truths if truth.objects or truth.rejected or not truth.partial}
        return cls(teaching, said, kinds)


def kept_names(kinds: Sequence[Kind]) -> list[str | None]:
    return [kind.name if kind.kept else None for kind in kinds]


def table_of(lesson: Lesson) -> Array:
    """The images and boxes of a lesson's guesses, in their order."""
    table = np.zeros(len(lesson.guesses.image), ROW)
    table["image"], table["box"] = lesson.guesses.image, lesson.guesses.box
    return table


class GuessMaker:
    """Gives a lesson's guesses their masks. Encoding one is slow and it never changes, so each is kept."""

    def __init__(self, untaught: Lesson, own: Guesses) -> None:
        """The run's `own` guesses already have the masks of the lesson with nothing said."""
        best, overlaps = best_matches(table_of(untaught), rows_of_guesses(own))
        known = overlaps > _IDENTICAL_IOU
        keys = zip(untaught.guesses.image[known].tolist(), untaught.guesses.candidate[known].tolist(), strict=True)
        areas = own.area.tolist()
        self._masks = {key: (own.masks[row], areas[row]) for key, row in zip(keys, best[known].tolist(), strict=True)}

    def guesses_of(self, lesson: Lesson, homework: Homework) -> Guesses:
        flat = lesson.guesses
        order = np.lexsort((-flat.score, flat.image))
        keys = list(zip(flat.image[order].tolist(), flat.candidate[order].tolist(), strict=True))
        missing: dict[int, list[int]] = {}
        for image, candidate in (key for key in keys if key not in self._masks):
            missing.setdefault(image, []).append(candidate)
        for image, candidates in missing.items():
            for candidate, rle in zip(candidates, lesson.masks(image, candidates), strict=True):
                self._masks[image, candidate] = rle["counts"], mask_area(rle)
        masks = [self._masks[key] for key in keys]
        topics = np.array([homework.kinds.index(Kind(name)) for name in lesson.names], np.int64)
        return Guesses(
            flat.image[order].astype(np.int64),
            topics[flat.topic[order]],
            flat.score[order].astype(np.float64),
            flat.box[order].astype(np.float64).round(2),
            np.array([area for _, area in masks], np.int64),
            [counts for counts, _ in masks],
            homework.teaching,
        )


def _truth_of(decisions: Decisions, kinds: Sequence[Kind]) -> Truth:
    objects = tuple(
        TrueObject(kinds[mark.topic].name, mark.box, mark.difficult, mark.crowd)
        for mark in decisions.marks
        if mark.verdict == "object" and kinds[mark.topic].kept
    )
    rejected = tuple(mark.box for mark in decisions.marks if mark.verdict == "wrong")
    return Truth(objects=objects, partial=not decisions.checked, rejected=rejected)
