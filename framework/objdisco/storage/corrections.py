"""What the user has said about a run. It lies in the run's `review/` folder, and is laid over its predictions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from objdisco.data.dataset import Box
from objdisco.data.masks import Rle, box_iou
from objdisco.data.prediction import Detection
from objdisco.data.selection import DEFAULT_MIN_SCORE
from objdisco.data.topics import TopicSet
from objdisco.storage.corrections_format import (
    FORMAT_VERSION,
    Action,
    Contents,
    Header,
    ImageChange,
    Kind,
    Mark,
    Record,
    Redo,
    Undo,
)
from objdisco.storage.corrections_guesses import Guesses
from objdisco.storage.corrections_journal import Journal
from objdisco.storage.models import model_id, save_names, saved_topics
from objdisco.storage.prediction_reader import PredictedImage

# A guess that overlaps a mark by more than this is the same thing. A box may be rejected for fitting badly, so it
# hides only near twins, and not a better box of the same object.
_SAME_IOU = {"object": 0.5, "wrong": 0.7}


@dataclass(frozen=True, slots=True)
class Decisions:
    """All that the user has said about one image. A `checked` image holds no objects but those marked."""

    marks: tuple[Mark, ...] = ()
    checked: bool = False

    @classmethod
    def given_with(cls, image: PredictedImage) -> Decisions:
        """The labels that the run itself was given for this image."""
        own = (found for found in image.detections if found.source == "user")
        marks = (Mark(o.box, o.topic, "object", o.rle["counts"], o.area, o.crowd, o.difficult) for o in own)
        return cls(tuple(marks), image.checked)

    def changed(self, change: ImageChange) -> Decisions:
        gone = {*change.removed, *(mark.box for mark in change.added)}
        return Decisions((*(mark for mark in self.marks if mark.box not in gone), *change.added), change.checked)

    def laid_over(self, image: PredictedImage, guesses: Sequence[Detection]) -> PredictedImage:
        """The image with the user's objects, followed by the guesses that the user has not ruled on."""
        found = [_detection(mark, image) for mark in self.marks if mark.verdict == "object"]
        if not self.checked:
            found += self._open(guesses)
        score, topic = (found[0].score, found[0].topic) if found else (0.0, image.topic)
        return replace(image, detections=tuple(found), checked=self.checked, score=score, topic=topic)

    def _open(self, guesses: Sequence[Detection]) -> Sequence[Detection]:
        if guesses and (rulings := [mark for mark in self.marks if mark.verdict in _SAME_IOU]):
            overlaps = box_iou(np.array([guess.box for guess in guesses]), np.array([mark.box for mark in rulings]))
            settled = np.asarray((overlaps > [_SAME_IOU[mark.verdict] for mark in rulings]).any(axis=1))
            guesses = [guess for guess, is_settled in zip(guesses, settled, strict=True) if not is_settled]
        moved: dict[Box, int] = {mark.box: mark.topic for mark in self.marks if mark.verdict == "moved"}
        return [replace(guess, topic=moved[guess.box]) if guess.box in moved else guess for guess in guesses]


@dataclass(frozen=True)
class _Step:
    """An action that stands, with what it replaced. `line` is its place in the journal."""

    action: Action
    line: int
    images: dict[str, Decisions | None]
    kinds: tuple[Kind, ...]
    min_score: float
    teaching: int


