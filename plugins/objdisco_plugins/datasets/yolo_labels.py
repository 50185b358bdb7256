"""YOLO's text file of one image's objects, whose coordinates are shares of the image's size."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from objdisco import Array, TrueObject
from objdisco_plugins.datasets import shapes
from objdisco_plugins.datasets.frames import Frame, ImageFile
from objdisco_plugins.datasets.text import at_line, numbered_lines, to_number

_SLACK = 0.05  # tools round, and let a box run a little over the edge


def read_labels(
    path: Path, image: ImageFile, names: Mapping[int, str], has_keypoints: bool, any_tracks: Callable[[], bool]
) -> list[TrueObject | None]:
    """None stands for a box of no area. Without `names`, a class is called by its number.

    `any_tracks` tells whether some file of the data set has track numbers. As in trainers, a repeated line counts once.
    """
    lines = _lines(path)
    frame = (Frame.of(image) if lines else None) or Frame(1, 1)
    has_polygons = any(len(words) > 7 for _, words in lines)
    objects = {}
    for number, words in lines:
        with at_line(path, number):
            index, *values = (to_number(word, "each value") for word in words)
            if not index.is_integer() or index < 0 or (names and int(index) not in names):
                raise ValueError(f"{index:g} is not the number of a class")
            if has_keypoints or len(values) == 5 or (not has_polygons and _is_tracked(words, any_tracks)):
                values = values[:4]  # the rest are keypoints, a confidence or a track's number
            draw = shapes.boxed if len(values) == 4 else shapes.outlined
            points = _points(values).clip(0, 1) * (frame.width, frame.height)
            objects[index, *values] = draw(names.get(int(index), f"{index:.0f}"), frame, points)
    return list(objects.values())


def has_tracks(path: Path) -> bool:
    return any(_track_of(words) > 1 for _, words in _lines(path))


def _lines(path: Path) -> list[tuple[int, list[str]]]:
    return [(number, line.split()) for number, line in numbered_lines(path) if not line.startswith("#")]


def _track_of(words: list[str]) -> float:
    """Trackers write a box, a confidence and a whole number. -1 for any other line."""
    return float(words[6]) if len(words) == 7 and words[6].isascii() and words[6].isdecimal() else -1


def _is_tracked(words: list[str], any_tracks: Callable[[], bool]) -> bool:
    """The tracks 0 and 1 could also be the last y of a triangle, at the image's edge."""
    if (track := _track_of(words)) < 0:
        return len(words) == 7 and float(words[6]).is_integer() and float(words[6]) > 1
    if track > 1 or any_tracks():
        return True
    x, y, width, height = map(float, words[1:5])
    if min(x - width / 2, y - height / 2) < -_SLACK or max(x + width / 2, y + height / 2) > 1 + _SLACK:
        return False
    raise ValueError(
        "this could be a triangle, or a box with a confidence and a track's number. "
        f"For a box, delete the last two values; for a triangle, write the last as {track:.1f}"
    )


def _points(values: list[float]) -> Array:
    """(n, 2) corners."""
    if len(values) != 4 and (len(values) < 6 or len(values) % 2):
        raise ValueError("expected a class and then x y width height, or the x y of three or more corners")
    if not all(-_SLACK <= value <= 1 + _SLACK for value in values):
        raise ValueError("coordinates must be shares of the image's size, from 0 to 1")
    if len(values) > 4:
        return np.reshape(values, (-1, 2))
    x, y, width, height = values
    if min(width, height) < 0:
        raise ValueError("a box's width and height cannot be negative")
    return shapes.rectangle(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
