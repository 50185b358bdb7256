"""A bounded sample of a collection's regions: each image's main object, and some of the rest."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from objdisco import Analysis, Array, ImageStream, Regions, Segments
from objdisco_plugins.deep.bursts import distinct_frames
from objdisco_plugins.deep.classifier import Examples
from objdisco_plugins.deep.features import unit_rows

_PER_IMAGE = 8
_MAX_LABELLED = 30_000
_LONGEST_BURST = 6  # sixty catalogue photos of one product are a kind, not a burst
_MIN_MAIN_SALIENCY = 0.3


@dataclass(frozen=True, eq=False)
class RegionSample:
    """(n, d) unit `points`, and for each its image's number, its saliency, and whether it is the main object."""

    points: Array
    owners: Array
    saliency: Array
    is_main: Array

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Array) -> "RegionSample":
        return RegionSample(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence["RegionSample"]) -> "RegionSample":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @property
    def ranks(self) -> Array:
        """(n,) each point's place among those of its image. The points must be in the order of their images."""
        return np.asarray(np.arange(len(self)) - np.searchsorted(self.owners, self.owners))

    def thinned(self, limit: int, rng: np.random.Generator) -> "RegionSample":
        """At most `limit` points, spread evenly over all the images."""
        shuffled = np.lexsort((rng.random(len(self)), self.owners))
        return self[np.sort(shuffled[np.argsort(self.ranks, kind="stable")[:limit]])]


def region_saliency(regions: Regions) -> Array | None:
    """(n,) the mean saliency of each region, if the detector gives one."""
    if not isinstance(regions, Segments) or regions.saliency is None:
        return None
    areas = regions.atom_areas
    return np.asarray(regions.membership @ (regions.saliency * areas) / np.maximum(regions.membership @ areas, 1))


def sample_regions(images: ImageStream) -> RegionSample:
    """Large regions are likelier to be drawn. A burst of near-duplicate images counts once."""
    drawn = [found for found in images.map(_draw) if found is not None]
    signatures = np.array([signature for signature, _ in drawn])
    parts = [drawn[index][1] for index in distinct_frames(signatures[:, 0], signatures[:, 1], _LONGEST_BURST)]
    return RegionSample.joined([replace(part, owners=part.owners + number) for number, part in enumerate(parts)])


def _draw(analysis: Analysis) -> tuple[Array, RegionSample] | None:
    """The image's signature (2, d), of the whole scene and of its main region, and its sample."""
    if not len(regions := analysis.regions):
        return None
    points, areas = unit_rows(analysis.descriptors), regions.sizes**2 + 1e-9
    rows = np.argsort(analysis.image.rng("regions").exponential(size=len(areas)) / areas**0.5)[:_PER_IMAGE]
    is_main = np.zeros(len(rows) + 1, bool)
    if (saliency := region_saliency(regions)) is None:
        saliency, main = np.zeros(len(areas)), areas.argmax()
    else:
        main = (areas * saliency**3).argmax()
        is_main[0] = saliency[main] >= _MIN_MAIN_SALIENCY
    rows = np.append(main, rows[rows != main])
    signature = np.stack([unit_rows(areas @ points), points[main]])
    return signature, RegionSample(points[rows], np.zeros(len(rows), np.intp), saliency[rows], is_main[: len(rows)])


def sample_labelled(images: ImageStream) -> Examples:
    """A bounded number of regions with their true topics. Each image's topics get equal shares of its quota."""
    if not len(images):
        return Examples(np.zeros((0, 0), np.float32), *np.zeros((2, 0), np.intp))
    drawn = images.map(functools.partial(_draw_labelled, max(1, _MAX_LABELLED // len(images))))
    points, labels = zip(*drawn, strict=True)
    owners = np.repeat(np.arange(len(images)), [len(own) for own in labels])
    return Examples(np.concatenate(points), np.concatenate(labels), owners)


def _draw_labelled(limit: int, analysis: Analysis) -> tuple[Array, Array]:
    rows = np.flatnonzero(analysis.labels >= 0)
    groups = analysis.labels[rows].clip(max=len(analysis.topic_set.names))
    priority = analysis.image.rng("regions").exponential(size=len(rows)) * np.bincount(groups)[groups]
    rows = rows[np.argsort(priority / (analysis.regions.sizes[rows] + 1e-6))[:limit]]
    return unit_rows(analysis.descriptors[rows]), analysis.labels[rows]
