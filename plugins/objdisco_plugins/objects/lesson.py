"""What a collection looks like after the learner has read the user's corrections."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from objdisco import Array, Masks, Rle
from objdisco_plugins.objects.held_out import Accuracy

ROUND_STRIDE = 1_000_000
"""A candidate of the second round is numbered anew each time that round is run, by adding this."""


class Guesses(NamedTuple):
    """A row for each guess, in the order of the images. Boxes are in pixels, and `topic` indexes `Lesson.names`."""

    image: Array
    topic: Array
    score: Array
    box: Array
    candidate: Array
    vector: Array


@dataclass(frozen=True, eq=False)
class Lesson:
    """`doubt` says for each image how much it is worth checking. `accuracy` is None until two images are complete."""

    names: tuple[str, ...]
    guesses: Guesses
    doubt: Array
    accuracy: Accuracy | None
    save: Callable[[Path], None]
    """Makes a run's model folder apply this lesson."""
    _masks: Callable[[int], Masks]

    def masks(self, image: int, candidates: Sequence[int]) -> list[Rle]:
        """The masks of some of one image's candidates."""
        masks = self._masks(image)
        return [masks.rle(candidate % ROUND_STRIDE) for candidate in candidates]
