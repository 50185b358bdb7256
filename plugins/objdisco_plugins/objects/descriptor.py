"""The descriptor of `objects`: a short vector for each candidate, on axes that suit the collection."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from objdisco import Analysis, Array, Descriptor, FitContext, ImageContext, ImageStream, Masks, Regions, fitted
from objdisco_plugins.deep.features import unit_rows
from objdisco_plugins.objects.consensus import MIN_PRIOR, consensus, likeness_points
from objdisco_plugins.objects.guide import sigmoid
from objdisco_plugins.objects.tiles import in_window
from objdisco_plugins.objects.vectors import WIDTHS, masks_of, owner_of
from objdisco_plugins.objects.view import UsesViews

_MAX_IMAGES, _MAX_ROWS = 100, 8000
_OUTLINE_SIDE, _COLOUR_SIDE = 6, 64
_WHITENING = 0.25  # halfway: the weak axes, which hold the details, count for more but not as much as the strong ones


@dataclass
class Appearance(UsesViews, Descriptor):
    """What a candidate shows, its outline, colour and size, and the collection's belief that it is an object."""

    name = "appearance"
    uses_labels: ClassVar[bool] = False
    gives: ClassVar[tuple[str, ...]] = ("appearance",)

    axes_: dict[str, tuple[Array, Array]] = fitted()
    """For each block of the vector, its centre and its axes."""
    voters_: dict[str, Array] = fitted()

    def needs(self) -> Collection[str]:
        return ("candidates",)

    def fit(self, images: ImageStream, context: FitContext) -> None:
        super().fit(images, context)
        images = images.sample(_MAX_IMAGES)
        quota = _MAX_ROWS // len(images)
        drawn = list(images.map(lambda analysis: self._draw(analysis, quota)))
        sample = {name: np.concatenate([item[name] for item in drawn]) for name in drawn[0]}
        weights = sigmoid(sample["prior"]) + 0.03
        self.axes_ = {
            name: _axes(name, sample[name].astype(np.float32), weights) for name in WIDTHS.keys() & sample.keys()
        }
        self.axes_ = dict(sorted(self.axes_.items()))
        voters = {name: values[sample["prior"] > MIN_PRIOR] for name, values in sample.items()}
        self.voters_ = {name: voters[name] for name in ("boxes", "prior", "owners")}
        self.voters_["points"] = self._points(voters).astype(np.float16)

    def describe(self, image: ImageContext, regions: Regions) -> Array:
        if not len(regions):
            return np.zeros((0, sum(WIDTHS.values())), np.float16)
        assert isinstance(regions, Masks)
        raw = self._measure(image, regions)
        blocks = {name: (raw[name] - centre) @ axes for name, (centre, axes) in self.axes_.items()}
        sides = (regions.boxes[:, 2:] - regions.boxes[:, :2]) * (image.width, image.height)
        blocks["size"] = np.log(sides / np.sqrt(image.width * image.height) + 1e-4) + 2
        blocks["belief"] = consensus(
            self._points(raw), regions.boxes, regions.details["prior"], owner_of(image), self.voters_
        )
        return np.column_stack([blocks[name] for name in WIDTHS]).astype(np.float16)

    def _points(self, raw: dict[str, Array]) -> Array:
        centre, axes = self.axes_["summary"]
        return likeness_points(raw["meaning"] @ self.axes_["meaning"][1], (raw["summary"] - centre) @ axes)

    def _draw(self, analysis: Analysis, quota: int) -> dict[str, Array]:
        """The likeliest of the first round's candidates, which are the same whatever the labels."""
        masks = masks_of(analysis)
        prior = masks.details["prior"][: masks.details["n_first"][0]]
        rows = np.argsort(-prior, kind="stable")[:quota]
        raw = self._measure(analysis.image, masks) | {"boxes": masks.boxes, "prior": prior}
        return {name: values[rows] for name, values in raw.items()} | {
            "owners": np.full(len(rows), owner_of(analysis.image))
        }

    def _measure(self, image: ImageContext, masks: Masks) -> dict[str, Array]:
        """Each block before it is projected."""
        raw: dict[str, Array] = {}
        for number, window in enumerate(map(tuple, masks.details["views"].tolist())):
            view, rows = self.view(image, window), np.flatnonzero(masks.details["view"] == number)
            own = masks.subset(rows)
            weights = own.coverage(view.grid, window).toarray() ** 2
            boxes = in_window(own.boxes, window)
            depth = ((view.centres[:, 1] - boxes[:, 1:2]) / (boxes[:, 3:] - boxes[:, 1:2] + 1e-6)).clip(0, 1)
            look = unit_rows(weights @ view.directions)
            cover = own.coverage((_COLOUR_SIDE, _COLOUR_SIDE), window)
            colours = view.colours[::2, ::2].reshape(-1, 3).astype(np.float32)
            found = {
                "look": look,
                # The top alone tells apart things that differ only there, such as chess pieces or bottles.
                "top": unit_rows(weights * np.exp(-4 * depth, dtype=np.float32) @ view.directions),
                "colour": cover @ colours / np.maximum(cover.sum(axis=1), 1e-9)[:, None],
            }
            for name, values in found.items():
                raw.setdefault(name, np.zeros((len(masks), values.shape[1]), np.float32))[rows] = values
        outlines = [
            cv2.resize((masks.crop(row) > 0).astype(np.float32), (_OUTLINE_SIDE,) * 2, interpolation=cv2.INTER_AREA)
            for row in range(len(masks))
        ]
        return raw | {
            "meaning": raw["look"],
            "summary": masks.details["summaries"].astype(np.float32),
            "cues": masks.details["cues"].astype(np.float32),
            "outline": np.array(outlines, np.float32).reshape(len(masks), _OUTLINE_SIDE**2),
        }


def _axes(name: str, values: Array, weights: Array) -> tuple[Array, Array]:
    """The centre and the weighted principal axes of one block."""
    weights = weights / max(weights.sum(), 1e-9)
    centre = np.zeros(values.shape[1], np.float32) if name == "meaning" else weights @ values
    variances, axes = np.linalg.eigh(((values - centre).T * weights) @ (values - centre))
    variances, axes = variances[::-1][: WIDTHS[name]].clip(min=0), axes[:, ::-1][:, : WIDTHS[name]]
    if name != "meaning":
        scales = (variances + 1e-3 * variances[0] + 1e-9) ** -_WHITENING
        axes = axes * scales / np.sqrt(variances @ scales**2 + 1e-3)
    return centre.astype(np.float32), axes.astype(np.float32)
