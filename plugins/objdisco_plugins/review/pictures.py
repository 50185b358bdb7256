"""The JPEGs that the pages show. They are drawn from decoded pixels, so no file is ever sent as it is."""

import math
import threading
from collections import OrderedDict

import cv2
import numpy as np

from objdisco import Array, Box, UnreadableImageError, load_image
from objdisco_plugins.review.session import Session

CROP_SIDE = 224
_CONTEXT, _MOST_CONTEXT, _BLURRY_SIDE = 1.3, 2.2, 90
_OUTSIDE_BRIGHTNESS = 0.5
_SMALLEST_DECODE = 1024
_KEPT_BYTES = 300e6


class Pictures:
    """It keeps the images that were decoded last, since many crops come from each."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._decoded: OrderedDict[tuple[int, int | None], Array] = OrderedDict()
        self._lock = threading.Lock()

    def pixels(self, index: int, side: int | None = None) -> Array:
        """(h, w, 3) RGB whose longer side is at most `side`."""
        image = self._session.images[index]
        key = index, side if side and side < max(image.width, image.height) else None
        with self._lock:
            if key in self._decoded:
                self._decoded.move_to_end(key)
                return self._decoded[key]
        picture = load_image(self._session.run.source(image.file_name), key[1])
        if (picture.width, picture.height) != (image.width, image.height):
            raise UnreadableImageError("it has been replaced by a picture of another size since the run")
        with self._lock:
            self._decoded[key] = picture.pixels
            total = sum(pixels.nbytes for pixels in self._decoded.values())
            while total > _KEPT_BYTES and len(self._decoded) > 1:
                total -= self._decoded.popitem(last=False)[1].nbytes
        return picture.pixels

    def whole(self, index: int, side: int | None) -> bytes:
        return _jpeg(self.pixels(index, side), 85 if side else 95)

    def crop(self, index: int, box: Box) -> bytes:
        """A square around the box. What lies outside the box is darkened, so that its fit can be judged."""
        image, (x0, y0, x1, y1) = self._session.images[index], box
        # Enlarging a tiny object shows only blur, where its surroundings would tell what it is.
        side = max(x1 - x0, y1 - y0, 8)
        window = max(side * _CONTEXT, min(side * _MOST_CONTEXT, _BLURRY_SIDE))
        needed = max(image.width, image.height) * CROP_SIDE * 0.75 / window
        pixels = self.pixels(index, max(_SMALLEST_DECODE, 2 ** math.ceil(math.log2(needed))))
        left, top, zoom = (x0 + x1 - window) / 2, (y0 + y1 - window) / 2, CROP_SIDE / window

        # Drawn at a whole multiple of its size and then reduced, or fine detail would turn to noise.
        scale = pixels.shape[1] / image.width
        factor = min(math.ceil(scale / zoom), 4)
        step = zoom * factor / scale
        matrix = np.array([[step, 0, -left * scale * step], [0, step, -top * scale * step]])
        matrix[:, 2] += (step - 1) / 2  # OpenCV counts from the pixels' centres
        square = cv2.warpAffine(pixels, matrix, (CROP_SIDE * factor,) * 2, borderValue=(40, 40, 40))
        square = cv2.resize(square, (CROP_SIDE, CROP_SIDE), interpolation=cv2.INTER_AREA)

        a, b, c, d = (round((corner - origin) * zoom) for corner, origin in zip(box, (left, top) * 2, strict=True))
        shaded = cv2.convertScaleAbs(square, alpha=_OUTSIDE_BRIGHTNESS)
        shaded[b:d, a:c] = square[b:d, a:c]
        cv2.rectangle(shaded, (a - 1, b - 1), (c, d), (200, 200, 200))
        return _jpeg(shaded, 85)


def _jpeg(pixels: Array, quality: int) -> bytes:
    _, data = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return data.tobytes()
