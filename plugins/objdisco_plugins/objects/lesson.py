"""What a collection looks like after the learner has read the user's corrections."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from objdisco import Array, Detection, Masks, mask_area
from objdisco_plugins.objects.scorer import Accuracy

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
    _file_names: Sequence[str]
    _masks: Callable[[int], Masks]

    def detections(self, file_name: str) -> tuple[Detection, ...]:
        """One image's guesses with their masks, best first."""
        image, guesses = self._file_names.index(file_name), self.guesses
        masks, found = self._masks(image), []
        for row in range(*np.searchsorted(guesses.image, [image, image + 1])):
            candidate = int(guesses.candidate[row])
            rle, (x0, y0, x1, y1) = masks.rle(candidate % ROUND_STRIDE), guesses.box[row].round(2).tolist()
            topic, score = int(guesses.topic[row]), float(guesses.score[row])
            found.append(Detection(topic, score, (x0, y0, x1, y1), mask_area(rle), rle, region=candidate))
        return tuple(sorted(found, key=lambda item: -item.score))
