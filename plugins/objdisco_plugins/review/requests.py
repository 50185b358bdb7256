"""What a page can ask for: the bodies of `POST /api/actions`, told apart by their `type`.

An object is named by its image and its box, never by a rank, so a request means the same after learning has gone on.
"""

from typing import Annotated

from msgspec import Meta, Struct

from objdisco import Box, Fraction, NonNegativeInt

Name = Annotated[str, Meta(max_length=200)]
Target = NonNegativeInt | Name
"""A kind's number, or a name, which makes a new kind if none has it."""


class Shown(Struct):
    """An object as the page shows it."""

    image: NonNegativeInt
    box: Box
    kind: NonNegativeInt


class Accept(Struct, tag="accept"):
    """Vouch for objects as they are shown or, with `to`, as objects of another kind."""

    objects: list[Shown]
    to: Target | None = None


class Judge(Struct, tag="judge"):
    """Settle a whole page of crops."""

    accepted: list[Shown]
    rejected: list[Shown]


class Reject(Struct, tag="reject"):
    objects: list[Shown]


class Restore(Struct, tag="restore"):
    """Take back the decisions about these objects."""

    objects: list[Shown]


class Draw(Struct, tag="draw"):
    """Add the object in a `box` or at a `point`, perhaps in place of another.

    Without `to`, it takes the kind of a guess at that place, and failing that the kind `otherwise`.
    `view` is the part of the image that the user has zoomed in on.
    """

    image: NonNegativeInt
    box: Box | None = None
    point: tuple[float, float] | None = None
    replaces: Shown | None = None
    to: Target | None = None
    otherwise: NonNegativeInt | None = None
    view: Box | None = None


class Complete(Struct, tag="complete"):
    """Accept the guesses that are shown, and say that the image holds nothing more."""

    image: NonNegativeInt
    objects: list[Shown] = []


class Empty(Struct, tag="empty"):
    image: NonNegativeInt


class Reopen(Struct, tag="reopen"):
    """Take back that an image is complete or empty. Its objects stay."""

    image: NonNegativeInt


class Rename(Struct, tag="rename"):
    """The name of another kind merges the two."""

    kind: NonNegativeInt
    name: Name


class Discard(Struct, tag="discard"):
    kinds: Annotated[list[NonNegativeInt], Meta(min_length=1)]
    discarded: bool = True


class Group(Struct):
    name: Name
    objects: Annotated[list[Shown], Meta(min_length=1)]


class Split(Struct, tag="split"):
    """Each group's objects are accepted as examples of its name, and the kind's other guesses follow them."""

    kind: NonNegativeInt
    groups: Annotated[list[Group], Meta(min_length=2)]


class Threshold(Struct, tag="threshold"):
    min_score: Fraction


class Undo(Struct, tag="undo"):
    pass


class Redo(Struct, tag="redo"):
    pass


Request = (
    Accept
    | Judge
    | Reject
    | Restore
    | Draw
    | Complete
    | Empty
    | Reopen
    | Rename
    | Discard
    | Split
    | Threshold
    | Undo
    | Redo
)


class Export(Struct):
    """The body of `POST /api/exports`. `version` is that of the preview, so that the export is the one shown."""

    format: str
    polygons: bool = False
    skip_changed: bool = False
    version: str | None = None
