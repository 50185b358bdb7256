"""An action while it is put together."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from objdisco import Box, ObjdiscoError, Rle, corrections_format, encode_box, mask_area
from objdisco_plugins.review.requests import Shown, Target
from objdisco_plugins.review.session import Session

Kind = corrections_format.Kind
Mark = corrections_format.Mark


class Draft:
    """Collects changes to images and kinds, and checks each against the session. `action` gives the result."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.kinds = list(session.corrections.kinds)
        self._added: dict[int, list[Mark]] = defaultdict(list)
        self._removed: dict[int, list[Box]] = defaultdict(list)
        self._checked: dict[int, bool] = {}

    def shape_of(self, index: int) -> tuple[int, int]:
        if index >= len(self._session.images):
            raise ObjdiscoError(f"This run has no image number {index}.")
        return self._session.images[index].height, self._session.images[index].width

    def inside(self, index: int, box: Sequence[float]) -> Box:
        """The part of the box that lies in the image."""
        height, width = self.shape_of(index)
        limits = (width, height) * 2
        x0, y0, x1, y1 = (round(min(max(float(at), 0.0), limit), 2) for at, limit in zip(box, limits, strict=True))
        if x1 <= x0 or y1 <= y0:
            raise ObjdiscoError("That box covers no part of the image.")
        return x0, y0, float(x1), float(y1)

    def kind(self, number: int) -> Kind:
        if number >= len(self.kinds) or not self.kinds[number].is_thing:
            raise ObjdiscoError("That kind no longer exists.")
        return self.kinds[number]

    def topic(self, target: Target) -> int:
        """The number of the kind that is meant. A new name adds a kind."""
        if isinstance(target, int):
            self.kind(target)
            return target
        if not (name := clean_name(target)):
            raise ObjdiscoError("A kind needs a name.")
        if Kind(name) not in self.kinds:
            self.kinds.append(Kind(name))
        return self.kinds.index(Kind(name))

    def change_kind(self, number: int, name: str | None = None, discarded: bool | None = None) -> None:
        """Change all the topics that are merged in this kind. An empty name gives each its number back."""
        old = self.kind(number)
        for topic, kind in enumerate(self.kinds):
            if kind == old:
                new_name = old.name if name is None else clean_name(name) or f"topic_{topic + 1}"
                self.kinds[topic] = replace(
                    old, name=new_name, discarded=old.discarded if discarded is None else discarded
                )

    def accept(self, shown: Shown, topic: int) -> None:
        box = self.inside(shown.image, shown.box)
        marks = self._session.decisions(shown.image).marks
        if own := next((mark for mark in marks if mark.box == shown.box and mark.mask), None):
            self.add(shown.image, replace(own, topic=topic, verdict="object"))
        elif guess := self._session.guess_at(shown.image, shown.box):
            self.add_object(shown.image, guess.box, topic, guess.rle)
        else:
            self.add_object(shown.image, box, topic, encode_box(box, self.shape_of(shown.image)))

    def reject(self, shown: Shown) -> None:
        """A rejected object keeps its mask, in case it is accepted after all."""
        self.kind(shown.kind)
        self.accept(shown, shown.kind)
        self._added[shown.image][-1] = replace(self._added[shown.image][-1], verdict="wrong")

    def add_object(self, index: int, box: Box, topic: int, mask: Rle, was_at: Box | None = None) -> None:
        """An adjusted object, which `was_at` another box, keeps what else is known about it."""
        old = next((mark for mark in self._session.decisions(index).marks if mark.box == was_at), Mark(box, topic))
        self.add(index, replace(old, box=box, topic=topic, verdict="object", mask=mask["counts"], area=mask_area(mask)))

    def add(self, index: int, mark: Mark) -> None:
        self._added[index].append(mark)

    def remove(self, index: int, box: Box) -> None:
        self.shape_of(index)
        self._removed[index].append(box)

    def check(self, index: int, checked: bool) -> None:
        self.shape_of(index)
        self._checked[index] = checked

    def action(self, label: str) -> corrections_format.Action | None:
        """None if it would change nothing."""
        session, images = self._session, {}
        for index in sorted({*self._added, *self._removed, *self._checked}):
            name, before = session.images[index].file_name, session.decisions(index)
            checked = self._checked.get(index, before.checked)
            added = tuple({mark.box: mark for mark in self._added[index]}.values())
            change = corrections_format.ImageChange(added, tuple(self._removed[index]), checked)
            after = before.changed(change)
            if (set(after.marks), after.checked) != (set(before.marks), before.checked):
                # An image's first change also takes over any labels that the run was given for it.
                first = name not in session.corrections.images
                images[name] = corrections_format.ImageChange(after.marks, (), checked) if first else change
        known = dict(enumerate(session.corrections.kinds))
        kinds = {topic: kind for topic, kind in enumerate(self.kinds) if kind != known.get(topic)}
        return corrections_format.Action(label, images, kinds) if images or kinds else None


def clean_name(name: str) -> str:
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise ObjdiscoError(f"The name {name!r} holds a character that cannot be printed.")
    return name.strip()
