"""From the shapes that labelling tools draw, in the pixels of a `Frame`, to upright objects."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from pycocotools import mask as coco_mask

from objdisco import (
    BACKGROUND,
    Array,
    Box,
    ClassMask,
    Rle,
    TrueObject,
    Truth,
    decode_mask,
    encode_mask,
    encode_window,
    mask_area,
    mask_box,
    rle_of_polygons,
)
from objdisco_plugins.datasets.class_names import class_name
from objdisco_plugins.datasets.frames import Frame

_ELLIPSE_CORNERS = 72


@dataclass(frozen=True)
class ObjectsMask(ClassMask):
    """The objects' masks, painted from the largest to the smallest."""

    shape: tuple[int, int]
    objects: tuple[TrueObject, ...]

    def read(self) -> tuple[Array, tuple[str, ...]]:
        names = tuple(sorted({item.name for item in self.objects}))
        classes = np.full(self.shape, BACKGROUND, np.int16, order="F")
        for item in sorted(self.objects, key=lambda item: coco_mask.area(item.mask), reverse=True):
            assert item.mask is not None
            classes[decode_mask(item.mask)] = names.index(item.name)
        return np.ascontiguousarray(classes), names


def upright_object(name: str, frame: Frame, box: Box, mask: Rle | None = None, crowd: bool = False) -> TrueObject:
    if mask and frame.orientation != 1:
        mask = encode_mask(frame.mask(decode_mask(mask)), frame.upright_shape)
    return TrueObject(class_name(name), frame.box(*box), crowd=crowd, mask=mask)


def boxed(name: str, frame: Frame, points: Array) -> TrueObject | None:
    """The object in the box around (n, 2) points, cut to the image. None if that has no area."""
    box = bounds(points)
    frame.box(*box)  # refuses one that lies outside
    x0, y0, x1, y1 = np.clip(box, 0, (frame.width, frame.height) * 2).tolist()
    return upright_object(name, frame, (x0, y0, x1, y1)) if x0 < x1 and y0 < y1 else None


def outlined(name: str, frame: Frame, points: Array) -> TrueObject | None:
    """The object inside a polygon of (n, 2) corners."""
    if len(points) < 3 or (item := boxed(name, frame, points)) is None:
        return None
    mask = rle_of_polygons([points.ravel().tolist()], (frame.height, frame.width))
    return replace(item, mask=upright_object(name, frame, bounds(points), mask).mask if mask_area(mask) else None)


def painted(name: str, frame: Frame, window: Array, corner: tuple[int, int] = (0, 0)) -> TrueObject | None:
    """The object of a bool `window`, whose top left is at (x, y) `corner`."""
    x, y = max(corner[0], 0), max(corner[1], 0)
    window = window[y - corner[1] :, x - corner[0] :][: max(0, frame.height - y), : max(0, frame.width - x)]
    if not window.any():
        return None
    mask = encode_window(window, (x, y), (frame.height, frame.width))
    x0, y0, x1, y1 = mask_box(mask).tolist()
    return upright_object(name, frame, (x0, y0, x1, y1), mask)


def bounds(points: Array) -> Box:
    if not len(points) or not np.isfinite(points).all():
        raise ValueError("a shape needs points that are numbers")
    (x0, y0), (x1, y1) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return round(x0, 6), round(y0, 6), round(x1, 6), round(y1, 6)


def rectangle(x0: float, y0: float, x1: float, y1: float, degrees: float = 0) -> Array:
    """(4, 2) corners, turned clockwise about the centre."""
    return turned(np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]), degrees, ((x0 + x1) / 2, (y0 + y1) / 2))


def ellipse(x: float, y: float, x_radius: float, y_radius: float, degrees: float = 0) -> Array:
    """(n, 2) corners of a polygon that stands for it, turned clockwise about the centre."""
    angles = np.linspace(0, 2 * math.pi, _ELLIPSE_CORNERS, endpoint=False)
    return turned(np.column_stack([x + x_radius * np.cos(angles), y + y_radius * np.sin(angles)]), degrees, (x, y))


def turned(points: Array, degrees: float, pivot: tuple[float, float]) -> Array:
    if not degrees:
        return points
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.asarray((points - pivot) @ np.array([[cosine, sine], [-sine, cosine]]) + pivot)


def truth_of(shapes: Iterable[tuple[TrueObject | None, object]], left_out: list[str], image: str) -> Truth:
    """From each shape's object and group. The shapes of one class in one group are the pieces of one object.

    A shape without an object, such as a point, adds `image` to `left_out`. An image with only such is not empty.
    """
    objects: dict[object, TrueObject] = {}
    is_whole = True
    for number, (item, group) in enumerate(shapes):
        if item is None:
            is_whole = False
            left_out.append(image)
        else:
            key = number if group is None else (item.name, group)
            objects[key] = _joined(objects[key], item) if key in objects else item
    return Truth(objects=tuple(objects.values())) if objects or is_whole else Truth()


def _joined(first: TrueObject, second: TrueObject) -> TrueObject:
    mask = first.mask or second.mask
    if first.mask and second.mask:
        mask = {"size": first.mask["size"], "counts": coco_mask.merge([first.mask, second.mask])["counts"].decode()}
    return replace(first, box=bounds(np.reshape([first.box, second.box], (-1, 2))), mask=mask)
