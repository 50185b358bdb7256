"""Choosing how finely to tile the images, from the size of the collection's objects."""

from collections.abc import Callable

import numpy as np

from objdisco import Array, Box, ImageContext, Masks
from objdisco_plugins.objects.guide import sigmoid
from objdisco_plugins.objects.rivals import after_rivalry
from objdisco_plugins.objects.tiles import WHOLE, finest_tiling, is_cut, tile_windows

MAX_TILES = 6
"""To a side. The time grows with its square."""
_SMALL, _COMFORTABLE = 0.035, 0.055  # an object's size as a share of a view's side; a patch is 0.03
_PROBE_TILES, _N_PROBES = 4, 3
_MIN_SCORE = 0.25
_MIN_HIDDEN, _HIDDEN_PER_SEEN = 12, 3

Look = Callable[[ImageContext, Box], Masks]


def tiles_for(sizes: Array) -> int:
    """The tiles to a side that objects of these sizes need. Sizes are shares of the image's side."""
    typical = float(np.median(sizes)) if len(sizes) else 1.0
    return 1 if typical > _SMALL else int(np.clip(round(_COMFORTABLE / max(typical, 1e-6)), 2, MAX_TILES))


def sizes_of(boxes: Array) -> Array:
    return np.asarray(np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1)))


def probe(look: Look, image: ImageContext) -> tuple[Array, float]:
    """The sizes of the objects in the whole view, and about how many more are too small to show in it."""
    finest = finest_tiling(image.width, image.height)
    if finest == 1:
        return np.zeros(0), 0.0
    seen, hidden = sizes_of(_objects(look(image, WHOLE))), 0.0
    if finest > 2:
        windows = tile_windows(image.width, image.height, _PROBE_TILES)
        for index in image.rng("probes").permutation(len(windows))[:_N_PROBES]:
            boxes = _objects(look(image, windows[index]))
            side = sizes_of(np.array([windows[index]]))[0]
            sizes = side * sizes_of(boxes[~is_cut(boxes, windows[index])])
            hidden += np.count_nonzero(sizes < _SMALL / 2) / side**2 / _N_PROBES
    return seen, hidden


def tiles_from_probes(probes: list[tuple[Array, float]]) -> int:
    """Tiles multiply the time and add false objects, so they must show far more than the whole view does."""
    seen, hidden = np.concatenate([sizes for sizes, _ in probes]), np.median([count for _, count in probes])
    if hidden >= max(_MIN_HIDDEN, _HIDDEN_PER_SEEN * len(seen) / len(probes)):
        return max(_PROBE_TILES, tiles_for(seen))
    return tiles_for(seen)


def _objects(masks: Masks) -> Array:
    return np.asarray(masks.boxes[after_rivalry(masks.boxes, sigmoid(masks.details["prior"])) >= _MIN_SCORE])
