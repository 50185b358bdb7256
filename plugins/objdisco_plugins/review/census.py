"""The kinds as the user sees them, and the objects in each, at one moment."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from objdisco import Array, corrections_format
from objdisco_plugins.review.table import ACCEPTED, GUESS, REJECTED, repeats

PILES = ("open", "low", "accepted", "rejected")
"""Guesses at the threshold or above are `open`, and those below it `low`. An export holds `open` and `accepted`."""


def is_named(kind: corrections_format.Kind) -> bool:
    """False for the names that a run gives by itself."""
    return not re.fullmatch(r"topic_\d+|other", kind.name)


class Census:
    """Topics of one name are one kind, which has the number of the first.

    `rows` is the table with each topic replaced by its kind, and `pile` says where each row lies.
    """

    def __init__(self, table: Array, topics: Sequence[corrections_format.Kind], min_score: float) -> None:
        self.topics, self.min_score = topics, min_score
        first: dict[corrections_format.Kind, int] = {}
        self.kind_of = np.array([first.setdefault(topic, index) for index, topic in enumerate(topics)], np.int64)
        self.kinds = [kind for topic, kind in first.items() if topic.is_thing]

        kinds = self.kind_of[table["topic"]]
        shown = np.array([topic.is_thing for topic in topics])[kinds]
        if len(self.kinds) < sum(topic.is_thing for topic in topics):
            shown &= ~repeats(table, kinds)
        self.rows = table.compress(shown)
        self.rows["topic"] = kinds[shown]
        state = self.rows["state"]
        self.pile = np.select([state == ACCEPTED, state == REJECTED, self.rows["score"] < min_score], [2, 3, 1], 0)
        self.kept = np.array([topic.kept for topic in topics])[self.rows["topic"]]

    @cached_property
    def counts(self) -> Array:
        """(topics, piles): how many rows each kind has in each pile."""
        cells = self.rows["topic"] * len(PILES) + self.pile
        return np.bincount(cells, minlength=len(self.topics) * len(PILES)).reshape(-1, len(PILES))

    @cached_property
    def counted(self) -> Array:
        """(n,) bool: the rows that an export holds, if their kind is kept."""
        return np.asarray((self.pile == PILES.index("open")) | (self.pile == PILES.index("accepted")))

    @cached_property
    def open_scores(self) -> Array:
        return np.asarray(self.rows["score"][self.kept & (self.pile == PILES.index("open"))])

    @property
    def guesses(self) -> Array:
        """The rows that are guesses of a kept kind, at any score."""
        return self.rows.compress(self.kept & (self.rows["state"] == GUESS))

    def of_pile(self, pile: str, kind: int | None) -> Array:
        """The rows of one kind or, with None, of all that are kept."""
        of_kind = self.kept if kind is None else self.rows["topic"] == self.kind_of[kind]
        return self.rows.compress(of_kind & (self.pile == PILES.index(pile)))
