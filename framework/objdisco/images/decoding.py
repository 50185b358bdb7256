"""The one image loader: any supported file, video frame or array becomes upright 8-bit sRGB."""

import functools
import importlib.util
import io
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from objdisco.base.aliases import Array
from objdisco.base.errors import ObjdiscoError, UnreadableImageError
from objdisco.data.dataset import Source, VideoFrame
from objdisco.images.deep_files import TIFF_STARTS, TiffFacts, deep_colour, deep_tiff, tiff_facts
from objdisco.images.faults import MAX_PIXELS, decoding, reading, too_large
from objdisco.images.levels import to_bytes
from objdisco.images.library_settings import our_library_settings
from objdisco.images.profiles import changes_colours, to_srgb
from objdisco.images.video import read_frame, time_taken

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".avif"}
    | {".heic", ".heif", ".pgm", ".ppm"}
)
MAX_FILE_BYTES = 2**30
MAX_SIDE = 1024
"""Larger images are decoded at this size. No stage works at a finer one."""

# Pillow picks a decoder by content, and some of its others start outside programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "AVIF", "PPM")
_HEIC_BRANDS = (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1")
_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Header:
    """`width` and `height` are the upright image's, and `orientation` is EXIF's, from 1 to 8.

    With `as_stored`, the file holds upright 8-bit grey or sRGB, so its pixels without the metadata are those that
    `load_image` gives. A `plain` file also has no EXIF, XMP or text, so every program shows the same picture.
    `taken` is the camera's time, with a time zone only if the file states one. Of `n_pages`, the first is read.
    A video's frame has the `format` VIDEO.
    """

    width: int
    height: int
    orientation: int
    format: str
    plain: bool
    taken: datetime | None = None
    n_pages: int = 1
    as_stored: bool = False


@dataclass(frozen=True)
class Picture:
    """`pixels` is (h, w, 3) uint8 RGB, perhaps reduced. `width` and `height` are the upright original's."""

    pixels: Array
    width: int
    height: int


def load_image(source: Source | str, max_side: int | None = MAX_SIDE) -> Picture:
    """Decode a file or a video's frame, or take an (h, w), (h, w, 3) or (h, w, 4) array of integers or floats."""
    if isinstance(source, np.ndarray | VideoFrame):
        image = read_frame(source) if isinstance(source, VideoFrame) else _from_array(source)
        return _picture(image, image.size, max_side)
    return decode(read_bytes(Path(source)), Path(source), max_side)


def upright_pixels(image: Image.Image) -> Array:
    """(h, w, 3) uint8 of an image that Pillow has opened."""
    return _picture(ImageOps.exif_transpose(image), image.size, None, image.info.get("icc_profile")).pixels


def read_header(source: Path | VideoFrame) -> Header:
    """Raises `UnreadableImageError`. A file whose header reads may still be damaged further on."""
    if isinstance(source, VideoFrame):
        return Header(*read_frame(source).size, 1, "VIDEO", False, time_taken(source))
    with reading(source), source.open("rb") as file, decoding(source), our_library_settings():
        return _open(file)[1]


def read_bytes(path: Path) -> bytes:
    with reading(path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UnreadableImageError(f"larger than the limit of {MAX_FILE_BYTES // 2**30} GB")
        return path.read_bytes()


def decode(data: bytes, path: Path, max_side: int | None = MAX_SIDE) -> Picture:
    """`data` is the content of the file `path`."""
    if data.startswith(b"\xff\xd8"):
        data = data.rstrip(b"\0")  # a broken download leaves zeros, which a JPEG decoder takes for pixels
    with decoding(path), our_library_settings():
        opened, header = _open(io.BytesIO(data))
        if isinstance(opened, TiffFacts):
            image, profile, is_upright = deep_tiff(data), opened.profile, False
        else:
            image, profile, is_upright = opened, opened.info.get("icc_profile"), header.format == "TIFF"
            if max_side and max(image.size) > max_side:
                # A JPEG decodes at 1/2, 1/4 or 1/8 for a fraction of the time. The slack admits 4032 / 4.
                image.draft(None, _fit(image.size, max_side * 15 // 16))
            image.load()
            if (_is_deep_png(data) or _is_deep_ppm(data)) and not image.mode.startswith("I"):
                image = deep_colour(data)
        if header.orientation in _TRANSPOSES and not is_upright:
            # Not ImageOps.exif_transpose, which rewrites the EXIF data and fails on some cameras' files.
            image = image.transpose(_TRANSPOSES[header.orientation])
        return _picture(image, (header.width, header.height), max_side, profile)


def _open(file: BinaryIO) -> tuple[Image.Image | TiffFacts, Header]:
    """The image as Pillow has opened it, or the facts of a TIFF whose samples are too deep for Pillow."""
    start = file.read(1024)
    if not start:
        raise UnreadableImageError("empty file")
    tiff = tiff_facts(file) if start.startswith(TIFF_STARTS) else None
    if tiff and tiff.is_deep:
        if tiff.size[0] * tiff.size[1] > MAX_PIXELS:
            raise too_large()
        orientation = tiff.orientation if tiff.orientation in _TRANSPOSES else 1
        size = tiff.size[::-1] if orientation >= 5 else tiff.size
        return tiff, Header(*size, orientation, "TIFF", False, _taken(tiff.times), tiff.n_pages)
    formats: tuple[str, ...] = _FORMATS
    if start[4:8] == b"ftyp" and start[8:12] in _HEIC_BRANDS:
        _enable_heic()
        formats += ("HEIF",)
    try:
        image = Image.open(file, formats=formats)
    except UnidentifiedImageError:
        raise UnreadableImageError("not an image, or in a format that is not supported") from None
    except Image.DecompressionBombError:
        raise too_large() from None
    if image.width * image.height > MAX_PIXELS:
        raise too_large()
    return image, _header(image, tiff.n_pages if tiff else _n_frames(image), _is_deep_png(start) or _is_deep_ppm(start))


def _is_deep_png(start: bytes) -> bool:
    return start.startswith(b"\x89PNG") and start[24] == 16


def _is_deep_ppm(data: bytes) -> bool:
    found = re.match(rb"P6(?:(?:\s|#.*\n)+(\d+)){3}", data[:1024])
    return bool(found and int(found[1]) > 255)


@functools.cache
def _enable_heic() -> None:
    if importlib.util.find_spec("pillow_heif") is None:
        raise UnreadableImageError("a HEIC photo; to read these, run: pip install pillow-heif")
    import pillow_heif

    pillow_heif.register_heif_opener()


def _n_frames(image: Image.Image) -> int:
    """A JPEG's further pictures are previews and depth maps."""
    with suppress(Exception):  # damage after the first frame does not cost it
        return 1 if image.format == "MPO" else int(getattr(image, "n_frames", 1))
    return 1


def _header(image: Image.Image, n_pages: int, is_deep: bool) -> Header:
    if image.format == "PNG":
        image.load()  # its EXIF data may follow the pixels
    exif, orientation, taken = Image.Exif(), 1, None
    with suppress(Exception):  # viewers, too, show the pixels of a file with broken EXIF data
        exif = image.getexif()
        orientation = next((known for known in _TRANSPOSES if known == exif.get(ExifTags.Base.Orientation)), 1)
        taken = _taken({**exif, **exif.get_ifd(ExifTags.IFD.Exif)})
    # Pillow turns a TIFF itself, and gives every other format as it is stored.
    size = image.size[::-1] if orientation >= 5 and image.format != "TIFF" else image.size
    has_metadata = bool(
        exif or getattr(image, "text", None) or image.info.keys() & {"exif", "xmp", "photoshop", "comment"}
    )
    as_stored = (
        image.mode in ("L", "RGB")
        and not (image.has_transparency_data or orientation != 1 or is_deep or n_pages > 1)
        and not changes_colours(image.info.get("icc_profile"), image.mode)
    )
    return Header(*size, orientation, str(image.format), as_stored and not has_metadata, taken, n_pages, as_stored)


def _taken(tags: Mapping[int, object]) -> datetime | None:
    """EXIF's plain DateTime is that of the last edit, so it is not used."""
    names = ExifTags.Base
    time, offset = (str(tags.get(tag) or "").strip("\0 ") for tag in (names.DateTimeOriginal, names.OffsetTimeOriginal))
    time = time or str(tags.get(names.DateTimeDigitized) or "").strip("\0 ")
    time = time[:10].replace(":", "-").replace("/", "-") + time[10:]
    for text in (time + offset, time):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    return None


def _fit(size: tuple[int, int], max_side: int) -> tuple[int, int]:
    scale = max_side / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _picture(image: Image.Image, size: tuple[int, int], max_side: int | None, profile: bytes | None = None) -> Picture:
    image = _opaque(image)
    if max_side and max(image.size) > max_side:
        image = image.resize(_fit(size, max_side), Image.Resampling.BOX)
    image = to_srgb(image, profile)
    return Picture(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), *size)


def _opaque(image: Image.Image) -> Image.Image:
    """The image in 8-bit grey, RGB or CMYK."""
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(to_bytes(np.asarray(image)))
    if image.has_transparency_data:
        layer = image if image.mode in ("RGBA", "LA") else image.convert("RGBA")
        image = Image.new(layer.mode[:-1], image.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def _from_array(array: Array) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise ObjdiscoError(f"An image array must be (h, w), (h, w, 3) or (h, w, 4), not {array.shape}.")
    if array.dtype.kind in "iu" and array.dtype != np.uint16 and array.min() >= 0 and array.max() < 256:
        array = array.astype(np.uint8)
    return Image.fromarray(array if array.dtype in (np.uint8, np.bool_) else to_bytes(array))
