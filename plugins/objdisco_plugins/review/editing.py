"""Turns what the user does into one saved action."""

from dataclasses import dataclass

import numpy as np

from objdisco import Box, Detection, ObjdiscoError, Rle, box_iou, corrections_format, encode_box, mask_box
from objdisco_plugins.review import requests
from objdisco_plugins.review.draft import Draft, Kind, Mark, clean_name
from objdisco_plugins.review.learning import Learner
from objdisco_plugins.review.likeness import nearest_group
from objdisco_plugins.review.outlining import Outliners, Window
from objdisco_plugins.review.session import Session
from objdisco_plugins.review.table import GUESS, ROW, SAME_OBJECT_IOU

_SUGGESTS_KIND_IOU = 0.3
_TWIN_IOU = 0.85


@dataclass(frozen=True)
class Outcome:
    """`message` is empty if nothing changed. `drawn` is the object that the request added."""

    message: str
    drawn: requests.Shown | None = None


@dataclass
class Editor:
    session: Session
    learner: Learner
    outliners: Outliners

    def carry_out(self, request: requests.Request) -> Outcome:
        """It is on the disk when this returns."""
        outline = self._outline(request) if isinstance(request, requests.Draw) else None
        session, corrections = self.session, self.session.corrections
        with session.current(), corrections.writing():
            session.catch_up()
            record: corrections_format.Record | None
            draft, drawn = Draft(session), None
            match request:
                case requests.Undo():
                    action = corrections.to_undo
                    record, label = (corrections_format.Undo(), f"Undone: {action.label}") if action else (None, "")
                case requests.Redo():
                    action = corrections.to_redo
                    record, label = (corrections_format.Redo(), f"Redone: {action.label}") if action else (None, "")
                case requests.Threshold(min_score):
                    label = f"Set the threshold to {min_score:g}"
                    changed = min_score != corrections.min_score
                    record = corrections_format.Action(label, min_score=min_score) if changed else None
                case requests.Draw():
                    assert outline is not None
                    drawn = self._draw(draft, request, *outline)
                    label = f"{'Adjust' if request.replaces else 'Add'} one {draft.kinds[drawn.kind].name}"
                    record = draft.action(label)
                case _:
                    label = self._edit(draft, request)
                    record = draft.action(label)
            if record is not None:
                corrections.record(record)
        self.learner.wake()
        return Outcome("" if record is None else label, drawn)

    def _edit(self, draft: Draft, request: requests.Request) -> str:
        """Returns the action's label."""
        match request:
            case requests.Accept(objects, None):
                for shown in objects:
                    draft.accept(shown, draft.topic(shown.kind))
                return f"Accept {_counted(objects)}"
            case requests.Accept(objects, to) if to is not None:
                topic = draft.topic(to)
                for shown in objects:
                    draft.accept(shown, topic)
                return f"Move {_counted(objects)} to {draft.kinds[topic].name}"
            case requests.Reject(objects):
                for shown in objects:
                    draft.reject(shown)
                return f"Reject {_counted(objects)}"
            case requests.Judge(accepted, rejected):
                parts = (requests.Reject(rejected), requests.Accept(accepted))
                return ", ".join(self._edit(draft, part) for part in parts if part.objects).capitalize()
            case requests.Restore(objects):
                for shown in objects:
                    draft.remove(shown.image, shown.box)
                    if any(
                        m.box == shown.box and m.verdict == "object" for m in self.session.decisions(shown.image).marks
                    ):
                        draft.check(shown.image, False)  # or the object would vanish, and not become a guess again
                return f"Take back the decision on {_counted(objects)}"
            case requests.Complete(index, objects):
                self._complete(draft, index, objects)
                return f"Mark {self.session.images[index].file_name} complete"
            case requests.Empty(index):
                draft.check(index, True)
                for mark in self.session.decisions(index).marks:
                    if mark.verdict == "object":
                        draft.remove(index, mark.box)
                return f"Mark {self.session.images[index].file_name} empty"
            case requests.Reopen(index):
                draft.check(index, False)
                return f"Reopen {self.session.images[index].file_name}"
            case requests.Rename(kind, name):
                old, merges = draft.kind(kind).name, Kind(clean_name(name)) in draft.kinds
                draft.change_kind(kind, name=name)
                new = draft.kinds[kind].name
                return f"Merge {old} into {new}" if merges else f"Rename {old} to {new}"
            case requests.Discard(kinds, discarded):
                for kind in kinds:
                    draft.change_kind(kind, discarded=discarded)
                which = draft.kinds[kinds[0]].name if len(kinds) == 1 else f"{len(kinds)} kinds"
                return f"{'Discard' if discarded else 'Bring back'} {which}"
            case requests.Split(kind):
                label = f"Split {draft.kind(kind).name}"
                self._split(draft, request)
                return label
        raise AssertionError(request)

    def _complete(self, draft: Draft, index: int, objects: list[requests.Shown]) -> None:
        draft.check(index, True)
        if any(shown.image != index for shown in objects):
            raise ObjdiscoError("An image can only be completed with its own objects.")
        # Another tab may have ruled on some of them since this one showed them.
        guesses = [Detection(shown.kind, 0, shown.box, 0, {"size": [], "counts": ""}) for shown in objects]
        image = self.session.decisions(index).laid_over(self.session.images[index], guesses)
        undecided = {found.box for found in image.detections if found.source == "model"}
        for shown in objects:
            if shown.box in undecided:
                draft.accept(shown, draft.topic(shown.kind))

    def _outline(self, request: requests.Draw) -> tuple[Box, Rle]:
        """The slow part of drawing, which need not hold the session."""
        with self.session.current():
            draft = Draft(self.session)
        shape = draft.shape_of(request.image)
        if request.box is not None:
            box = draft.inside(request.image, request.box)
            window = Window.of(request.image, shape, request.view, box)
            return box, self.outliners.in_box(window, box) or encode_box(box, shape)
        if request.point is None or not (0 <= request.point[0] < shape[1] and 0 <= request.point[1] < shape[0]):
            raise ObjdiscoError("Click inside the image, or drag a box.")
        x, y = request.point
        mask = self.outliners.at_point(Window.of(request.image, shape, request.view, (x, y, x + 1, y + 1)), x, y)
        return draft.inside(request.image, mask_box(mask).tolist()), mask

    def _draw(self, draft: Draft, request: requests.Draw, box: Box, mask: Rle) -> requests.Shown:
        index, old = request.image, request.replaces
        wishes = request.to, old.kind if old else self._kind_at(index, box), request.otherwise
        topic = draft.topic(next((wish for wish in wishes if wish is not None), "object"))
        for mark in self.session.decisions(index).marks:  # the new object overrules its twins
            if mark.verdict != "moved" and _iou(mark.box, box) > _TWIN_IOU:
                draft.remove(index, mark.box)
        if old is not None:
            draft.remove(index, old.box)
            if self.session.guess_at(index, old.box) and _iou(old.box, box) <= SAME_OBJECT_IOU:
                draft.add(index, Mark(old.box, draft.topic(old.kind), "wrong"))  # or that guess would come back
        draft.add_object(index, box, topic, mask, was_at=old.box if old else None)
        return requests.Shown(index, box, topic)

    def _kind_at(self, index: int, box: Box) -> int | None:
        kinds = self.session.corrections.kinds
        guesses = [guess for guess in self.session.guesses_in(index) if kinds[guess.topic].kept]
        near = [
            (overlap * guess.score, guess.topic)
            for guess in guesses
            if (overlap := _iou(guess.box, box)) > _SUGGESTS_KIND_IOU
        ]
        return max(near)[1] if near else None

    def _split(self, draft: Draft, request: requests.Split) -> None:
        census, names = self.session.census, [clean_name(group.name) for group in request.groups]
        if not all(names) or len(set(names)) < 2:
            raise ObjdiscoError("Give every group a name, and at least two of them different names.")
        # The kind itself becomes the first group, unless that would rename objects that the user has accepted.
        if draft.kind(request.kind).name not in names and not len(census.of_pile("accepted", request.kind)):
            draft.change_kind(request.kind, name=names[0])
        topics = [draft.topic(name) for name in names]
        if not self.learner.can_learn:  # then nothing else would make the other guesses follow
            rows = np.concatenate([census.of_pile(pile, request.kind) for pile in ("open", "low")])
            examples = [np.array([(s.image, 0, 0, s.box, GUESS) for s in g.objects], ROW) for g in request.groups]
            likeness = self.learner.likeness_now()
            groups = nearest_group(likeness.vectors(rows), [likeness.vectors(shown) for shown in examples])
            for index, box, group in zip(rows["image"].tolist(), rows["box"].tolist(), groups.tolist(), strict=True):
                if topics[group] != request.kind:
                    draft.add(index, Mark(tuple(box), topics[group], "moved"))
        for group, topic in zip(request.groups, topics, strict=True):
            for shown in group.objects:
                draft.accept(shown, topic)


def _iou(first: Box, second: Box) -> float:
    return float(box_iou(np.array([first]), np.array([second]))[0, 0])


def _counted(objects: list[requests.Shown]) -> str:
    return f"{len(objects):,} object{'' if len(objects) == 1 else 's'}"
