"""Masks for the objects that the user clicks on or draws a box around."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from objdisco import Array, Box, ObjdiscoError, Rle, decode_window, encode_window
from objdisco_plugins.objects.outliner import Outliner
from objdisco_plugins.review.pictures import Pictures

_KEPT_OUTLINERS = 8


class Window(NamedTuple):
    """The part of an image that the user has zoomed in on. The network sees small objects better in that alone."""

    image: int
    shape: tuple[int, int]
    x0: int
    y0: int
    x1: int
    y1: int

    @classmethod
    def of(cls, image: int, shape: tuple[int, int], view: Box | None, holding: Box | None = None) -> "Window":
        """The whole image, unless there is a `view` that has an area and holds the given box."""
        whole = 0, 0, shape[1], shape[0]
        x0, y0, x1, y1 = np.clip(view or whole, 0, whole[2:] * 2).astype(int).tolist()
        left, top, right, bottom = holding or (x0, y0, x1, y1)
        fits = x0 <= left < right <= x1 and y0 <= top < bottom <= y1
        return cls(image, shape, *((x0, y0, x1, y1) if fits else whole))


class Outliners:
    """An outliner takes about a second to make, so each window's is made in the background as it comes into view."""

    def __init__(self, pictures: Pictures, make: Callable[[Array], Outliner]) -> None:
        self._pictures, self._make = pictures, make
        self._worker = ThreadPoolExecutor(1, "outliner")
        self._made: dict[Window, Future[Outliner]] = {}
        self._lock = threading.Lock()

    def prepare(self, window: Window) -> "Future[Outliner]":
        with self._lock:
            future = self._made.pop(window, None) or self._worker.submit(self._outliner, window)
            self._made[window] = future
            if len(self._made) > _KEPT_OUTLINERS:
                del self._made[next(iter(self._made))]
            return future

    def drop_waiting(self) -> None:
        """Someone who pages quickly through images must not queue up work for those left behind."""
        with self._lock:
            self._made = {window: future for window, future in self._made.items() if not future.cancel()}

    def at_point(self, window: Window, x: float, y: float) -> Rle:
        try:
            found = self._ready(window).at_point(x - window.x0, y - window.y0)
        except ObjdiscoError as error:
            raise ObjdiscoError(f"A click cannot outline objects here, so drag a box instead. {error}") from None
        if (mask := _in_image(found, window, window[2:])) is None:
            raise ObjdiscoError("No object was found at that point. Drag a box around it instead.")
        return mask

    def in_box(self, window: Window, box: Box) -> Rle | None:
        """The object's mask within the box, or None if there is no network to find one, or it finds none."""
        x0, y0, x1, y1 = np.subtract(box, (window.x0, window.y0) * 2).tolist()
        try:
            return _in_image(self._ready(window).in_box((x0, y0, x1, y1)), window, box)
        except ObjdiscoError:
            return None

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    def _ready(self, window: Window) -> Outliner:
        try:
            return self.prepare(window).result()
        except CancelledError:  # the user moved on before this click was answered, and it still counts
            return self._outliner(window)

    def _outliner(self, window: Window) -> Outliner:
        return self._make(self._pictures.pixels(window.image)[window.y0 : window.y1, window.x0 : window.x1])


def _in_image(mask: Rle, window: Window, limits: Box) -> Rle | None:
    """A mask of the window as one of the image, cut to the `limits`. None if nothing is left."""
    pixels, (x, y) = decode_window(mask)
    x, y = x + window.x0, y + window.y0
    left, top, right, bottom = (np.rint(limits).astype(int) - (x, y) * 2).clip(min=0).tolist()
    pixels = pixels[top:bottom, left:right]
    return encode_window(pixels, (x + left, y + top), window.shape) if pixels.any() else None
