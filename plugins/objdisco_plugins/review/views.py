"""What the pages show, as plain values for JSON."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from objdisco import Array, Box, Detection, ObjdiscoError, topic_colours
from objdisco_plugins.review.census import PILES, Census, is_named
from objdisco_plugins.review.changes import CHANGE_NAMES
from objdisco_plugins.review.learning import Learner
from objdisco_plugins.review.likeness import proposed_groups
from objdisco_plugins.review.session import Session
from objdisco_plugins.review.table import (
    GUESS,
    REJECTED,
    ROW,
    SAME_OBJECT_IOU,
    STATE_NAMES,
    best_matches,
    rows_of_image,
)

Json = dict[str, Any]
Pile = Literal["open", "low", "accepted", "rejected", "changed"]
Order = Literal["doubt", "score", "likeness"]
Progress = Literal["unchecked", "checked"]

_CARD_CROPS, _SPLIT_CROPS = 6, 12
_LOW_GUESSES_SHOWN = 100


@dataclass
class Views:
    """Call each within `session.current()`."""

    session: Session
    learner: Learner
    _held: dict[int, list[Detection]] = field(default_factory=dict)

    @property
    def version(self) -> str:
        """It changes whenever an export would."""
        return f"{self.session.corrections.version}.{self.session.n_lessons}"

    def state(self) -> Json:
        """What every page shows: the kinds with their counts, the progress, and how learning stands."""
        session, learner, corrections = self.session, self.learner, self.session.corrections
        census = session.census
        colours = topic_colours(len(census.topics))
        kinds = [
            {
                "id": kind,
                "name": census.topics[kind].name,
                "named": is_named(census.topics[kind]),
                "topics": np.flatnonzero(census.kind_of == kind).tolist(),
                "colour": "#" + colours[kind].tobytes().hex(),
                "discarded": census.topics[kind].discarded,
                **dict(zip(PILES, census.counts[kind].tolist(), strict=True)),
            }
            for kind in census.kinds
        ]
        return {
            "run": session.identity,
            "title": session.run.path.resolve().name,
            "version": self.version,
            "min_score": corrections.min_score,
            "kinds": kinds,
            "n_images": len(session.images),
            "n_checked": int(session.checked.sum()),
            "undo": corrections.to_undo and corrections.to_undo.label,
            "redo": corrections.to_redo and corrections.to_redo.label,
            "learning": {
                "status": learner.status,
                "problem": learner.problem,
                "lesson": session.n_lessons,
                "changes": learner.changes and learner.changes.counts(),
                "accuracy": self._accuracy(),
            },
        }

    def kinds(self) -> list[Json]:
        """For each kind's card: how many images hold it, and crops from its best to its worst."""
        census, cards = self.session.census, []
        rows = census.rows.compress(census.counted)
        rows = rows.take(np.argsort(rows["topic"], kind="stable"))
        starts = np.searchsorted(rows["topic"], np.arange(len(census.topics) + 1))
        for kind in census.kinds:
            own = rows[starts[kind] : starts[kind + 1]]
            if len(own):
                ranks = np.unique(np.linspace(0, len(own) - 1, _CARD_CROPS).round().astype(int))
                crops = own[np.argsort(-own["score"], kind="stable")[ranks]]
            else:
                low = census.of_pile("low", kind)
                crops = low[np.argsort(-low["score"])[:_CARD_CROPS]]
            cards.append({"id": kind, "n_images": len(np.unique(own["image"])), "crops": self._objects(crops)})
        return cards

    def crops(
        self, kind: int | None, pile: Pile, order: Order, like: tuple[int, Box] | None, start: int, limit: int
    ) -> Json:
        """A page of one kind's objects, or of all kinds'. `waiting` is how far the likeness has been worked out."""
        self._check_kind(kind)
        if pile == "changed":
            return self._changed(start, limit)
        census = self.session.census
        rows = census.of_pile(pile, kind)
        if order == "likeness" and like is not None:
            if (likeness := self.learner.want_likeness()) is None:
                return {"waiting": self.learner.likeness_progress}
            example = likeness.vectors(np.array([(like[0], 0, 0, like[1], GUESS)], ROW))[0]
            ranks = -(likeness.vectors(rows) @ example)
        else:
            ranks = np.abs(rows["score"] - census.min_score) if order == "doubt" else -rows["score"]
        page = rows[np.argsort(ranks, kind="stable")[start : start + limit]]
        return {"total": len(rows), "objects": self._objects(page, remember=True)}

    def split(self, kind: int, n_groups: int) -> Json:
        """A proposal for splitting a kind's guesses: each group's size and most typical crops."""
        self._check_kind(kind)
        if len(rows := self.session.census.of_pile("open", kind)) < 2:
            return {"groups": []}
        if (likeness := self.learner.want_likeness()) is None:
            return {"waiting": self.learner.likeness_progress}
        groups = proposed_groups(likeness.vectors(rows), n_groups)
        typical = (self._objects(rows[members[:_SPLIT_CROPS]], remember=True) for members in groups)
        return {
            "groups": [{"size": len(group), "objects": shown} for group, shown in zip(groups, typical, strict=True)]
        }

    def ranked(self, progress: Progress) -> list[int]:
        """The checked or the unchecked images, with those most worth checking first."""
        order = np.argsort(-self._doubt(), kind="stable")
        return list(order[self.session.checked[order] == (progress == "checked")].tolist())

    def images(self, progress: Progress, search: str, start: int, limit: int) -> Json:
        """A page of images with the objects that an export holds."""
        session, census = self.session, self.session.census
        order = self.ranked(progress)
        if search:
            order = [index for index in order if search.casefold() in session.images[index].file_name.casefold()]
        page = order[start : start + limit]
        rows = census.rows.compress(census.counted & census.kept & np.isin(census.rows["image"], page))
        images = [self._image(index) | {"objects": self._objects(rows[rows["image"] == index])} for index in page]
        return {"total": len(order), "images": images}

    def image(self, index: int, fresh: bool) -> tuple[Json, list[Detection]]:
        """An image, and the detection of each of its objects.

        Its guesses stay as they were when it was last asked for `fresh`: they must not shift under the user's eyes.
        """
        session, corrections = self.session, self.session.corrections
        latest = session.guesses_in(index)
        if fresh or index not in self._held:
            self._held = dict(list(self._held.items())[-20:]) | {index: latest}
            session.remember(index)
        rows, found = self._visible(index, self._held[index])
        newer, _ = self._visible(index, latest)

        def exported(table: Array) -> list[tuple[int, list[float]]]:
            table = table[table["score"] >= corrections.min_score]
            return sorted(zip(table["topic"].tolist(), table["box"].tolist(), strict=True))

        return self._image(index) | {"objects": self._objects(rows), "newer": exported(rows) != exported(newer)}, found

    def _visible(self, index: int, guesses: list[Detection]) -> tuple[Array, list[Detection]]:
        corrections = self.session.corrections
        detections = self.session.decisions(index).laid_over(self.session.images[index], guesses).detections
        census = Census(np.array(rows_of_image(index, detections, ()), ROW), corrections.kinds, corrections.min_score)
        rows = census.rows[census.kept][: census.counted.sum() + _LOW_GUESSES_SHOWN]
        by_box = {found.box: found for found in reversed(detections)}
        return rows, [by_box[tuple(box)] for box in rows["box"].tolist()]

    def _changed(self, start: int, limit: int) -> Json:
        """What the last lesson changed, less what the user has ruled on since."""
        if (changes := self.learner.changes) is None:
            return {"total": 0, "objects": []}
        census = self.session.census
        decided = best_matches(changes.rows, census.rows.compress(census.rows["state"] != GUESS))[1] > SAME_OBJECT_IOU
        kept = np.array([topic.kept for topic in census.topics])[changes.rows["topic"]]
        open_rows = np.flatnonzero(kept & ~decided & ~self.session.checked[changes.rows["image"]])
        page = open_rows[start : start + limit]
        rows = changes.rows[page]
        rows["topic"] = census.kind_of[rows["topic"]]
        objects = self._objects(rows, remember=True)
        for shown, what in zip(objects, changes.what[page], strict=True):
            shown["change"] = CHANGE_NAMES[what]
        return {"total": len(open_rows), "objects": objects}

    def _accuracy(self) -> Json | None:
        """Until complete images allow a measurement, the learner's scores say how many guesses are right."""
        scores = self.session.census.open_scores
        if self.learner.doubt is None or not len(scores):
            return None
        if (measured := self.learner.accuracy) is None:
            return {"precision": float(scores.mean()), "recall": None}
        return {"precision": measured.precision, "recall": measured.recall}

    def _doubt(self) -> Array:
        """Without a learner's opinion, an image is worth checking by the number of guesses that are probably wrong."""
        if self.learner.doubt is not None:
            return self.learner.doubt
        guesses = self.session.census.guesses
        return np.bincount(
            guesses["image"], np.minimum(guesses["score"], 1 - guesses["score"]), len(self.session.images)
        )

    def _image(self, index: int) -> Json:
        image, checked = self.session.images[index], bool(self.session.checked[index])
        return {
            "index": index,
            "name": image.file_name,
            "width": image.width,
            "height": image.height,
            "checked": checked,
        }

    def _objects(self, rows: Array, remember: bool = False) -> list[Json]:
        if remember:
            for index in np.unique(rows["image"][rows["state"] != REJECTED]).tolist():
                self.session.remember(index)
        columns = (rows[column].tolist() for column in ("image", "topic", "score", "box", "state"))
        images = self.session.images
        return [
            {
                "image": i,
                "name": images[i].file_name,
                "kind": kind,
                "score": score,
                "box": box,
                "state": STATE_NAMES[state],
            }
            for i, kind, score, box, state in zip(*columns, strict=True)
        ]

    def _check_kind(self, kind: int | None) -> None:
        if kind is not None and kind >= len(self.session.corrections.kinds):
            raise ObjdiscoError(f"This run has no kind number {kind}.")
