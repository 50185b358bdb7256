"""Learning in the background: after each correction, the guesses in the rest of the collection follow."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Literal

import numpy as np

from objdisco import Array, Guesses, ObjdiscoError, RunFolder
from objdisco_plugins.objects.held_out import Accuracy
from objdisco_plugins.objects.teaching import Classroom
from objdisco_plugins.review.changes import Changes
from objdisco_plugins.review.lessons import GuessMaker, Homework, kept_names, table_of
from objdisco_plugins.review.likeness import Likeness, by_appearance
from objdisco_plugins.review.session import Session

_SECONDS_BETWEEN_LOOKS = 1.0
IDLE_SECONDS_BEFORE_REFINING = 6.0

Status = Literal["opening", "learning", "refining", "ready", "unable", "failed"]


class Learner:
    """Runs in a thread of its own. The pages read its attributes, and it holds the session only for moments."""

    def __init__(self, session: Session, open_classroom: Callable[[RunFolder], Classroom | None]) -> None:
        self._session, self._open_classroom = session, open_classroom
        self._status: Status = "opening"
        self.problem = ""
        self.changes: Changes | None = None
        self.doubt: Array | None = None
        self.accuracy: Accuracy | None = None
        self.likeness: Likeness | None = None
        self.likeness_progress = 0.0
        # Each holds the `Corrections.teaching` for which that is done. Opening the app again must change no export.
        self._learned, self._refined = -1, session.guesses.learned_from
        self._wakened, self._likeness_wanted = threading.Event(), threading.Event()
        self._stopped = False
        self._thread = threading.Thread(target=self._work, name="learner", daemon=True)

    @property
    def status(self) -> Status:
        behind = self._learned != self._session.corrections.teaching
        return "learning" if behind and self._status in ("ready", "failed", "refining") else self._status

    @property
    def can_learn(self) -> bool:
        return self._status != "unable"

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._wakened.set()

    def rest(self) -> None:
        """Leave the guesses alone until the next correction, so that the run stays as it has just been exported."""
        self._refined = self._session.corrections.teaching

    def stop(self, patience: float) -> None:
        """Wait up to `patience` seconds for the last corrections to be learned."""
        self._stopped = True
        self.rest()
        self.wake()
        self._likeness_wanted.set()
        if self.status in ("learning", "refining"):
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
        try:
            if classroom := self._open_classroom(self._session.run):
                self._start_with(classroom)
        except Exception as error:
            classroom, self.problem = None, _explained(error)
        if classroom:
            self._follow_corrections(classroom)
            return
        self._status = "unable"
        self._likeness_wanted.wait()  # it reads every image, so only on demand
        if not self._stopped:
            self.likeness = by_appearance(self._session, lambda done: setattr(self, "likeness_progress", done))

    def _start_with(self, classroom: Classroom) -> None:
        """A lesson with nothing said has a vector even for the objects that the user has ruled on."""
        lesson = classroom.learn({}, kept_names(self._session.corrections.header.kinds))
        self._maker = GuessMaker(lesson, self._session.own_guesses)
        self.likeness = self._untaught = Likeness(table_of(lesson), lesson.guesses.vector)
        if not self._session.corrections.teaching and not self._session.guesses.learned_from:
            self.doubt, self._learned, self._status = lesson.doubt, 0, "ready"

    def _follow_corrections(self, classroom: Classroom) -> None:
        last_correction = time.monotonic()
        while True:
            self._wakened.clear()
            with self._session.current():
                teaching = self._session.corrections.teaching
            is_idle = time.monotonic() - last_correction > IDLE_SECONDS_BEFORE_REFINING
            if teaching != self._learned:
                self._try_lesson(classroom, refine=False)
                last_correction = time.monotonic()
            elif self._stopped:
                return
            elif is_idle and teaching not in (0, self._refined):
                self._try_lesson(classroom, refine=True)
            else:
                self._wakened.wait(_SECONDS_BETWEEN_LOOKS)

    def _try_lesson(self, classroom: Classroom, refine: bool) -> None:
        self._status = "refining" if refine else "learning"
        homework, work_remains = Homework.of(self._session), False
        try:
            if refine:
                work_remains = classroom.refine(homework.said)
            if not refine or homework.teaching == self._session.corrections.teaching:
                self._learn(classroom, homework, refine)
            self.problem = ""
        except Exception as error:  # the corrections are safe, and the next one brings another try
            self.problem, work_remains = _explained(error), False
        if refine and not work_remains:
            self._refined = homework.teaching
        self._learned = homework.teaching
        goes_on = work_remains and self._refined != homework.teaching
        self._status = "failed" if self.problem else "refining" if goes_on else "ready"

    def _learn(self, classroom: Classroom, homework: Homework, refined: bool) -> None:
        session = self._session
        lesson = classroom.learn(homework.said, kept_names(homework.kinds[: len(session.corrections.header.kinds)]))
        if refined or homework.teaching != session.guesses.learned_from:
            guesses = self._maker.guesses_of(lesson, homework) if homework.teaching else session.own_guesses
            if refined and (self._refined == homework.teaching or _are_same(guesses, session.guesses)):
                return
            with session.current(), session.corrections.writing():  # a rename writes to the model too
                lesson.save(session.run.model)  # first, since saved guesses say that the model is up to date
            self.changes = Changes.between(*session.adopt(guesses))
        self.doubt, self.accuracy = lesson.doubt, lesson.accuracy
        self.likeness = Likeness(table_of(lesson), lesson.guesses.vector, self._untaught)


def _are_same(first: Guesses, second: Guesses) -> bool:
    return np.array_equal(first.score, second.score) and np.array_equal(first.box, second.box)


def _explained(error: Exception) -> str:
    if not isinstance(error, ObjdiscoError | OSError):
        logging.getLogger(__name__).error("Learning failed.", exc_info=error)
    return str(error) or type(error).__name__
