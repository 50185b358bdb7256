"""From the pixels that labels were drawn on to those of the upright image."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from objdisco import Array, Box, UnreadableImageError, VideoFrame, read_header

ImageFile = Path | VideoFrame


@dataclass(frozen=True)
class Frame:
    """The size that labels refer to, and the EXIF orientation that brings them upright."""

    width: int
    height: int
    orientation: int = 1

    @classmethod
    def of(cls, image: ImageFile, stated: tuple[float, float] = (0, 0)) -> Frame | None:
        """None for an unreadable image, which the run will skip. `stated` is the size in the label file, if any.

        Some tools ignore EXIF rotation, and that size gives them away.
        """
        try:
            header = read_header(image)
        except UnreadableImageError:
            return None
        width, height = header.width, header.height
        if stated[0] in (0, width) and stated[1] in (0, height):
            return cls(width, height)
        if header.orientation >= 5 and stated[0] in (0, height) and stated[1] in (0, width):
            return cls(height, width, header.orientation)
        name = (image.path if isinstance(image, VideoFrame) else image).name
        raise ValueError(f"the labels are for {stated[0]:g} x {stated[1]:g} pixels, but {name} is {width} x {height}")

    @property
    def upright_shape(self) -> tuple[int, int]:
        return (self.height, self.width) if self.orientation == 1 else (self.width, self.height)

    def box(self, x0: float, y0: float, x1: float, y1: float) -> Box:
        if x0 > self.width or y0 > self.height or x1 < 0 or y1 < 0:
            raise ValueError(f"the box lies outside the image, which is {self.width} x {self.height}")
        if self.orientation in (7, 8):
            x0, x1 = self.width - x1, self.width - x0
        if self.orientation in (6, 7):
            y0, y1 = self.height - y1, self.height - y0
        return (x0, y0, x1, y1) if self.orientation == 1 else (y0, x0, y1, x1)

    def mask(self, values: Array) -> Array:
        turned = values[:: -1 if self.orientation in (6, 7) else 1, :: -1 if self.orientation in (7, 8) else 1]
        return values if self.orientation == 1 else turned.T
