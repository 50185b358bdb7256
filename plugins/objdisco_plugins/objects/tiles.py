"""Cutting a large image into overlapping tiles. A window is x0, y0, x1, y1, as shares of the image."""

import numpy as np

from objdisco import Array, Box

WHOLE: Box = (0.0, 0.0, 1.0, 1.0)
_OVERLAP = 0.12  # of a tile's side. An object too large for it is large enough for the view of the whole image.
_MIN_TILE_SIDE = 400  # pixels. Smaller tiles would only enlarge the blur.
_EDGE = 0.012  # of a tile's side


def finest_tiling(width: int, height: int) -> int:
    """The most tiles to a side that still show more detail."""
    return max(1, int((np.sqrt(width * height) / _MIN_TILE_SIDE - _OVERLAP) / (1 - _OVERLAP)))


def tile_windows(width: int, height: int, per_side: int) -> list[Box]:
    """About `per_side` x `per_side` nearly square tiles, or none if the whole image is one."""
    per_side = min(per_side, finest_tiling(width, height))
    if per_side == 1:
        return []
    columns, rows = (max(1, round(per_side * np.sqrt(ratio))) for ratio in (width / height, height / width))
    return [(left, top, right, bottom) for top, bottom in _spans(rows) for left, right in _spans(columns)]


def is_cut(boxes: Array, window: Box) -> Array:
    """(n,) which of a tile's boxes, in shares of the tile, reach an edge at which the image goes on."""
    at_edge = np.hstack([boxes[:, :2] < _EDGE, boxes[:, 2:] > 1 - _EDGE])
    return np.asarray((at_edge & ~np.isclose(window, WHOLE)).any(axis=1))


def in_image(boxes: Array, window: Box) -> Array:
    """(n, 4) boxes in shares of a window, as shares of the image."""
    return np.asarray(boxes * np.tile(np.subtract(window[2:], window[:2]), 2) + window[:2] * 2)


def in_window(boxes: Array, window: Box) -> Array:
    """The inverse of `in_image`."""
    return np.asarray((boxes - np.array(window[:2] * 2)) / np.tile(np.subtract(window[2:], window[:2]), 2))


def _spans(count: int) -> list[tuple[float, float]]:
    side = 1 / (count - (count - 1) * _OVERLAP)
    return [(round(start, 5), round(start + side, 5)) for start in np.linspace(0, 1 - side, count).tolist()]
