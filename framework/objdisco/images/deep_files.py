"""Files with more than 8 bits a sample. Pillow keeps only the top 8 of a colour, and cannot open most floats."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image

from objdisco.base.aliases import Array
from objdisco.base.errors import UnreadableImageError
from objdisco.images.faults import MAX_PIXELS, too_large
from objdisco.images.levels import to_bytes

if TYPE_CHECKING:
    from tifffile import TiffPage

TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_GDAL_NODATA = 42113
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2


@dataclass(frozen=True)
class TiffFacts:
    """The first page's stored size, and what else a header needs. `n_pages` leaves out reduced copies."""

    size: tuple[int, int]
    is_deep: bool
    orientation: int
    n_pages: int
    times: dict[int, object]
    profile: bytes | None


def tiff_facts(file: BinaryIO) -> TiffFacts | None:
    """None if tifffile cannot make sense of the file. Pillow then says what is wrong with it."""
    try:
        with _first_page(file) as page:
            bits = int(np.max(page.bitspersample))
            is_deep = (bits > 8 or page.sampleformat != 1) and page.photometric in (
                _WHITE_IS_ZERO,
                _BLACK_IS_ZERO,
                _RGB,
            )
            exif = page.tags.valueof("ExifTag", {})
            times = {
                int(tag): exif.get(tag.name)
                for tag in (ExifTags.Base.DateTimeOriginal, ExifTags.Base.OffsetTimeOriginal)
            }
            size, profile = (page.imagewidth, page.imagelength), page.tags.valueof("InterColorProfile")
            orientation = int(page.tags.valueof("Orientation", 1))
            # ImageJ writes the pages of a large stack without their headers.
            n_pages = int((page.parent.imagej_metadata or {}).get("images", 0))
            n_pages = n_pages or sum(not getattr(each, "subfiletype", 0) & 0b101 for each in page.parent.pages)
            return TiffFacts(size, is_deep, orientation, max(1, n_pages), times, profile)
    except OSError:
        raise
    except Exception:
        return None


def deep_tiff(data: bytes) -> Image.Image:
    """The first page in 8 bits, as it is stored. Of several bands that are not colours, the first three."""
    with _first_page(io.BytesIO(data)) as page:
        if page.size > 4 * MAX_PIXELS:
            raise too_large()
        if any(start + size > len(data) for start, size in zip(page.dataoffsets, page.databytecounts, strict=True)):
            raise UnreadableImageError("damaged: the file is cut short")
        values = _samples(page, data)
        has_alpha = bool(page.extrasamples) and page.extrasamples[0] in (1, 2)
        n_colours = 3 if page.photometric == _RGB or (values.shape[2] >= 3 and not has_alpha) else 1
        no_data = None
        with suppress(TypeError, ValueError):
            no_data = float(page.tags.valueof(_GDAL_NODATA))
        pixels = to_bytes(values[..., : n_colours + has_alpha], no_data, page.photometric == _WHITE_IS_ZERO)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def deep_colour(data: bytes) -> Image.Image:
    """A 16-bit colour PNG or PPM in 8 bits, as it is stored."""
    return Image.fromarray(to_bytes(_by_opencv(data)))


def _samples(page: "TiffPage", data: bytes) -> Array:
    """(h, w, bands). tifffile knows every layout, but leaves LZW and packed bits to a large optional package."""
    try:
        values = page.asarray(squeeze=False, maxworkers=1)  # (planes, depth, h, w, bands)
        return np.moveaxis(values[:, 0], 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    except (ValueError, NotImplementedError, ImportError, AttributeError, KeyError):
        if page.samplesperpixel > 1 and page.planarconfig != 1:
            raise UnreadableImageError(
                "a TIFF of separate bands in this compression needs: pip install imagecodecs"
            ) from None
    stored = bytearray(data)
    if tag := page.tags.get("Orientation"):  # OpenCV would turn the picture
        stored[tag.valueoffset : tag.valueoffset + 2] = (1).to_bytes(2, "little" if data[:2] == b"II" else "big")
    if page.samplesperpixel == 1:
        with suppress(OSError, ValueError), Image.open(io.BytesIO(stored), formats=["TIFF"]) as image:
            if page.parent.byteorder == "<" and page.dtype in (
                np.uint16,
                np.int16,
                np.float32,
            ):  # it alone has Zstandard
                return np.asarray(image)[..., None]
    return _by_opencv(stored)


def _by_opencv(data: bytes | bytearray) -> Array:
    """(h, w, bands), with red first."""
    values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise UnreadableImageError("damaged, or a TIFF whose compression needs: pip install imagecodecs")
    return values[..., None] if values.ndim == 2 else values[..., [2, 1, 0, 3][: values.shape[2]]]


@contextmanager
def _first_page(file: BinaryIO) -> Iterator["TiffPage"]:
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        yield tiff.pages.first
