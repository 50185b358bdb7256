"""How strongly each pair of an image's atoms belongs together."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from objdisco import Array
from objdisco_plugins.soup.superpixels import pixel_pairs

CueName = Literal["chroma", "mixed", "texture", "brightness"]


@dataclass(frozen=True)
class Cue:
    """The weights of each kind of difference between two atoms, and of links between distant atoms.

    `reach` is in image sides. Distant links have `distant_weight`, and ask for `strictness` times the likeness.
    """

    lightness: float
    chroma: float
    texture: float
    contour: float
    reach: float
    distant_weight: float
    strictness: float


# Chosen on MSRC's training and validation images, for the best overlap of the first three together.
CUES: dict[CueName, Cue] = {
    "chroma": Cue(0.013, 3.0, 0.6, 0.3, reach=0.04, distant_weight=0.01, strictness=1.5),
    "mixed": Cue(0.07, 0.17, 6.0, 1.7, reach=0.4, distant_weight=0.01, strictness=3.0),
    "texture": Cue(0.002, 0.06, 6.0, 1.7, reach=0.3, distant_weight=0.002, strictness=4.0),
    "brightness": Cue(0.1, 0.0, 0.0, 1.7, reach=0.05, distant_weight=0.01, strictness=2.0),
}


class AtomGraph:
    """The atoms (h, w) of a Lab image (h, w, 3), with what all scales share."""

    def __init__(self, lab: Array, atoms: Array) -> None:
        self._lab = lab
        self._atoms = atoms.ravel()
        self._areas = np.bincount(self._atoms)
        self._side = float(np.sqrt(atoms.size))
        self.masses = (self._areas / self._areas.mean()).astype(np.float32)

        first, second = pixel_pairs(atoms.shape)
        crossing = np.flatnonzero(self._atoms[first] != self._atoms[second])
        self._border = first[crossing], second[crossing]
        self._lengths = self._sum_along_borders(np.ones(atoms.size, np.float32))

        colour = self._means(*lab.transpose(2, 0, 1))
        self._lightness = _distances(colour[:, :1])
        self._chroma = _distances(70 * colour[:, 1:] / (colour[:, :1] + 20))  # shade changes it little
        self._spacing = _distances(self._means(*np.indices(atoms.shape)) / self._side)

    def affinity(self, cue: Cue, scale: int) -> Array:
        """(n, n) float32. Contours and texture are as fine as in an image about `scale` pixels across."""
        contours, texture = self._gradients(0.75 * self._side / scale)
        unlike = cue.lightness * self._lightness + cue.chroma * self._chroma + cue.texture * texture
        total_length = max(float(self._lengths.sum()), 1.0)
        unlike /= 1 + 0.1 * float(np.vdot(unlike, self._lengths)) / total_length  # tames high contrast
        touching = _decay(unlike + cue.contour * contours) + 1e-4
        touching *= self._lengths * (len(unlike) / total_length)
        distant = _decay(cue.strictness * unlike + self._spacing / cue.reach)
        distant *= np.outer(cue.distant_weight * self.masses, self.masses)
        np.fill_diagonal(distant, 0)
        return np.asarray(touching + distant)

    def _gradients(self, sigma: float) -> tuple[Array, Array]:
        """(n, n) each: the strength of the contour between atoms, and their difference in texture."""
        blurred = cv2.GaussianBlur(self._lab, (0, 0), sigma)
        dx, dy = (cv2.Sobel(blurred, -1, *order, scale=sigma / 8) for order in ((1, 0), (0, 1)))
        strength = np.sqrt(cv2.transform(dx * dx + dy * dy, np.array([[1.0, 4.0, 4.0]])))
        strength /= cv2.blur(strength, (21, 21)) + 1  # an edge among many others is only texture
        contours = self._sum_along_borders(strength.ravel()) / np.maximum(self._lengths, 1)
        return contours, _distances(np.log(self._means(np.abs(dx[..., 0]), np.abs(dy[..., 0])) + 0.3))

    def _means(self, *planes: Array) -> Array:
        return np.stack([np.bincount(self._atoms, plane.ravel()) / self._areas for plane in planes], axis=1)

    def _sum_along_borders(self, values: Array) -> Array:
        n_atoms, (first, second) = len(self._areas), self._border
        pairs = self._atoms[first] * n_atoms + self._atoms[second]
        sums = np.bincount(pairs, (values[first] + values[second]) / 2, n_atoms**2).astype(np.float32)
        return sums.reshape(n_atoms, n_atoms) + sums.reshape(n_atoms, n_atoms).T


def _distances(points: Array) -> Array:
    return np.asarray(np.sqrt(sum((axis[:, None] - axis) ** 2 for axis in points.T.astype(np.float32))))


def _decay(values: Array) -> Array:
    # The cap keeps out subnormal numbers, which slow the eigensolver.
    return np.asarray(np.exp(-np.minimum(values, 30)))
