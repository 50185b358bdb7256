"""How alike two objects look. It sorts crops, and proposes how to split a kind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from objdisco import Array, ObjdiscoError, load_image
from objdisco_plugins.review.session import Session
from objdisco_plugins.review.table import best_matches, rows_of_guesses

_CROP_SIDE, _COLOUR_BINS, _LAYOUT_SIDE = 24, 4, 4
_LOOK_LENGTH = _COLOUR_BINS**3 + _LAYOUT_SIDE**2 + 2
_SPLIT_SAMPLE = 2000


@dataclass(frozen=True, eq=False)
class Likeness:
    """A unit vector for each row of a table. Any other box takes the vector of the row that overlaps it most.

    `earlier` knows the boxes that are no longer guesses, because the user has ruled on them.
    """

    table: Array
    table_vectors: Array
    earlier: "Likeness | None" = None

    def vectors(self, rows: Array) -> Array:
        """(n, d) float32, with zeros for a box that touches no known one."""
        best, overlaps = best_matches(rows, self.table)
        vectors = self._at(best)
        if self.earlier is not None:
            unsure = np.flatnonzero(overlaps < 0.99)
            other, other_overlaps = best_matches(rows[unsure], self.earlier.table)
            better = other_overlaps > overlaps[unsure]
            vectors[unsure[better]] = self.earlier._at(other[better])
        return vectors

    def _at(self, positions: Array) -> Array:
        vectors = np.zeros((len(positions), self.table_vectors.shape[1]), np.float32)
        vectors[positions >= 0] = self.table_vectors[positions[positions >= 0]]
        return vectors


def by_appearance(session: Session, progress: Callable[[float], None]) -> Likeness:
    """Likeness in colour, shading and shape, for a run whose pipeline has no vector for each object."""
    table = rows_of_guesses(session.own_guesses)
    looks = np.zeros((len(table), _LOOK_LENGTH), np.float32)
    indices, starts, counts = np.unique(table["image"], return_index=True, return_counts=True)
    for index, start, count in zip(indices, starts, counts, strict=True):
        image = session.images[index]
        try:
            pixels = load_image(session.run.source(image.file_name), 512).pixels
        except ObjdiscoError:
            continue  # the image's own page says why
        for row, guess in enumerate(session.own_guesses.detections(index, image), start):
            if (crop := image.crop(pixels, guess)).size:
                looks[row] = _look(crop)
        progress((start + count) / len(table))
    return Likeness(table, _unit(looks - looks.mean(axis=0)) if len(looks) else looks)


def proposed_groups(vectors: Array, n_groups: int) -> list[Array]:
    """The positions of each group's vectors, most typical first, and the largest group first. None is empty."""
    sample = np.ascontiguousarray(vectors[:: -(-len(vectors) // _SPLIT_SAMPLE)])
    cv2.setRNGSeed(0)
    criteria = cv2.TERM_CRITERIA_MAX_ITER + cv2.TERM_CRITERIA_EPS, 20, 1e-3
    no_labels = np.empty((len(sample), 1), np.int32)
    _, _, centres = cv2.kmeans(sample, min(n_groups, len(sample)), no_labels, criteria, 3, cv2.KMEANS_PP_CENTERS)
    closeness = vectors @ _unit(centres).T
    members = (np.flatnonzero(closeness.argmax(axis=1) == group) for group in range(len(centres)))
    groups = [rows[np.argsort(-closeness[rows, group])] for group, rows in enumerate(members) if len(rows)]
    return sorted(groups, key=len, reverse=True)


def nearest_group(vectors: Array, examples: Sequence[Array]) -> Array:
    """(n,) for each vector, the group whose examples it is most like."""
    return np.asarray((vectors @ _unit(np.array([group.mean(axis=0) for group in examples])).T).argmax(axis=1))


def _look(crop: Array) -> Array:
    small = cv2.resize(crop, (_CROP_SIDE, _CROP_SIDE), interpolation=cv2.INTER_AREA)
    colours = cv2.calcHist([small], [0, 1, 2], None, [_COLOUR_BINS] * 3, [0, 256] * 3).ravel() / _CROP_SIDE**2
    layout = cv2.resize(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), (_LAYOUT_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    shape = np.log(crop.shape[0] / crop.shape[1]), np.log(crop.shape[0] * crop.shape[1]) / 4
    return np.concatenate([np.sqrt(colours), layout.ravel() / 512, np.multiply(shape, 0.3)])


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9))
