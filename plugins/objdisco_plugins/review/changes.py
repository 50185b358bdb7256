"""What a lesson changed."""

from dataclasses import dataclass

import numpy as np

from objdisco import Array
from objdisco_plugins.review.census import Census
from objdisco_plugins.review.table import SAME_OBJECT_IOU, best_matches

CHANGE_NAMES = ("found", "moved", "dropped")


@dataclass(frozen=True, eq=False)
class Changes:
    """The guesses that an export gains, holds under another kind, or loses. `what` indexes `CHANGE_NAMES`."""

    rows: Array
    what: Array

    @classmethod
    def between(cls, before: Census, after: Census) -> "Changes":
        old, new = before.of_pile("open", None), after.of_pile("open", None)
        best, overlaps = best_matches(new, old)
        known = overlaps > SAME_OBJECT_IOU
        moved = new[known][new["topic"][known] != old["topic"][best[known]]]
        parts = new[~known], moved, old[best_matches(old, new)[1] <= SAME_OBJECT_IOU]
        return cls(np.concatenate(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts]))

    def counts(self) -> dict[str, int]:
        return dict(zip(CHANGE_NAMES, np.bincount(self.what, minlength=len(CHANGE_NAMES)).tolist(), strict=True))
