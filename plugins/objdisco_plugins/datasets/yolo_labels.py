"""YOLO's text file of one image's objects, whose coordinates are shares of the image's size."""

import functools
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from objdisco import Array, TrueObject
from objdisco_plugins.datasets import shapes
from objdisco_plugins.datasets.frames import Frame, ImageFile
from objdisco_plugins.datasets.text import at_line, numbered_lines, to_number

_SLACK = 0.05  # tools round, and let a box run a little over the edge


@dataclass
class Endings:
    """How the lines that are longer than a box end: in a corner, or in a confidence and a track's number."""

    any_track: bool = False
    any_corner: bool = False

    @classmethod
    def of(cls, paths: Iterable[Path]) -> "Endings":
        found = cls()
        for words in (words for path in paths for _, words in _lines(path) if len(words) > 6 and len(words) % 2):
            with suppress(ValueError):  # the line's own turn reports it
                last = float(words[-1])
                found.any_track |= last.is_integer() and last > 1
                found.any_corner |= not last.is_integer()
        return found


def read_labels(
    path: Path, image: ImageFile, names: Mapping[int, str], has_keypoints: bool, everywhere: Callable[[], Endings]
) -> list[TrueObject | None]:
    """None stands for a box of no area. Without `names`, a class is called by its number.

    `everywhere` gives the endings of all the data set's files. As in trainers, a repeated line counts once.
    """
    lines = _lines(path)
    frame = (Frame.of(image) if lines else None) or Frame(1, 1)
    here = functools.cache(lambda: Endings.of([path]))
    objects = {}
    for number, words in lines:
        with at_line(path, number):
            index, *values = (to_number(word, "each value") for word in words)
            if not index.is_integer() or index < 0 or (names and int(index) not in names):
                raise ValueError(f"{index:g} is not the number of a class")
            if has_keypoints or len(values) == 5:
                values = values[:4]  # the rest are keypoints, a confidence or a track's number
            elif len(values) % 2:  # among plain outlines, it has more likely lost a value than gained a confidence
                values = values[:-1] if len(values) > 8 and not everywhere().any_corner else values
            elif len(values) > 4 and values[-1].is_integer():
                values = values[:-2] if _is_tracked(values, words[-1].isdecimal(), here(), everywhere()) else values
            draw = shapes.boxed if len(values) == 4 else shapes.outlined
            points = _points(values).clip(0, 1) * (frame.width, frame.height)
            objects[index, *values] = draw(names.get(int(index), f"{index:.0f}"), frame, points)
    return list(objects.values())


def _lines(path: Path) -> list[tuple[int, list[str]]]:
    return [(number, line.split()) for number, line in numbered_lines(path) if not line.startswith("#")]


def _is_tracked(values: list[float], is_bare: bool, here: Endings, everywhere: Endings) -> bool:
    """Whether a line that ends in a whole number has a confidence and a track. `is_bare` tells 1 from 1.0.

    The tracks 0 and 1 could also be the y of an outline's last corner, at the image's edge.
    """
    track, is_box = values[-1], len(values) == 6
    if track > 1 or (everywhere.any_track and not here.any_corner):
        return is_box or not here.any_corner
    if is_box:
        x, y, width, height = values[:4]
        fits = min(x - width / 2, y - height / 2) >= -_SLACK and max(x + width / 2, y + height / 2) <= 1 + _SLACK
        is_in_doubt = fits and not (here if is_bare else everywhere).any_corner
    else:
        is_spike = all(abs(y - track) > _SLACK for y in values[1:-2:2])
        is_in_doubt = is_spike and is_bare and not everywhere.any_corner
    if is_in_doubt:
        whole, part = ("a triangle", "a box") if is_box else ("an outline that ends at the edge", "one")
        raise ValueError(
            f"this could be {whole}, or {part} with a confidence and a track's number. If the last two values are "
            "a corner, repeat the first corner after them; otherwise delete them"
        )
    return False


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
