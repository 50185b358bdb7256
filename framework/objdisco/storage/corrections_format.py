"""The records of `review/corrections.jsonl`, one to a line. Every release must read what an earlier one wrote."""

from typing import Literal

from msgspec import Struct

from objdisco.data.dataset import Box

FORMAT_VERSION = 1

Verdict = Literal["object", "wrong", "moved"]
"""The user vouches for an `object`, and rejects a `wrong` box. A `moved` guess is still a guess, of another topic."""


class Kind(Struct, frozen=True, omit_defaults=True):
    """A topic of the run, or one that the user added. Kinds of one name are merged."""

    name: str
    is_thing: bool = True
    discarded: bool = False

    @property
    def kept(self) -> bool:
        return self.is_thing and not self.discarded


class Mark(Struct, frozen=True, omit_defaults=True, gc=False):
    """A decision about a box. An object has a `mask`: the counts of COCO's run-length encoding at the image's size.

    `crowd` and `difficult` come only from the labels that a run was given.
    """

    box: Box
    topic: int
    verdict: Verdict = "object"
    mask: str = ""
    area: int = 0
    crowd: bool = False
    difficult: bool = False


class ImageChange(Struct, frozen=True, omit_defaults=True):
    """`removed` are the boxes of earlier marks. `checked` says whether the image now holds all of its objects."""

    added: tuple[Mark, ...] = ()
    removed: tuple[Box, ...] = ()
    checked: bool = False


class Header(Struct, frozen=True, tag="header"):
    """The first line: the run's model and topics as they were before any correction."""

    format_version: int
    model_id: str
    kinds: tuple[Kind, ...]


class Action(Struct, frozen=True, omit_defaults=True, tag="action"):
    """One step that can be undone. `images` are keyed by file name, and `kinds` by topic index."""

    label: str
    images: dict[str, ImageChange] = {}
    kinds: dict[int, Kind] = {}
    min_score: float | None = None


class Undo(Struct, frozen=True, tag="undo"):
    """Takes back the last action that stands."""


class Redo(Struct, frozen=True, tag="redo"):
    """Restores the action that was taken back last."""


class Contents(Struct, frozen=True, tag="contents"):
    """Digests of corrected images' pixels, by file name. They find the same pictures in another run."""

    digests: dict[str, str]


Record = Action | Undo | Redo | Contents
