"""Images in CIE Lab, where distance follows perceived colour difference."""

import cv2
import numpy as np

from objdisco import Array, ImageContext


def lab_image(image: ImageContext, long_side: int) -> Array:
    """(h, w, 3) float32 at this longer side: L from 0 to 100, then a and b around 0."""
    rgb = image.rgb(image.shape_at(long_side))
    return cv2.cvtColor(rgb * np.float32(1 / 255), cv2.COLOR_RGB2Lab)
