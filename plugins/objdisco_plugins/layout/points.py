"""Detectors of discs: on edges, at blobs, or on a grid."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from objdisco import Array, Detector, Discs, ImageContext, ObjdiscoError, PositiveFloat, PositiveInt

_MAX_STRETCH = 4
_GRADIENT_UNITS = 8  # OpenCV's Canny takes whole numbers, which would round faint gradients away
_NEIGHBOURHOOD, _CONTRAST_FLOOR = 25, 0.6


@dataclass
class _DiscDetector(Detector):
    """Lengths are in pixels of the image resized to a shorter side of `size`, or to `width` if that is set."""

    size: PositiveInt = 135
    width: PositiveInt | None = None

    def _frame(self, image: ImageContext) -> tuple[int, int]:
        scale = self.width / image.width if self.width else self.size / min(image.width, image.height)
        long_side = round(max(image.width, image.height) * scale)
        return image.shape_at(min(long_side, _MAX_STRETCH * (self.width or self.size)))


@dataclass
class Canny(_DiscDetector):
    """Discs of random radius on Canny edge pixels, drawn uniformly or by edge strength.

    `local_contrast` weighs each gradient against those around it, so that an object in shadow gets its points.
    """

    name = "canny"

    n_points: PositiveInt = 2000
    min_radius: PositiveFloat = 7.0
    max_radius: PositiveFloat = 24.0
    sampling: Literal["uniform", "strength"] = "uniform"
    local_contrast: bool = True

    def __post_init__(self) -> None:
        if self.min_radius > self.max_radius:
            raise ObjdiscoError("detector.min_radius must not exceed detector.max_radius.")

    def detect(self, image: ImageContext) -> Discs:
        frame = self._frame(image)
        smooth = cv2.GaussianBlur(image.grey(frame).astype(np.float32), (0, 0), 1.0)
        dx, dy = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
        strength = cv2.magnitude(dx, dy)
        gain = np.float32(_GRADIENT_UNITS) * (_evening_gain(strength) if self.local_contrast else np.float32(1))
        strength = (strength * gain).ravel()
        # Thresholds follow the image's contrast, above a floor that keeps noise in flat images out.
        high = max(8.0 * _GRADIENT_UNITS, _quantile(strength, 0.7))
        dx, dy = (dx * gain).astype(np.int16), (dy * gain).astype(np.int16)
        edges = np.flatnonzero(cv2.Canny(dx, dy, 0.4 * high, high, L2gradient=True))

        rng = image.rng("canny")
        # Draws belong to pixels, so an edge that another processor's rounding moves changes only one point.
        delays, reaches = rng.random((2, len(strength)), np.float32)
        if len(edges) > self.n_points:
            weights = strength[edges] if self.sampling == "strength" else 1
            edges = edges[_smallest_first(-np.log1p(-delays[edges]) / weights)[: self.n_points]]
        points = np.stack([edges % frame[1], edges // frame[1]], axis=1) + 0.5
        radii = self.min_radius + (self.max_radius - self.min_radius) * reaches[edges]
        return Discs(frame, points.astype(np.float32), radii.astype(np.float32))


def _quantile(values: Array, share: float) -> float:
    """`np.quantile`, several times as fast: NumPy vectorises a partition only at a single place."""
    below, fraction = divmod(share * (len(values) - 1), 1)
    rest = np.partition(values, int(below))[int(below) :]
    return float(rest[0] + fraction * (rest[1:].min() - rest[0]) if fraction else rest[0])


def _smallest_first(values: Array) -> Array:
    """A stable argsort of non-negative float32. Their bits sort as they do, and NumPy sorts integers far faster."""
    keys = np.abs(values).view(np.uint32).astype(np.int64) << 32 | np.arange(len(values))
    return np.asarray(np.sort(keys) & 0xFFFFFFFF)


def _evening_gain(strength: Array) -> Array:
    """1 where gradients are as strong as the image's mean, more where they are weaker, and less elsewhere."""
    box = _NEIGHBOURHOOD, _NEIGHBOURHOOD
    local = cv2.blur(cv2.blur(cv2.blur(strength, box), box), box)  # close to a wide Gaussian, and cheaper
    mean = np.float32(local.mean() + 1e-6)
    return np.asarray((1 + _CONTRAST_FLOOR) * mean / (local + _CONTRAST_FLOOR * mean))


@dataclass
class DifferenceOfGaussians(_DiscDetector):
    """Lowe's difference-of-Gaussians keypoints: the strongest `n_points`, each with its own scale."""

    name = "dog"

    size: PositiveInt = 260
    n_points: PositiveInt = 1000
    contrast: PositiveFloat = 0.02

    def detect(self, image: ImageContext) -> Discs:
        frame = self._frame(image)
        found = cv2.SIFT.create(contrastThreshold=self.contrast).detect(image.grey(frame))
        # OpenCV repeats a point for each of its orientations. Its size is 2 sigma, and SIFT reaches 6 sigma.
        rows = np.array([(-p.response, p.pt[0] + 0.5, p.pt[1] + 0.5, 3 * p.size) for p in found], np.float32)
        rows = np.unique(rows.reshape(-1, 4), axis=0)[: self.n_points]
        return Discs(frame, rows[:, 1:3].copy(), rows[:, 3].copy())


@dataclass
class DenseGrid(_DiscDetector):
    """Discs of each radius at every `step` pixels."""

    name = "dense"

    step: PositiveInt = 7
    radii: tuple[PositiveFloat, ...] = (12.0, 24.0)

    def detect(self, image: ImageContext) -> Discs:
        frame = self._frame(image)
        counts = [max(1, round(side / self.step)) for side in frame]
        ys, xs = ((np.arange(n) + 0.5) * side / n for n, side in zip(counts, frame, strict=True))
        rows = np.stack(np.meshgrid(xs, ys, self.radii), axis=-1).reshape(-1, 3).astype(np.float32)
        return Discs(frame, rows[:, :2].copy(), rows[:, 2].copy())
