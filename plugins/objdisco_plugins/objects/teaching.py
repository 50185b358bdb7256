"""Teaching a finished run. The candidates stay in memory, so each correction rescores the collection in moments."""

import copy
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from objdisco import (
    Analysis,
    Array,
    Masks,
    ObjdiscoError,
    Pipeline,
    RunFolder,
    Sample,
    TopicSet,
    Truth,
    box_iou,
    restore_model,
    revise_model,
)
from objdisco_plugins.deep.features import unit_rows
from objdisco_plugins.objects.classifier import Examples
from objdisco_plugins.objects.detector import MAX_TEACHING_IMAGES, SamSoup
from objdisco_plugins.objects.held_out import Accuracy
from objdisco_plugins.objects.homework import Homework
from objdisco_plugins.objects.kinds import Kinds, examples_of
from objdisco_plugins.objects.lesson import ROUND_STRIDE, Guesses, Lesson
from objdisco_plugins.objects.localizer import MIN_SCORE, N_ANCHORS, Objects, anchor_rows
from objdisco_plugins.objects.overruling import divided_kinds, without_contradicted
from objdisco_plugins.objects.said import Said
from objdisco_plugins.objects.scorer import score
from objdisco_plugins.objects.vectors import Candidates, block, candidates_of, masks_of, owner_of

_MAX_CANDIDATES, _MIN_PER_IMAGE = 600_000, 40
_REFINING_SECONDS = 8


@dataclass(frozen=True, eq=False)
class _Seat:
    """One image: a handle on its cached results, its candidates, and the number that each candidate goes by."""

    analysis: Analysis
    candidates: Candidates
    numbers: Array

    @classmethod
    def of(cls, analysis: Analysis, limit: int, generation: int = 0) -> "_Seat":
        candidates = candidates_of(analysis)
        rows = np.sort(np.argsort(-candidates.belief, kind="stable")[:limit])
        is_second = rows >= masks_of(analysis).details["n_first"][0]
        return cls(analysis.unloaded(), candidates[rows], rows + is_second * generation * ROUND_STRIDE)

    def said(self, truth: Truth, names: Sequence[str]) -> Said:
        return Said.of(truth, names, self.analysis.image.width, self.analysis.image.height)


