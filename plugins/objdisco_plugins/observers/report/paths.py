"""Masks as SVG paths, in pixels of the original image."""

import numpy as np

from objdisco import Array, Detection, decode_mask, decode_window
from objdisco_plugins.numerics.outlines import outlines

_LARGEST_TRACE = 768


def path_of_object(found: Detection, side: int) -> str:
    """Its outline, as fine as a picture whose longer side has `side` pixels can show."""
    height, width = found.rle["size"]
    pixel = max(1, max(height, width) / side)
    if found.area < _LARGEST_TRACE**2 / 4:
        window, corner = decode_window(found.rle)
        return path_of_mask(window, 1, corner, tolerance=0.8 * pixel) if window.size else ""
    scale = max(pixel, max(height, width) / _LARGEST_TRACE)  # a large mask is slow to decode whole
    return path_of_mask(decode_mask(found.rle, (max(1, round(height / scale)), max(1, round(width / scale)))), scale)


def path_of_mask(mask: Array, scale: float, corner: tuple[int, int] = (0, 0), tolerance: float = 0.8) -> str:
    """Each of the mask's pixels covers `scale` of the original's, and its top left lies at the x, y `corner`."""
    polygons = ((polygon + 0.5) * scale + corner for polygon in outlines(mask, tolerance, holes=True))
    return "".join(f"M{' '.join(map(str, np.round(points, 1).ravel().tolist()))}z" for points in polygons)
