"""Choosing how finely to tile the images, from the size of the collection's objects."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from objdisco import Array, Box, ImageContext, Masks
from objdisco_plugins.objects.guide import sigmoid
from objdisco_plugins.objects.rivals import after_rivalry
from objdisco_plugins.objects.tiles import WHOLE, finest_tiling, is_cut, tile_windows
from objdisco_plugins.objects.view import cut_out

_MAX_TILES = 6  # to a side; the time grows with its square
_SMALL, _COMFORTABLE = 0.035, 0.055  # an object's size as a share of a view's side, of which a patch is 0.03
_PROBE_TILES, _N_PROBES = 4, 2
_MIN_SCORE, _SUBJECT_SCORE, _SUBJECT_SIZE = 0.15, 0.6, 0.15
_FEW_HIDDEN, _MANY_HIDDEN = 0.6, 3.0  # expected in a probed tile


class Probe(NamedTuple):
    """The `sizes` and `scores` of the objects in an image's whole view, and the expected number of objects that are
    too small for that view, in each of its most speckled tiles.
    """

    sizes: Array
    scores: Array
    hidden: float


def sizes_of(boxes: Array) -> Array:
    return np.asarray(np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1)))


def tiles_for(sizes: Array) -> int:
    """The tiles to a side that objects of these sizes need. Sizes are shares of the image's side."""
    typical = float(np.median(sizes)) if len(sizes) else 1.0
    return 1 if typical > _SMALL else int(np.clip(round(_COMFORTABLE / max(typical, 1e-6)), 2, _MAX_TILES))


def probe(look: Callable[[Box], Masks], image: ImageContext) -> Probe:
    """An image that is too small to tile is not looked at."""
    finest, hidden = finest_tiling(image.width, image.height), 0.0
    if finest == 1:
        return Probe(np.zeros(0), np.zeros(0), hidden)
    for window in _most_speckled(image) if finest > 2 else ():
        boxes, scores = _objects(look(window))
        is_tiny = sizes_of(boxes) * sizes_of(np.array([window])) < _SMALL / 2
        hidden += scores[is_tiny & ~is_cut(boxes, window)].sum() / _N_PROBES
    boxes, scores = _objects(look(WHOLE))
    return Probe(sizes_of(boxes), scores, hidden)


def tiles_from_probes(probes: Sequence[Probe]) -> int:
    """Tiles multiply the time and add false objects. A photo with a large, clear subject has small details too, such as
    buttons and eyes, so there the tiles must show far more than the whole view does.
    """
    sizes, scores = (np.concatenate([item[field] for item in probes]) for field in (0, 1))
    seen, hidden = scores.sum() / len(probes), np.mean([item.hidden for item in probes])
    has_subject = (
        np.median([item.scores[item.sizes >= _SUBJECT_SIZE].max(initial=0) for item in probes]) >= _SUBJECT_SCORE
    )
    enough = max(_MANY_HIDDEN, 2 * seen) if has_subject else max(_FEW_HIDDEN, seen / 5)
    return max(tiles_for(sizes[scores > 2 * _MIN_SCORE]), _PROBE_TILES if hidden >= enough else 1)


def _most_speckled(image: ImageContext) -> list[Box]:
    """The tiles with the strongest small spots that stand alone."""
    colours = cv2.cvtColor(image.pixels, cv2.COLOR_RGB2LAB).astype(np.float32)
    spots = np.linalg.norm(cv2.GaussianBlur(colours, (0, 0), 2.5) - cv2.GaussianBlur(colours, (0, 0), 6), axis=2)
    alone = (spots / (cv2.GaussianBlur(spots, (0, 0), 14) + 3)) ** 6
    windows = tile_windows(image.width, image.height, _PROBE_TILES)
    return sorted(windows, key=lambda window: -cut_out(alone, window).mean())[:_N_PROBES]


def _objects(masks: Masks) -> tuple[Array, Array]:
    scores = after_rivalry(masks.boxes, sigmoid(masks.details["prior"]))
    return masks.boxes[scores >= _MIN_SCORE], scores[scores >= _MIN_SCORE]
