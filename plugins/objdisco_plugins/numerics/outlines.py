"""Masks as polygons."""

import cv2
import numpy as np

from objdisco import Array


def outlines(mask: Array, tolerance: float, holes: bool = False) -> list[Array]:
    """(n, 2) x, y polygons through the centres of a bool mask's edge pixels, to within `tolerance` pixels."""
    mode = cv2.RETR_LIST if holes else cv2.RETR_EXTERNAL
    contours, _ = cv2.findContours(np.ascontiguousarray(mask, np.uint8), mode, cv2.CHAIN_APPROX_SIMPLE)
    simplified = (cv2.approxPolyDP(contour, tolerance, closed=True)[:, 0] for contour in contours)
    return [polygon for polygon in simplified if len(polygon) >= 3]
