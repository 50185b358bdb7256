"""Means of a grid over many boxes at once, from its integral image."""

import cv2
import numpy as np

from objdisco import Array


def box_means(grid: Array, boxes: Array) -> tuple[Array, Array]:
    """The means (..., c) of an (h, w, c) grid over (..., 4) boxes, and the number of cells (..., 1) in each.

    Boxes are x0, y0, x1, y1 as shares of the grid. Each is cut to the grid, and holds at least one cell.
    """
    height, width = grid.shape[:2]
    integral = cv2.integral(grid, sdepth=cv2.CV_64F).reshape(height + 1, width + 1, -1)
    limits = np.array([width, height])
    starts = np.rint(boxes[..., :2] * limits).astype(np.intp).clip(0, limits - 1)
    ends = np.rint(boxes[..., 2:] * limits).astype(np.intp).clip(starts + 1, limits)
    (x0, y0), (x1, y1) = np.moveaxis(starts, -1, 0), np.moveaxis(ends, -1, 0)
    areas = (ends - starts).prod(axis=-1, keepdims=True)
    return (integral[y1, x1] - integral[y0, x1] - integral[y1, x0] + integral[y0, x0]) / areas, areas
