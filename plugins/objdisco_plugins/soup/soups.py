"""Detectors that segment an image many times over, in the hope that some segments are right."""

import itertools
from abc import ABC
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from objdisco import (
    Detector,
    Figure,
    Fraction,
    ImageContext,
    NonNegativeFloat,
    ObjdiscoError,
    PositiveFloat,
    PositiveInt,
    Result,
    Segments,
)
from objdisco_plugins.numerics.ncut import normalized_cuts
from objdisco_plugins.soup.affinities import CUES, AtomGraph, CueName
from objdisco_plugins.soup.colour import lab_image
from objdisco_plugins.soup.soup_figure import soup_figure
from objdisco_plugins.soup.superpixels import superpixels

_NOT_EMPTY = Meta(min_length=1)
_PAPER_COUNTS = (3, 6, 9, 12, 15, 18, 21, 24, 27, 30, 50)


@dataclass
class SoupDetector(Detector, ABC):
    long_side: PositiveInt = 320

    def figures(self, examples: Sequence[Result]) -> Iterable[Figure]:
        for example in examples[:1]:
            assert isinstance(example.analysis.regions, Segments)
            yield soup_figure(example.analysis.image, example.analysis.regions)


@dataclass
class NormalizedCutSoup(SoupDetector):
    """Normalized cuts into each of `counts` segments, at each of `scales`.

    A scale is the image size, in pixels, at which contours and texture are measured; each has its own cue.
    The graph's nodes are `n_atoms` superpixels.
    """

    name = "ncuts"

    counts: Annotated[tuple[PositiveInt, ...], _NOT_EMPTY] = _PAPER_COUNTS
    scales: Annotated[tuple[PositiveInt, ...], _NOT_EMPTY] = (400, 200, 150)
    cues: Annotated[tuple[CueName, ...], _NOT_EMPTY] = ("chroma", "mixed", "texture")
    n_atoms: Annotated[int, Meta(ge=1, le=5000)] = 300

    def detect(self, image: ImageContext) -> Segments:
        if len(self.cues) > len(self.scales):
            raise ObjdiscoError("detector.cues is longer than detector.scales. Give one cue, or one per scale.")
        lab = lab_image(image, self.long_side)
        atoms = superpixels(lab, self.n_atoms)
        graph = AtomGraph(lab, atoms)
        cuts = [
            normalized_cuts(graph.affinity(CUES[cue], scale), self.counts, graph.masses)
            for cue, scale in zip(itertools.cycle(self.cues), self.scales)
        ]
        return Segments.from_partitions(atoms, np.concatenate(cuts))


@dataclass
class FelzenszwalbSoup(SoupDetector):
    """Felzenszwalb and Huttenlocher's segments for each of `thresholds` at each of `sigmas`.

    Higher thresholds give larger segments. `min_share` is the smallest segment, as a share of the image.
    """

    name = "felzenszwalb"

    thresholds: Annotated[tuple[PositiveFloat, ...], _NOT_EMPTY] = (100, 200, 400, 800)
    sigmas: Annotated[tuple[NonNegativeFloat, ...], _NOT_EMPTY] = (0.5, 1.0, 2.0)
    min_share: Fraction = 0.004

    def detect(self, image: ImageContext) -> Segments:
        from skimage.segmentation import felzenszwalb

        rgb = image.rgb(image.shape_at(self.long_side))
        min_size = round(self.min_share * rgb.shape[0] * rgb.shape[1])
        settings = itertools.product(self.sigmas, self.thresholds)
        return Segments.from_label_images([felzenszwalb(rgb, k, sigma, min_size) for sigma, k in settings])


@dataclass
class GridSoup(SoupDetector):
    """Boxes that ignore the image: grids of `divisions` boxes a side, each at `n_shifts` diagonal offsets."""

    name = "grid_boxes"

    divisions: Annotated[tuple[PositiveInt, ...], _NOT_EMPTY] = (2, 3, 4, 5, 6, 7)
    n_shifts: PositiveInt = 3

    def detect(self, image: ImageContext) -> Segments:
        grids = list(itertools.product(self.divisions, np.arange(self.n_shifts) / self.n_shifts))
        strips, cells = [], []
        for length in image.shape_at(self.long_side):
            centres = (np.arange(length) + 0.5) / length
            boxes = np.array([(centres * count + shift).astype(int) for count, shift in grids])
            distinct, strip = np.unique(boxes, axis=1, return_inverse=True)
            strips.append(strip.ravel())
            cells.append(distinct)
        rows, columns = cells
        atoms = strips[0][:, None] * columns.shape[1] + strips[1]
        labels = rows[:, :, None] * (columns.max() + 1) + columns[:, None, :]
        return Segments.from_partitions(atoms, labels.reshape(len(grids), -1))