class Corrections:
    """The state that a run's journal of corrections adds up to.

    `images` has the decisions by file name, and `contents` those images' digests. `kinds` starts with the run's own
    topics. `min_score` is the threshold chosen in the app. `teaching` numbers the last action that a learner can use,
    and is 0 if there is none. `version` grows with each action, undo and redo.
    """

    def __init__(self, run: Path) -> None:
        self._run = run
        self._journal = _journal_of(run)
        self.header = self._journal.read_header()
        self.kinds = self.header.kinds
        self.images: dict[str, Decisions] = {}
        self.contents: dict[str, str] = {}
        self.min_score, self.teaching, self.version = DEFAULT_MIN_SCORE, 0, 0
        self._done: list[_Step] = []
        self._undone: list[_Step] = []
        self._touched: set[str] = set()
        self.catch_up()

    @classmethod
    def open(cls, run: Path) -> Corrections | None:
        """None if the run has never been reviewed."""
        return cls(run) if _journal_of(run).path.exists() else None

    @classmethod
    def begin(cls, run: Path) -> Corrections:
        """The run's corrections, which are created if it has none."""
        topics = saved_topics(run / "model")
        kinds = tuple(map(Kind, topics.names, topics.is_thing))
        _journal_of(run).begin(Header(FORMAT_VERSION, model_id(run / "model"), kinds))
        return cls(run)

    @property
    def topic_set(self) -> TopicSet:
        """A discarded kind counts as background, so no export holds it."""
        return TopicSet(tuple(kind.name for kind in self.kinds), tuple(kind.kept for kind in self.kinds))

    @property
    def to_undo(self) -> Action | None:
        return self._done[-1].action if self._done else None

    @property
    def to_redo(self) -> Action | None:
        return self._undone[-1].action if self._undone else None

    @cached_property
    def learned(self) -> Guesses | None:
        """The guesses that were last learned from the corrections. They stand in for the run's own."""
        return Guesses.load(self._learned_path)

    def keep_learned(self, guesses: Guesses | None) -> None:
        """None goes back to the run's own guesses."""
        if guesses is None:
            self._learned_path.unlink(missing_ok=True)
        else:
            guesses.save(self._learned_path)
        self.learned = guesses

    def applied(self, images: Iterable[PredictedImage]) -> Iterator[PredictedImage]:
        """All of the run's images, in their order, as they are after the corrections."""
        learned = self.learned
        for index, image in enumerate(images):
            decisions = self.images.get(image.file_name)
            if learned is None and decisions is None:
                yield image
                continue
            own = [found for found in image.detections if found.source == "model"]
            guesses = own if learned is None else learned.detections(index, image)
            yield (decisions or Decisions.given_with(image)).laid_over(image, guesses)

    def rename(self, names: Sequence[str]) -> None:
        """Give every topic its name, as one action."""
        with self.writing():
            kinds = {
                topic: msgspec.structs.replace(kind, name=name)
                for topic, (kind, name) in enumerate(zip(self.kinds, names, strict=False))  # the app may have added one
                if name != kind.name
            }
            if kinds:
                self.record(Action("Rename kinds", kinds=kinds))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keep other processes from writing, and take in what they wrote. The model's folder is covered too."""
        with self._journal.lock:
            self.catch_up()
            yield

    def record(self, record: Record) -> None:
        """Save a record, and take it in. The model follows any change of names."""
        with self.writing():
            before = self.topic_set.names
            self._journal.append(record)
            self.catch_up()
            if self.topic_set.names != before:
                self._name_model(before)

    def catch_up(self) -> None:
        """Take in the records that have been added since the last look."""
        first = self._journal.n_lines + 1
        for line, record in enumerate(self._journal.read_unread(), start=first):
            match record:
                case Action():
                    self._undone.clear()
                    self._do(record, line)
                case Undo() if self._done:
                    self._undo()
                case Redo() if self._undone:
                    step = self._undone.pop()
                    self._do(step.action, step.line)
                case Contents():
                    self.contents |= record.digests
                    continue
            self.version = line

    def take_touched(self) -> set[str]:
        """The file names whose decisions have changed since the last call."""
        touched, self._touched = self._touched, set()
        return touched

    @property
    def _learned_path(self) -> Path:
        return self._journal.path.with_name("guesses.npz")

    def _do(self, action: Action, line: int) -> None:
        before = {name: self.images.get(name) for name in action.images}
        self._done.append(_Step(action, line, before, self.kinds, self.min_score, self.teaching))
        for name, change in action.images.items():
            self.images[name] = (before[name] or Decisions()).changed(change)
        self._touched.update(action.images)
        self.kinds = tuple(kind for _, kind in sorted((dict(enumerate(self.kinds)) | action.kinds).items()))
        if action.min_score is not None:
            self.min_score = action.min_score
        if action.images or action.kinds:
            self.teaching = line

    def _undo(self) -> None:
        self._undone.append(step := self._done.pop())
        for name, decisions in step.images.items():
            if decisions is None:
                del self.images[name]
            else:
                self.images[name] = decisions
        self._touched.update(step.images)
        # Learned guesses may still point at a kind that the action added, so its number is never used again.
        retired = (Kind(f"topic_{topic + 1}", is_thing=False) for topic in range(len(step.kinds), len(self.kinds)))
        self.kinds = (*step.kinds, *retired)
        self.min_score, self.teaching = step.min_score, step.teaching

    def _name_model(self, before: Sequence[str]) -> None:
        model, names = self._run / "model", self.topic_set.names
        n_own, changes = len(self.header.kinds), dict(zip(before, names, strict=False))
        taught = saved_topics(model).names[n_own:]  # these follow the run's own, in an order of the learner's
        save_names(model, (*names[:n_own], *(changes.get(name, name) for name in taught)))


def _detection(mark: Mark, image: PredictedImage) -> Detection:
    rle: Rle = {"size": [image.height, image.width], "counts": mark.mask}
    return Detection(mark.topic, 1.0, mark.box, mark.area, rle, "user", crowd=mark.crowd, difficult=mark.difficult)


def _journal_of(run: Path) -> Journal:
    return Journal(run / "review" / "corrections.jsonl")
