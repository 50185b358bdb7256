"""The detector of `objects`: every mask that may be an object."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

from objdisco import (
    Analysis,
    Array,
    Box,
    Detector,
    FitContext,
    ImageContext,
    ImageStream,
    Masks,
    ObjdiscoError,
    Workload,
    fitted,
)
from objdisco_plugins.objects import scale
from objdisco_plugins.objects.findings import FirstLook, as_candidates, judged
from objdisco_plugins.objects.guide import Votes
from objdisco_plugins.objects.prior import read_prior
from objdisco_plugins.objects.said import Said
from objdisco_plugins.objects.second_look import Moments, fit_second_guide, missed_boxes, moments_of
from objdisco_plugins.objects.soup import Soup
from objdisco_plugins.objects.tiles import WHOLE, finest_tiling, in_image, in_window, is_cut, tile_windows
from objdisco_plugins.objects.view import UsesViews

MAX_TEACHING_IMAGES = 60
_N_PROBED = 8
_BACKBONE_WIDTH = 384
_SECONDS_PER_VIEW = 1.5
_LONG_SECONDS = 20
_SAFE_SIZE = 0.08  # of a tile's side, and less than the tiles' overlap
_DETAILS = ("cues", "prior", "summaries")


@dataclass
class SamSoup(UsesViews, Detector):
    """Masks from SAM 2, prompted where a ViT's features suggest an object.

    A large image is also seen in about `tiles` x `tiles` overlapping tiles; by default the size of the collection's
    objects decides. `prior` names a file to use in place of the shipped weights that judge the masks.
    """

    name = "sam_soup"
    gives: ClassVar[tuple[str, ...]] = ("candidates",)

    tiles: Annotated[int, Meta(ge=1, le=16)] | None = None
    prior: Path | None = None

    prior_: dict[str, Array] = fitted()
    tiles_: int = fitted()
    second_guide_: Array | None = fitted()

    def forecast(self, workload: Workload) -> str | None:
        tiles = self.tiles or getattr(self, "tiles_", 1)
        lines = super().forecast(workload), _duration(workload.n_images, tiles, workload.n_workers)
        return "\n".join(filter(None, lines)) or None

    def fit(self, images: ImageStream, context: FitContext) -> None:
        super().fit(images, context)
        if self.checkpoint("backbone").config().get("hidden_size") != _BACKBONE_WIDTH:
            raise ObjdiscoError(f"The detector '{self.name}' needs DINOv2 small, for which its prior was fitted.")
        self.prior_, self.second_guide_ = read_prior(self.prior), None
        boxed = [
            item for item in _each(images.labelled().sample(MAX_TEACHING_IMAGES)) if item.truth.objects is not None
        ]
        lessons = [
            (item.image, Said.of(item.truth, context.classes, item.image.width, item.image.height)) for item in boxed
        ]
        self.tiles_ = self.tiles or self._tiles_needed(images, [said for _, said in lessons])
        finest = max(finest_tiling(item.image.width, item.image.height) for item in _each(images.sample(100)))
        if self.tiles is None and (tiles := min(self.tiles_, finest)) > 1:
            context.note(
                f"The objects are small, so each image is also seen in about {tiles} x {tiles} tiles. To turn that "
                f"off, add detector.tiles=1. {_duration(len(images), tiles, context.n_threads) or ''}".strip()
            )
        if any(len(said.boxes) for _, said in lessons):
            moments = (
                images.labelled().sample(MAX_TEACHING_IMAGES).map(functools.partial(self._moments, context.classes))
            )
            self.second_guide_ = fit_second_guide(item for item in moments if item is not None)

    def teach(self, lessons: Iterable[tuple[ImageContext, Said]]) -> None:
        """Learn where to look a second time, as a supervised fit does."""
        self.second_guide_ = fit_second_guide(self._moments_of(image, said) for image, said in lessons)

    def detect(self, image: ImageContext) -> Masks:
        windows = self._windows(image)
        rounds = [self._look_twice(image, window) for window in windows]
        # The first round comes first, so that its candidates keep their numbers whatever the user teaches.
        parts = [(view, *found[turn]) for turn in (0, 1) for view, found in enumerate(rounds)]
        parts = [(view, masks, rows[_is_well_seen(masks.boxes[rows], view, windows)]) for view, masks, rows in parts]
        return Masks.from_crops(
            (image.height, image.width),
            np.vstack([in_image(masks.boxes[rows], windows[view]) for view, masks, rows in parts]),
            np.vstack([in_image(masks.windows[rows], windows[view]) for view, masks, rows in parts]),
            [masks.crop(row) for _, masks, rows in parts for row in rows],
            views=np.array(windows),
            view=np.concatenate([np.full(len(rows), view) for view, _, rows in parts]),
            n_first=np.array([sum(len(rows) for *_, rows in parts[: len(windows)])]),
            **{name: np.concatenate([masks.details[name][rows] for _, masks, rows in parts]) for name in _DETAILS},
        )

    def _windows(self, image: ImageContext) -> list[Box]:
        return [WHOLE, *tile_windows(image.width, image.height, self.tiles_)]

    def _look(self, image: ImageContext, window: Box) -> tuple[Masks, Votes]:
        names = {parameter: self.checked_name(parameter) for parameter in self.networks}
        extractor = self.network_pass(FirstLook, **names, window=window)
        extractor.weights = self.prior_
        found = image.feature(extractor)
        return found["masks"], Votes(*found["votes"])

    def _look_twice(self, image: ImageContext, window: Box) -> list[tuple[Masks, Array]]:
        """For each round, masks and the rows of those that it found."""
        first, votes = self._look(image, window)
        second = first
        if self.second_guide_ is not None:
            view = self.view(image, window)
            if len(boxes := missed_boxes(self.second_guide_, view, votes, first.boxes)):
                soup = Soup(self.sam(), view.embedding, as_candidates(first))
                soup.prompt_boxes(boxes)
                second = judged(soup, view, votes, self.prior_)
        return [(first, np.arange(len(first))), (second, np.arange(len(first), len(second)))]

    def _tiles_needed(self, images: ImageStream, said: list[Said]) -> int:
        if len(sizes := scale.sizes_of(np.vstack([np.zeros((0, 4)), *(item.boxes for item in said)]))):
            return scale.tiles_for(sizes)
        return scale.tiles_from_probes(list(images.sample(_N_PROBED).map(self._probe)))

    def _probe(self, analysis: Analysis) -> scale.Probe:
        return scale.probe(lambda window: self._look(analysis.image, window)[0], analysis.image)

    def _moments(self, classes: tuple[str, ...], analysis: Analysis) -> Moments | None:
        truth, image = analysis.truth, analysis.image
        return (
            None
            if truth.objects is None
            else self._moments_of(image, Said.of(truth, classes, image.width, image.height))
        )

    def _moments_of(self, image: ImageContext, said: Said) -> Moments:
        windows, parts = self._windows(image), []
        for window in windows[1:] or windows:  # where there are tiles, the objects are too small for the whole view
            boxes, votes = in_window(said.boxes, window), self._look(image, window)[1]
            parts.append(moments_of(self.view(image, window), votes, boxes, said.complete))
        return Moments(*(np.sum(sums, axis=0) for sums in zip(*parts, strict=True)))


def _is_well_seen(boxes: Array, view: int, windows: list[Box]) -> Array:
    """A tile gives what it holds whole. The whole view leaves to the tiles what is too small for any seam to cut."""
    if view or len(windows) == 1:
        return ~is_cut(boxes, windows[view])
    overlap = np.array(windows[1][2:]) * _SAFE_SIZE
    return np.asarray((boxes[:, 2:] - boxes[:, :2] > overlap).any(axis=1))


def _each(images: ImageStream) -> Iterator[Analysis]:
    return (images[index] for index in range(len(images)))


def _duration(n_images: int, tiles: int, n_workers: int) -> str | None:
    seconds = n_images * (tiles**2 + (tiles > 1)) * _SECONDS_PER_VIEW / n_workers
    if seconds < _LONG_SECONDS:
        return None
    if seconds > 7200:
        amount, unit = seconds / 3600, "hours"
    elif seconds > 90:
        amount, unit = seconds / 60, "minutes"
    else:
        amount, unit = round(seconds, -1), "seconds"
    return f"Looking at {n_images} images takes about {amount:.0f} {unit}, unless they are in the cache."