class Classroom:
    """Learns from `said`, which maps an image's file name to the user's objects, by the names of their classes."""

    def __init__(self, pipeline: Pipeline, samples: Sequence[Sample]) -> None:
        detector, model, localizer = pipeline.detector, pipeline.model, pipeline.localizer
        if not (isinstance(detector, SamSoup) and isinstance(model, Kinds) and isinstance(localizer, Objects)):
            raise ObjdiscoError("Only a pipeline with the stages of pipeline=objects can be taught.")
        self._pipeline, self._samples = pipeline, list(samples)
        self._detector, self._model, self._localizer = detector, model, localizer
        self._index_of = {sample.file_name: index for index, sample in enumerate(samples)}
        self._limit = max(_MAX_CANDIDATES // len(samples), _MIN_PER_IMAGE)
        # An image that can no longer be read has no seat, and so gets no guesses.
        self._seats = {
            self._index_of[result.file_name]: _Seat.of(result.analysis, self._limit)
            for result in pipeline.predict_each(samples)
        }
        self._gather()
        self._anchors = self._all[anchor_rows(self._all.belief, N_ANCHORS, np.random.default_rng(0))]
        self._n_missed = self._generation = 0
        self._waiting: list[int] = []

    @classmethod
    def open(cls, run: RunFolder) -> "Classroom | None":
        """None if the run's pipeline cannot learn. What the cache no longer holds is computed again."""
        config = run.config()
        stages = {"detector": SamSoup.name, "model": Kinds.name, "localizer": Objects.name}
        if any((config.get(kind) or {}).get("name") != name for kind, name in stages.items()):
            return None
        settings = {key: config["descriptor"].get(key) for key in ("device", "precision", "weights_dir")}
        caches = (Path(config.get("cache_dir") or run.path / "cache"), run.path.parent / "cache")
        pipeline = Pipeline.load(
            run.model,
            plugins=run.plugins,
            as_fitted=True,
            n_jobs=1,
            cache_dir=next((folder for folder in caches if folder.is_dir()), None),
            **{key: value for key, value in settings.items() if value},
        )
        samples = []
        for image in run.original_images():
            try:
                source = run.source(image.file_name)
            except ObjdiscoError:
                source = run.path / "missing"
            samples.append(Sample(image.file_name, source))
        return cls(pipeline, samples)

    def learn(self, said: Mapping[str, Truth], kinds: Sequence[str | None]) -> Lesson:
        """`kinds` has the present name of each of the run's topics, or None if it is discarded or is background."""
        topics = self._topics(said, kinds)
        callable_names = [
            name if is_thing else "" for name, is_thing in zip(topics.names, topics.is_thing, strict=True)
        ]
        heard = {index: self._seats[index].said(truth, callable_names) for index, truth in self._seated(said).items()}
        model, localizer, accuracy = copy.copy(self._model), copy.copy(self._localizer), None
        if heard or len(topics) != len(self._pipeline.topic_set):
            self._teach_kinds(model, heard, topics)
        if heard:
            accuracy = self._teach_objects(localizer, model, heard, topics)
        names = tuple(dict.fromkeys(topics.names[topic] for topic in topics.things))
        guesses, doubt = self._guess(model, localizer, heard, topics, names)
        detector, seats = self._detector, dict(self._seats)

        def save(folder: Path) -> None:
            if heard or topics.is_thing != self._pipeline.topic_set.is_thing:
                revise_model(folder, [detector, model, localizer], topics)
            else:
                restore_model(folder, topics.names)

        def masks(index: int) -> Masks:
            return masks_of(seats[index].analysis.unloaded())

        return Lesson(names, guesses, doubt, accuracy, save, masks)

    def refine(self, said: Mapping[str, Truth]) -> bool:
        """Look for more of the objects that the user had to draw. It works for seconds, and says if work remains."""
        names = sorted({item.name for truth in said.values() for item in truth.objects or ()})
        heard = {index: self._seats[index].said(truth, names) for index, truth in self._seated(said).items()}
        missed = {index: self._n_not_found(index, item) for index, item in heard.items()}
        if not self._waiting and (n_missed := sum(missed.values())) > 1.5 * self._n_missed:
            chosen = sorted(heard, key=lambda index: -missed[index])[:MAX_TEACHING_IMAGES]
            self._detector = copy.copy(self._detector)
            self._detector.teach((self._seats[index].analysis.unloaded().image, heard[index]) for index in chosen)
            self._waiting = sorted(self._seats, key=lambda index: index not in heard)
            self._n_missed, self._generation = n_missed, self._generation + 1
        pipeline, deadline = copy.copy(self._pipeline), time.monotonic() + _REFINING_SECONDS
        pipeline.detector = self._detector
        while self._waiting and time.monotonic() < deadline:
            batch, self._waiting = self._waiting[:4], self._waiting[4:]
            for result in pipeline.predict_each([self._samples[index] for index in batch]):
                self._seats[self._index_of[result.file_name]] = _Seat.of(result.analysis, self._limit, self._generation)
        self._gather()
        return bool(self._waiting)

    def _n_not_found(self, index: int, said: Said) -> int:
        seat = self._seats[index]
        first = seat.candidates.boxes[seat.numbers < ROUND_STRIDE]
        return int(np.count_nonzero(box_iou(said.boxes, first).max(axis=1, initial=0) < 0.5))

    def _gather(self) -> None:
        """One table of all candidates, of which the seats then hold views."""
        counts = [
            len(self._seats[index].candidates) if index in self._seats else 0 for index in self._index_of.values()
        ]
        self._offsets = np.cumsum([0, *counts])
        self._all = Candidates.joined(seat.candidates for seat in self._seats.values())
        self._numbers = np.concatenate([seat.numbers for seat in self._seats.values()])
        for index, seat in self._seats.items():
            self._seats[index] = replace(seat, candidates=self._all[slice(*self._offsets[index : index + 2])])

    def _seated(self, said: Mapping[str, Truth]) -> dict[int, Truth]:
        return {self._index_of[name]: said[name] for name in sorted(said) if self._index_of.get(name) in self._seats}

    def _topics(self, said: Mapping[str, Truth], kinds: Sequence[str | None]) -> TopicSet:
        """The run's topics keep their numbers, and the classes that the user has added follow."""
        own = self._pipeline.topic_set
        added = sorted({item.name for truth in said.values() for item in truth.objects or ()} - set(kinds))
        names = [name or old for name, old in zip(kinds, own.names, strict=True)]
        return TopicSet((*names, *added), (*(name is not None for name in kinds), *[True] * len(added)), own.n_pseudo)

    def _teach_kinds(self, model: Kinds, heard: Mapping[int, Said], topics: TopicSet) -> None:
        first_of_name = [
            next((other for other in topics.things if topics.names[other] == name), topic)
            if topics.is_thing[topic]
            else topic
            for topic, name in enumerate(topics.names)
        ]
        earlier = Examples(**model.examples_)
        earlier = replace(earlier, topics=np.array(first_of_name)[earlier.topics])
        restated = np.isin(earlier.owners, [owner_of(self._seats[index].analysis.image) for index in heard])
        parts = [
            examples_of(self._seats[index].candidates, said.examples(self._seats[index].candidates.boxes))
            for index, said in heard.items()
        ]
        own = Examples.joined([earlier[~restated & (earlier.weights >= 1)], *parts])
        complete = [owner_of(self._seats[index].analysis.image) for index, said in heard.items() if said.complete]
        were = np.array([*first_of_name, -1])[self._model.probabilities(own.vectors).argmax(axis=1)]
        divided = divided_kinds(own, were, np.isin(own.owners, complete))
        discovered = without_contradicted(earlier[(earlier.weights < 1) & ~np.isin(earlier.topics, divided)], own)
        stranger = len(topics) - 1 if topics.n_pseudo else model.stranger_
        model.learn(Examples.joined([discovered, own]), len(topics), stranger)

    def _teach_objects(
        self, localizer: Objects, model: Kinds, heard: Mapping[int, Said], topics: TopicSet
    ) -> Accuracy | None:
        owners = [owner_of(self._seats[index].analysis.image) for index in heard]
        homework = [Homework(self._seats[index].candidates, said) for index, said in heard.items()]
        homework += [item for item in localizer.homework() if item.candidates.owners[0] not in owners]
        homework.sort(key=lambda item: (not item.said.complete, -len(item.said.boxes) - len(item.said.rejected)))
        localizer.is_sure_of_kind_ &= len({topic for said in heard.values() for topic in said.topics.tolist()}) < 2
        return localizer.learn(
            homework, self._anchors, model.probabilities(self._anchors.vectors)[:, topics.things].sum(axis=1)
        )

    def _guess(
        self, model: Kinds, localizer: Objects, heard: Mapping[int, Said], topics: TopicSet, names: Sequence[str]
    ) -> tuple[Guesses, Array]:
        scores, boxes = score(localizer.scorer_, self._all, self._offsets)
        for index, said in heard.items():
            rows = slice(*self._offsets[index : index + 2])
            is_settled = box_iou(boxes[rows], said.boxes).max(axis=1, initial=0) > 0.5
            scores[rows] *= ~(
                said.complete | is_settled | (box_iou(boxes[rows], said.rejected).max(axis=1, initial=0) > 0.7)
            )
        likely = np.flatnonzero(scores >= MIN_SCORE)
        verdicts = localizer.judge(scores[likely], model.probabilities(self._all.vectors[likely]), topics)
        listed = likely[verdicts.rows]
        images = np.searchsorted(self._offsets, listed, side="right") - 1
        sizes = np.zeros((len(self._samples), 4))
        for index, seat in self._seats.items():
            sizes[index] = (seat.analysis.image.width, seat.analysis.image.height) * 2
        name_of = np.array([names.index(name) if name in names else -1 for name in topics.names])
        looks = unit_rows(block(self._all.vectors[listed], "look"))
        guesses = Guesses(
            images,
            name_of[verdicts.topics],
            verdicts.scores,
            boxes[listed] * sizes[images],
            self._numbers[listed],
            looks,
        )
        return guesses, np.bincount(images, verdicts.doubts, len(self._samples))
