"""Masks as polygons."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from objdisco import Array, Rle, decode_window

_LARGEST_SPECK, _ALL_SPECKS = 0.03, 0.06  # shares of a mask's area, for the pieces dropped and the holes filled
_GOOD_IOU, _LEAST_IOU = 0.97, 0.91
_FEW_POINTS = 48  # beyond this many, the least overlap will do
_FIRST_TOLERANCE, _SMOOTHING = 0.06, 0.04  # of the square root of the area
_FINEST_TOLERANCE = 0.2  # pixels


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
    side = math.sqrt(np.count_nonzero(window))
    polygons, _ = _fitted(window, corner, rle, side)
    if _n_points(polygons) > _FEW_POINTS:  # a frayed edge takes far fewer once it is smoothed
        width = 2 * math.ceil(_SMOOTHING * side / 2) + 1
        smooth = cv2.blur(window.T * np.uint8(255), (width, width), borderType=cv2.BORDER_REPLICATE).T > 127
        if smooth.any():
            smoother, overlap = _fitted(smooth, corner, rle, side)
            if overlap >= _LEAST_IOU and _n_points(smoother) < _n_points(polygons):
                polygons = smoother
    return polygons


def joined(rings: Sequence[Array]) -> Array:
    """One polygon that covers what the (n, 2) rings do, by going out to each and back along a line of no width."""
    whole = rings[0]
    for ring in rings[1:]:
        distances = np.square(whole[:, None] - ring, dtype=np.int64).sum(axis=2)
        here, there = divmod(int(distances.argmin()), len(ring))
        whole = np.concatenate([whole[: here + 1], ring[there:], ring[: there + 1], whole[here:]])
    return whole


def _fitted(window: Array, corner: tuple[int, int], exact: Rle, side: float) -> tuple[list[Array], float]:
    """Ever finer polygons of `window`, until they fit `exact` well or take too many points. Returns their IoU too."""
    pieces = [[_arcs(ring + np.array(corner, np.int32)) for ring in rings] for rings in _pieces(window)]
    tolerance = max(_FIRST_TOLERANCE * side, 1)
    polygons: list[Array] = []
    overlap = 0.0
    while overlap < _GOOD_IOU and tolerance > _FINEST_TOLERANCE:
        finer = [joined([_simplified(ring, tolerance) for ring in rings]) for rings in pieces]
        if overlap >= _LEAST_IOU and _n_points(finer) > _FEW_POINTS:
            break
        polygons, overlap = finer, _overlap(finer, exact)
        tolerance *= 0.7
    return polygons, overlap


def _n_points(polygons: Sequence[Array]) -> int:
    return sum(map(len, polygons))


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
    shares = areas[by_area] / np.count_nonzero(window)
    matter = by_area[(shares > _LARGEST_SPECK) | (shares.cumsum() > _ALL_SPECKS)][::-1]
    return [
        [rings[edge], *(rings[hole] for hole in matter[parents[matter] == edge])]
        for edge in matter[parents[matter] < 0]
    ]


def _arcs(ring: Array) -> list[Array]:
    """The ring, cut at its four outermost points. Simplifying keeps an arc's ends, so the piece keeps its box."""
    cuts = sorted({*ring.argmin(axis=0).tolist(), *ring.argmax(axis=0).tolist()})
    twice = np.concatenate([ring, ring])
    return [twice[start : end + 1] for start, end in zip(cuts, [*cuts[1:], cuts[0] + len(ring)], strict=True)]


def _simplified(arcs: Sequence[Array], tolerance: float) -> Array:
    """A thin or tiny ring gets a finer tolerance, so that it keeps an area."""
    while True:
        points = np.concatenate([cv2.approxPolyDP(arc, tolerance, closed=False)[:-1, 0] for arc in arcs])
        if len(points) > 3 or tolerance < _FINEST_TOLERANCE:
            return points
        tolerance /= 2


def _overlap(polygons: Sequence[Array], mask: Rle) -> float:
    """The IoU as COCO's own tools measure it."""
    drawn = coco_mask.frPyObjects([polygon.ravel().tolist() for polygon in polygons], *mask["size"])
    return float(coco_mask.iou([coco_mask.merge(drawn)], [mask], [0])[0, 0])
