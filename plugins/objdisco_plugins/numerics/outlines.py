"""Masks as polygons."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from objdisco import Array, Rle, decode_window, encode_window

_SPECKS_SHARE = 0.05  # of a mask's area: the most that its dropped pieces and filled holes may add up to
_GOOD_IOU, _LEAST_IOU = 0.96, 0.915
_FEW_POINTS = 48  # beyond this many, the least overlap will do
_FIRST_TOLERANCE = 0.02  # of the square root of the area
_FINEST_TOLERANCE = 0.3  # pixels


def outlines(mask: Array, tolerance: float, holes: bool = False) -> list[Array]:
    """(n, 2) x, y polygons through the centres of a bool mask's edge pixels, to within `tolerance` pixels."""
    mode = cv2.RETR_LIST if holes else cv2.RETR_EXTERNAL
    contours, _ = cv2.findContours(np.ascontiguousarray(mask, np.uint8), mode, cv2.CHAIN_APPROX_SIMPLE)
    simplified = (cv2.approxPolyDP(contour, tolerance, closed=True)[:, 0] for contour in contours)
    return [polygon for polygon in simplified if len(polygon) >= 3]


def editable_polygons(rle: Rle) -> list[Array]:
    """An (n, 2) x, y polygon for each visible piece of a mask, largest first, with as few points as keep its shape.

    Their IoU with the mask is 0.9 or more. Specks are dropped and pinholes filled. A larger hole is joined to its
    piece's edge by a cut of no width, since the formats that take polygons have no other way to show one.
    """
    window, corner = decode_window(rle)
    if not window.size:
        return []
    pieces = _pieces(window)
    tolerance = max(_FIRST_TOLERANCE * math.sqrt(coco_mask.area(rle)), 1)
    exact = encode_window(window, (0, 0), window.shape)
    while True:
        polygons = [joined([_simplified(ring, tolerance) for ring in rings]) for rings in pieces]
        enough = _GOOD_IOU if sum(map(len, polygons)) < _FEW_POINTS else _LEAST_IOU
        if tolerance < _FINEST_TOLERANCE or _overlap(polygons, exact) >= enough:
            return [polygon + corner for polygon in polygons]
        tolerance *= 0.7


def joined(rings: Sequence[Array]) -> Array:
    """One polygon that covers what the (n, 2) rings do, by going out to each and back along a line of no width."""
    whole = rings[0]
    for ring in rings[1:]:
        distances = np.square(whole[:, None] - ring, dtype=np.int64).sum(axis=2)
        here, there = divmod(int(distances.argmin()), len(ring))
        whole = np.concatenate([whole[: here + 1], ring[there:], ring[: there + 1], whole[here:]])
    return whole


def _pieces(window: Array) -> list[list[Array]]:
    """For each piece that matters, its edge and then its holes, as rings along the pixels' sides."""
    # OpenCV traces pixels' centres. At twice the size, each of those lies next to one corner of the true grid.
    by_columns = window.T.view(np.uint8)
    doubled = cv2.resize(by_columns, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours, hierarchy = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = [(contour[:, 0, ::-1] + 1) // 2 for contour in contours]
    if len(rings) == 1:
        return [rings]
    parents = hierarchy[0, :, 3]
    areas = np.array([cv2.contourArea(ring) for ring in rings])
    by_area = np.argsort(areas, kind="stable")
    matter = by_area[areas[by_area].cumsum() > _SPECKS_SHARE * np.count_nonzero(window)][::-1]
    return [
        [rings[edge], *(rings[hole] for hole in matter[parents[matter] == edge])]
        for edge in matter[parents[matter] < 0]
    ]


def _simplified(ring: Array, tolerance: float) -> Array:
    """A thin or tiny ring gets a finer tolerance, so that it keeps an area."""
    while len(points := cv2.approxPolyDP(ring, tolerance, closed=True)[:, 0]) < 4 and tolerance >= _FINEST_TOLERANCE:
        if len(points) == 3 and cv2.contourArea(points) > 0.8 * cv2.contourArea(ring):
            break
        tolerance /= 2
    return points


def _overlap(polygons: Sequence[Array], mask: Rle) -> float:
    """The IoU as COCO's own tools measure it."""
    drawn = coco_mask.frPyObjects([polygon.ravel().tolist() for polygon in polygons], *mask["size"])
    return float(coco_mask.iou([coco_mask.merge(drawn)], [mask], [0])[0, 0])
