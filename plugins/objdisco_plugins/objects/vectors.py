"""The layout of a candidate's vector, and the table of candidates from which kinds and scores are computed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from objdisco import Analysis, Array, ImageContext, Masks

WIDTHS = {
    "meaning": 96,
    "look": 96,
    "top": 24,
    "summary": 32,
    "cues": 24,
    "outline": 12,
    "colour": 3,
    "size": 2,
    "belief": 1,
}
"""`meaning` keeps the cosines of the ViT's mean tokens. `belief` is the log odds of being an object, before any label.
`size` has the logarithms of the box's sides. The others are centred, and have a mean squared length of 1.
"""
_STARTS = dict(zip(WIDTHS, np.cumsum([0, *WIDTHS.values()]).tolist(), strict=False))


def block(vectors: Array, name: str) -> Array:
    return vectors[:, _STARTS[name] : _STARTS[name] + WIDTHS[name]]


def mixed(vectors: Array, recipe: Mapping[str, float]) -> Array:
    """float32: the blocks that the recipe names, each times its weight."""
    return np.hstack([block(vectors, name).astype(np.float32) * np.float32(weight) for name, weight in recipe.items()])


def gaussian_kernel(points: Array, landmarks: Array, sharpness: float) -> Array:
    """(n, m) float32."""
    exponents = points @ (2 * sharpness * landmarks.T)
    exponents -= sharpness * np.einsum("ij,ij->i", points, points)[:, None]
    exponents -= sharpness * np.einsum("ij,ij->i", landmarks, landmarks)
    return np.asarray(np.exp(exponents.clip(-30, 0, out=exponents), out=exponents))


def owner_of(image: ImageContext) -> int:
    """A number that stands for the image's pixels."""
    return int(image.ref.digest[:15], 16)


@dataclass(frozen=True, eq=False)
class Candidates:
    """`vectors` (n, d) float16, `boxes` (n, 4) in shares of the image, and for each its image's `owner_of`."""

    vectors: Array
    boxes: Array
    owners: Array

    @classmethod
    def joined(cls, parts: Iterable["Candidates"]) -> "Candidates":
        return cls(*map(np.concatenate, zip(*((part.vectors, part.boxes, part.owners) for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: Array | slice) -> "Candidates":
        return Candidates(self.vectors[rows], self.boxes[rows], self.owners[rows])

    @property
    def belief(self) -> Array:
        return block(self.vectors, "belief")[:, 0].astype(np.float32)


def masks_of(analysis: Analysis) -> Masks:
    assert isinstance(analysis.regions, Masks)  # the stages that call this need "candidates"
    return analysis.regions


def candidates_of(analysis: Analysis) -> Candidates:
    boxes = masks_of(analysis).boxes
    return Candidates(analysis.descriptors.astype(np.float16), boxes, np.full(len(boxes), owner_of(analysis.image)))
