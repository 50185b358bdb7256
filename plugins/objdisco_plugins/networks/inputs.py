"""What both kinds of network are fed: normalised pixels, and position embeddings of the right size."""

import numpy as np

from objdisco import Array

_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_IMAGENET_SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255


def normalised_pixels(pixels: Array) -> Array:
    """(h, w, 3) float32 from uint8 RGB."""
    return np.asarray((pixels - _IMAGENET_MEAN) / _IMAGENET_SPREAD)


def resized_positions(positions: Array, grid: tuple[int, int], antialias: bool = False) -> Array:
    """(h, w, d) embeddings brought to `grid` by bicubic interpolation, exactly as in the networks' training."""
    down, across = (_bicubic(old, new, antialias) for old, new in zip(positions.shape[:2], grid, strict=True))
    return np.asarray(across @ np.tensordot(down, positions, axes=1))


def _bicubic(old: int, new: int, antialias: bool) -> Array:
    """(new, old) weights. PyTorch takes another cubic, and treats the edge otherwise, when it antialiases."""
    taps = np.arange(old) if antialias else np.arange(-2, old + 2)
    a, stretch = (-0.5, max(1, old / new)) if antialias else (-0.75, 1)
    x = np.abs((np.arange(new)[:, None] + 0.5) * old / new - 0.5 - taps) / stretch
    weights = np.where(x < 1, ((a + 2) * x - a - 3) * x**2 + 1, (x < 2) * a * (((x - 5) * x + 8) * x - 4))
    weights = weights @ np.eye(old)[taps.clip(0, old - 1)]
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
