"""Masks for the objects that the user clicks on or draws a box around."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

import numpy as np

from objdisco import Array, Box, ObjdiscoError, Rle, decode_mask, encode_window, mask_area
from objdisco_plugins.review.pictures import Pictures
from objdisco_plugins.review.teaching import Outliner

_KEPT_IMAGES = 6


class Outliners:
    """An outliner takes about a second to make, so each image's is made in the background as the image opens."""

    def __init__(self, pictures: Pictures, make: Callable[[Array], Outliner]) -> None:
        self._pictures, self._make = pictures, make
        self._worker = ThreadPoolExecutor(1, "outliner")
        self._made: dict[int, Future[Outliner]] = {}
        self._lock = threading.Lock()

    def prepare(self, index: int) -> "Future[Outliner]":
        with self._lock:
            future = self._made.pop(index, None) or self._worker.submit(self._outliner, index)
            self._made[index] = future
            if len(self._made) > _KEPT_IMAGES:
                del self._made[next(iter(self._made))]
            return future

    def drop_waiting(self) -> None:
        """Someone who pages quickly through images must not queue up work for those left behind."""
        with self._lock:
            self._made = {index: future for index, future in self._made.items() if not future.cancel()}

    def at_point(self, index: int, x: float, y: float) -> Rle:
        try:
            mask = self._ready(index).at_point(x, y)
        except ObjdiscoError as error:
            raise ObjdiscoError(f"A click cannot outline objects here, so drag a box instead. {error}") from None
        if not mask_area(mask):
            raise ObjdiscoError("No object was found at that point. Drag a box around it instead.")
        return mask

    def in_box(self, index: int, box: Box) -> Rle | None:
        """The object's mask within the box, or None if there is no network to find one, or it finds none."""
        try:
            mask = self._ready(index).in_box(box)
        except ObjdiscoError:
            return None
        x0, y0, x1, y1 = np.rint(box).astype(int)
        window = decode_mask(mask)[y0:y1, x0:x1]
        return encode_window(window, (x0, y0), (mask["size"][0], mask["size"][1])) if window.any() else None

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    def _ready(self, index: int) -> Outliner:
        try:
            return self.prepare(index).result()
        except CancelledError:  # the user moved on before this click was answered, and it still counts
            return self._outliner(index)

    def _outliner(self, index: int) -> Outliner:
        return self._make(self._pictures.pixels(index))
