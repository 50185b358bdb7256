"""A picture of each class's most confident detections against the truth."""

from dataclasses import dataclass

import cv2
import numpy as np

from objdisco import Array, Figure, ImageContext, Source, TrueObject, subplots
from objdisco_plugins.evaluators.average_precision import FALSE, TRUE

N_SHOWN = 9
_MAX_CLASSES = 20
_TILE = 160
_TRUTH_COLOUR, _IGNORED_COLOUR = (255, 230, 0), (200, 200, 200)
_COLOURS = {TRUE: (0, 230, 90), FALSE: (240, 30, 30)}


@dataclass(frozen=True, eq=False)
class Sighting:
    """A detection, with its outcome for each class, and the means to draw it later."""

    score: float
    box: tuple[float, float, float, float]
    outcomes: Array
    objects: tuple[TrueObject, ...]
    source: Source


def top_detections_figure(rows: dict[str, list[Sighting]], classes: tuple[str, ...]) -> Figure:
    """A row of detections, best first, for each class in `rows`."""
    names = list(rows)[:_MAX_CLASSES]
    sheet = np.full((len(names), _TILE, N_SHOWN, _TILE, 3), 255, np.uint8)
    for row, name in enumerate(names):
        for column, sighting in enumerate(rows[name]):
            tile = _tile(sighting, name, int(sighting.outcomes[classes.index(name)]))
            top, left = (_TILE - np.array(tile.shape[:2])) // 2
            sheet[row, top : top + tile.shape[0], column, left : left + tile.shape[1]] = tile
    canvas, ((axes,),) = subplots(1, 1, (13, 1.35 * len(names) + 0.5))
    axes.imshow(sheet.reshape(len(names) * _TILE, N_SHOWN * _TILE, 3))
    axes.set_yticks((np.arange(len(names)) + 0.5) * _TILE, names, parse_math=False)
    axes.set(xticks=[], title="Top detections. Green: right. Red: wrong. Grey: not counted. Yellow: the truth.")
    axes.set_frame_on(False)
    return Figure("top_detections", canvas)


def _tile(sighting: Sighting, name: str, outcome: int) -> Array:
    image = ImageContext.open(sighting.source)
    tile = image.rgb(image.shape_at(_TILE - 4)).copy()
    boxes = [(item.box, _TRUTH_COLOUR, 1) for item in sighting.objects if item.name == name]
    for box, colour, thickness in [*boxes, (sighting.box, _COLOURS.get(outcome, _IGNORED_COLOUR), 2)]:
        x0, y0, x1, y1 = (round(value * tile.shape[1] / image.width) for value in box)
        cv2.rectangle(tile, (x0, y0), (x1 - 1, y1 - 1), colour, thickness)
    return tile
