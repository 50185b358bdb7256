"""A whole run's guesses as flat arrays, and the file that keeps those that were last learned from corrections."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from objdisco.base.aliases import Array
from objdisco.base.errors import ObjdiscoError
from objdisco.base.files import whole_file
from objdisco.data.prediction import Detection
from objdisco.storage.prediction_reader import PredictedImage

_COLUMNS = ("image", "topic", "score", "box", "area")


@dataclass(frozen=True, eq=False)
class Guesses:
    """One row an object, ordered by `image`, a position among the run's images, and then best first.

    `box` is (n, 4), and `masks` are run-length counts. `learned_from` is the `Corrections.teaching` that gave them.
    """

    image: Array
    topic: Array
    score: Array
    box: Array
    area: Array
    masks: Sequence[str]
    learned_from: int = 0

    @classmethod
    def of(cls, detections: Iterable[Sequence[Detection]]) -> Guesses:
        """From each image's detections. The user's own objects are no guesses, and are left out."""
        rows, masks = [], []
        for index, found in enumerate(detections):
            for guess in found:
                if guess.source == "model":
                    rows.append((index, guess.topic, guess.score, *guess.box, guess.area))
                    masks.append(guess.rle["counts"])
        table = np.array(rows, np.float64).reshape(-1, 8)
        image, topic, area = table[:, [0, 1, 7]].T.astype(np.int64)
        return cls(image, topic, table[:, 2], table[:, 3:7], area, masks)

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *np.bincount(self.image).cumsum().tolist()]

    def detections(self, index: int, image: PredictedImage) -> list[Detection]:
        """The guesses in the run's image at this position."""
        if index + 1 >= len(self._starts):
            return []
        rows, size = slice(*self._starts[index : index + 2]), [image.height, image.width]
        columns = (column[rows].tolist() for column in (self.topic, self.score, self.box, self.area))
        return [
            Detection(topic, score, tuple(box), area, {"size": size, "counts": mask})
            for topic, score, box, area, mask in zip(*columns, self.masks[rows], strict=True)
        ]

    def save(self, path: Path) -> None:
        masks = np.frombuffer(" ".join(self.masks).encode("ascii"), np.uint8)
        columns = {name: getattr(self, name) for name in _COLUMNS}
        with whole_file(path) as temporary, temporary.open("wb") as file:
            np.savez(file, masks=masks, learned_from=self.learned_from, **columns)
            file.flush()
            os.fsync(file.fileno())

    @classmethod
    def load(cls, path: Path) -> Guesses | None:
        try:
            with path.open("rb") as file, np.load(file) as saved:
                image, topic, score, box, area = (saved[name] for name in _COLUMNS)
                masks = saved["masks"].tobytes().decode("ascii").split()
                return cls(image, topic, score, box, area, masks, int(saved["learned_from"]))
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
            raise ObjdiscoError(
                f"'{path}' is damaged. Delete it, and objdisco review learns its guesses again from your corrections."
            ) from None
