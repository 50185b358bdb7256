"""A run that is open for review: its images, guesses and corrections, in memory."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from objdisco import (
    Array,
    Box,
    Corrections,
    Decisions,
    Detection,
    Guesses,
    PredictedImage,
    RunFolder,
    TopicSet,
    digest,
)
from objdisco_plugins.review.census import Census
from objdisco_plugins.review.table import ROW, rows_of_guesses, rows_of_image, with_images_replaced

_EARLIER_LESSONS = 2
_REMEMBERED_IMAGES = 2000


class Session:
    """Read or change it only within `current()`. An image is known by its position in the run.

    `images` hold only the objects that the run was given as labels; the model's are in `guesses`.
    """

    def __init__(self, run: RunFolder) -> None:
        self.run = run
        self.corrections = Corrections.begin(run.path)
        self.images: list[PredictedImage] = []
        self.own_guesses = Guesses.of(self._read_images())
        self.index_of = {image.file_name: index for index, image in enumerate(self.images)}
        self.identity = digest(self.corrections.header.model_id, list(self.index_of))[:12]
        self.guesses = self.corrections.learned or self.own_guesses
        self.n_lessons = 0
        self._given = {
            image.file_name: Decisions.given_with(image) for image in self.images if image.checked or image.detections
        }
        self._lock = threading.RLock()
        self._earlier: list[Guesses] = []
        self._shown: dict[int, dict[Box, Detection]] = {}
        self._census: Census | None = None
        self._census_version = 0

        self.corrections.take_touched()
        decided = self.decided()
        self._table = self._patched(rows_of_guesses(self.guesses), self.guesses, decided)
        self.checked = np.zeros(len(self.images), bool)
        self.checked[[self.index_of[name] for name, decisions in decided.items() if decisions.checked]] = True

    @contextmanager
    def current(self) -> Iterator[None]:
        """Hold the session, with whatever another process has added to the corrections."""
        with self._lock:
            self.catch_up()
            yield

    def catch_up(self) -> None:
        self.corrections.catch_up()
        if touched := self.corrections.take_touched():
            changed = {name: self.decisions(self.index_of[name]) for name in touched}
            self._table = self._patched(self._table, self.guesses, changed)
            for name, decisions in changed.items():
                self.checked[self.index_of[name]] = decisions.checked

    @property
    def census(self) -> Census:
        if self._census is None or self._census_version != self.corrections.version:
            self._census = Census(self._table, self.corrections.kinds, self.corrections.min_score)
            self._census_version = self.corrections.version
        return self._census

    def decisions(self, index: int) -> Decisions:
        name = self.images[index].file_name
        return self.corrections.images.get(name) or self._given.get(name) or Decisions()

    def decided(self) -> dict[str, Decisions]:
        """By file name, a copy of all that has been said, in the app or in the run's labels."""
        return self._given | self.corrections.images

    def guesses_in(self, index: int) -> list[Detection]:
        return self.guesses.detections(index, self.images[index])

    def remember(self, index: int) -> None:
        """Keep an image's guesses that a page shows, since learning may replace them before the user accepts one."""
        shown = self._shown.pop(index, {})
        for guesses in (*self._earlier, self.guesses):
            shown |= {guess.box: guess for guess in guesses.detections(index, self.images[index])}
        self._shown[index] = shown
        if len(self._shown) > _REMEMBERED_IMAGES:
            del self._shown[next(iter(self._shown))]

    def guess_at(self, index: int, box: Box) -> Detection | None:
        """The guess, present or past, that has exactly this box."""
        if box not in self._shown.get(index, {}):
            self.remember(index)
        return self._shown[index].get(box)

    def adopt(self, guesses: Guesses) -> tuple[Census, Census]:
        """Save new guesses and show them. Returns the census before and after. Call it without holding the session."""
        with self.current():
            decided = self.decided()
        table = self._patched(rows_of_guesses(guesses), guesses, decided)
        self.corrections.keep_learned(None if guesses is self.own_guesses else guesses)
        with self.current():
            before, now = self.census, self.decided()
            since = [name for name in now.keys() | decided.keys() if now.get(name) is not decided.get(name)]
            self._table = self._patched(table, guesses, {name: now.get(name, Decisions()) for name in since})
            self._earlier = [*self._earlier, self.guesses][-_EARLIER_LESSONS:]
            self.guesses, self._census = guesses, None
            self.n_lessons += 1
            return before, self.census

    def snapshot(self, for_counting: bool = False) -> RunFolder:
        """The run as it now stands, for an export. It does not change, and reads no predictions from the disk.

        One `for_counting` is quicker to go through: it has only the guesses that an export holds, without masks.
        """
        guesses = self.guesses
        if for_counting:
            rows = self.census.of_pile("open", None)
            areas = np.zeros(len(rows), np.int64)
            guesses = Guesses(rows["image"], rows["topic"], rows["score"], rows["box"], areas, [""] * len(rows))
        state = _State(self.images, guesses, self.decided(), self.corrections.topic_set)
        return _Snapshot(self.run.path, self.run.sources, plugins=self.run.plugins, state=state)

    def _read_images(self) -> Iterable[tuple[Detection, ...]]:
        for image in self.run.original_images():
            labels = tuple(found for found in image.detections if found.source == "user")
            self.images.append(replace(image, detections=labels))
            yield image.detections

    def _patched(self, table: Array, guesses: Guesses, decided: Mapping[str, Decisions]) -> Array:
        """The table with these images' rows worked out again."""
        rows, indices = [], [self.index_of[name] for name in decided]
        for index, decisions in zip(indices, decided.values(), strict=True):
            image = self.images[index]
            corrected = decisions.laid_over(image, guesses.detections(index, image))
            rows += rows_of_image(index, corrected.detections, decisions.marks)
        return with_images_replaced(table, indices, np.array(rows, ROW))


@dataclass(frozen=True)
class _State:
    images: list[PredictedImage]
    guesses: Guesses
    decided: dict[str, Decisions]
    topic_set: TopicSet


@dataclass(frozen=True)
class _Snapshot(RunFolder):
    state: _State = field(kw_only=True, compare=False, repr=False)

    def images(self) -> Iterator[PredictedImage]:
        state = self.state
        for index, image in enumerate(state.images):
            guesses = state.guesses.detections(index, image)
            yield state.decided.get(image.file_name, Decisions()).laid_over(image, guesses)

    def topic_set(self) -> TopicSet:
        return self.state.topic_set
