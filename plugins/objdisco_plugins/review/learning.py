"""Learning in the background: after each correction, the guesses in the rest of the collection follow."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from objdisco import Array, Decisions, Detection, Guesses, ObjdiscoError, RunFolder, TrueObject, Truth
from objdisco_plugins.review.changes import Changes
from objdisco_plugins.review.draft import Kind
from objdisco_plugins.review.likeness import Likeness, by_appearance
from objdisco_plugins.review.session import Session
from objdisco_plugins.review.table import ROW
from objdisco_plugins.review.teaching import Classroom, Lesson

_SECONDS_BETWEEN_LOOKS = 1.0
_IDLE_SECONDS_BEFORE_REFINING = 20.0

Status = Literal["opening", "learning", "refining", "ready", "unable", "failed"]


@dataclass(frozen=True)
class _Homework:
    """All that the user had said at one moment. `kinds` are the run's topics and those that the user added."""

    teaching: int
    said: dict[str, Truth]
    kinds: tuple[Kind, ...]


class Learner:
    """Runs in a thread of its own. The pages read its attributes, and it holds the session only for moments."""

    def __init__(self, session: Session, open_classroom: Callable[[RunFolder], Classroom | None]) -> None:
        self._session, self._open_classroom = session, open_classroom
        self._status: Status = "opening"
        self.problem = ""
        self.changes: Changes | None = None
        self.doubt: Array | None = None
        self.accuracy: Any = None
        self.likeness: Likeness | None = None
        self.likeness_progress = 0.0
        self._untaught: Likeness | None = None
        self._learned = self._refined = -1
        self._masks: dict[tuple[int, int], tuple[str, int]] = {}
        self._wakened, self._likeness_wanted = threading.Event(), threading.Event()
        self._stopped = False
        self._thread = threading.Thread(target=self._work, name="learner", daemon=True)

    @property
    def status(self) -> Status:
        behind = self._learned != self._session.corrections.teaching
        return "learning" if behind and self._status in ("ready", "failed") else self._status

    @property
    def can_learn(self) -> bool:
        return self._status != "unable"

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._wakened.set()

    def stop(self, patience: float) -> None:
        """Wait up to `patience` seconds for the last corrections to be learned."""
        self._stopped = True
        self.wake()
        self._likeness_wanted.set()
        if self.status == "learning":
            self._thread.join(patience)

    def want_likeness(self) -> Likeness | None:
        """None while it is being worked out."""
        self._likeness_wanted.set()
        return self.likeness

    def likeness_now(self) -> Likeness:
        if (likeness := self.want_likeness()) is None:
            raise ObjdiscoError("The objects are still being compared. Try again in a moment.")
        return likeness

    def _work(self) -> None:
        classroom = None
        try:
            if classroom := self._open_classroom(self._session.run):
                self._start_with(classroom)
        except Exception as error:
            classroom, self.problem = None, _explained(error)
        if classroom is None:
            self._status = "unable"
            self._likeness_wanted.wait()  # it reads every image, so only on demand
            if not self._stopped:
                self.likeness = by_appearance(self._session, lambda done: setattr(self, "likeness_progress", done))
            return
        idle = 0.0
        while True:
            self._wakened.clear()
            with self._session.current():
                teaching = self._session.corrections.teaching
            refine = idle >= _IDLE_SECONDS_BEFORE_REFINING and teaching not in (0, self._refined)
            if teaching != self._learned or refine:
                self._try_lesson(classroom, refine=refine and teaching == self._learned)
                idle = 0.0
            elif self._stopped:
                return
            elif not self._wakened.wait(_SECONDS_BETWEEN_LOOKS):
                idle += _SECONDS_BETWEEN_LOOKS

    def _start_with(self, classroom: Classroom) -> None:
        """A lesson with nothing said gives a vector even for the objects that the user has ruled on."""
        lesson = classroom.learn({}, _names_for_learning(self._session.corrections.header.kinds))
        self.likeness = self._untaught = _likeness_of(lesson, None)
        # Merely opening the app again must not change what an export holds.
        self._refined = self._session.guesses.learned_from

    def _try_lesson(self, classroom: Classroom, refine: bool) -> None:
        self._status = "refining" if refine else "learning"
        homework = self._homework()
        try:
            if refine:
                self._refined = homework.teaching
                classroom.refine(homework.said)
                homework = self._homework()
            self._learn(classroom, homework, refine)
        except Exception as error:  # the corrections are safe, and the next one brings another try
            self._status, self.problem = "failed", _explained(error)
        else:
            self._status, self.problem = "ready", ""
        self._learned = homework.teaching

    def _homework(self) -> _Homework:
        session = self._session
        with session.current():
            teaching, kinds, decided = session.corrections.teaching, session.corrections.kinds, session.decided()
        said = {}
        for name, decisions in decided.items():
            image = session.images[session.index_of[name]]
            truth = _truth_of(decisions, kinds, [image.height, image.width])
            if truth.objects or truth.rejected or not truth.partial:
                said[name] = truth
        return _Homework(teaching, said, kinds)

    def _learn(self, classroom: Classroom, homework: _Homework, refined: bool) -> None:
        session = self._session
        n_topics = len(session.corrections.header.kinds)
        lesson = classroom.learn(homework.said, _names_for_learning(homework.kinds[:n_topics]))
        if refined or homework.teaching != session.guesses.learned_from:
            guesses = self._guesses_of(lesson, homework) if homework.teaching else session.own_guesses
            lesson.save(session.run.model)  # first: saved guesses say that the model is up to date
            self.changes = Changes.between(*session.adopt(guesses))
        self.doubt, self.accuracy = lesson.doubt, lesson.accuracy
        self.likeness = _likeness_of(lesson, self._untaught)

    def _guesses_of(self, lesson: Lesson, homework: _Homework) -> Guesses:
        flat = lesson.guesses
        order = np.lexsort((-flat.score, flat.image))
        keys = list(zip(flat.image[order].tolist(), flat.candidate[order].tolist(), strict=True))
        for index in {key[0] for key in keys if key not in self._masks}:
            self._keep_masks(index, lesson.detections(self._session.images[index].file_name))
        masks = [self._masks[key] for key in keys]
        topics = np.array([homework.kinds.index(Kind(name)) for name in lesson.names], np.int64)
        return Guesses(
            flat.image[order].astype(np.int64),
            topics[flat.topic[order]],
            flat.score[order].astype(np.float64).round(4),
            flat.box[order].astype(np.float64).round(2),
            np.array([area for _, area in masks], np.int64),
            [counts for counts, _ in masks],
            homework.teaching,
        )

    def _keep_masks(self, index: int, detections: Sequence[Detection]) -> None:
        for found in detections:
            assert found.region is not None
            self._masks[index, found.region] = found.rle["counts"], found.area


def _names_for_learning(kinds: Sequence[Kind]) -> list[str | None]:
    return [kind.name if kind.kept else None for kind in kinds]


def _truth_of(decisions: Decisions, kinds: Sequence[Kind], size: list[int]) -> Truth:
    objects = tuple(
        TrueObject(kinds[mark.topic].name, mark.box, mark.difficult, mark.crowd, {"size": size, "counts": mark.mask})
        for mark in decisions.marks
        if mark.verdict == "object" and kinds[mark.topic].kept
    )
    rejected = tuple(mark.box for mark in decisions.marks if mark.verdict == "wrong")
    return Truth(objects=objects, partial=not decisions.checked, rejected=rejected)


def _likeness_of(lesson: Lesson, earlier: Likeness | None) -> Likeness:
    flat = lesson.guesses
    order = np.argsort(flat.image, kind="stable")
    table = np.zeros(len(order), ROW)
    table["image"], table["box"] = flat.image[order], flat.box[order]
    return Likeness(table, flat.vector[order], earlier)


def _explained(error: Exception) -> str:
    if not isinstance(error, ObjdiscoError | OSError):
        logging.getLogger(__name__).error("Learning failed.", exc_info=error)
    return str(error) or type(error).__name__
