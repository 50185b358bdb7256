"""The one image loader: any supported file or array becomes upright 8-bit RGB."""

import errno
import functools
import importlib.util
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from objdisco.base.aliases import Array
from objdisco.base.errors import ObjdiscoError, UnreadableImageError

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".avif"}
    | {".heic", ".heif", ".pgm", ".ppm"}
)
MAX_PIXELS = 250_000_000
MAX_FILE_BYTES = 2**30
MAX_SIDE = 1024
"""Larger images are decoded at this size. No stage works at a finer one."""

# Pillow picks a decoder by content, and some of its others start outside programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "AVIF", "PPM")
_HEIC_BRANDS = (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1")
# Any other error is the drive's or the system's, and skipping on it would drop all the remaining images.
_FAULTS_OF_ONE_FILE = (errno.ENOENT, errno.EACCES, errno.EPERM, errno.EISDIR, errno.ELOOP, errno.ENAMETOOLONG)
_ALSO_WITHOUT_MEMORY = ("broken data stream", "could not create decoder")  # as libjpeg and libwebp fail
_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
Image.MAX_IMAGE_PIXELS = max(MAX_PIXELS, Image.MAX_IMAGE_PIXELS or 0)
warnings.filterwarnings("ignore", module=r"PIL\.(Image|\w+ImagePlugin)$")  # about metadata that we do not use


@dataclass(frozen=True)
class Header:
    """`width` and `height` are the upright image's, and `orientation` is EXIF's, from 1 to 8.

    A `plain` file is 8-bit grey or RGB with no EXIF, XMP or text, so every program shows the same picture.
    """

    width: int
    height: int
    orientation: int
    format: str
    plain: bool


@dataclass(frozen=True)
class Picture:
    """`pixels` is (h, w, 3) uint8 RGB, perhaps reduced. `width` and `height` are the upright original's."""

    pixels: Array
    width: int
    height: int


def load_image(source: Path | str | Array, max_side: int | None = MAX_SIDE) -> Picture:
    """Decode a file, or take an (h, w), (h, w, 3) or (h, w, 4) array of uint8, uint16, or floats in 0-1."""
    if isinstance(source, np.ndarray):
        image = _from_array(source)
        return _picture(image, image.size, max_side)
    return decode(read_bytes(Path(source)), Path(source), max_side)


def upright_pixels(image: Image.Image) -> Array:
    """(h, w, 3) uint8 of an image that Pillow has opened."""
    return np.asarray(_to_rgb(ImageOps.exif_transpose(image)))


def read_header(path: Path) -> Header:
    """Raises `UnreadableImageError`. A file whose header reads may still be damaged further on."""
    with _reading(path), path.open("rb") as file, _decoding(path):
        return _header(_open(file))


def read_bytes(path: Path) -> bytes:
    with _reading(path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UnreadableImageError(f"larger than the limit of {MAX_FILE_BYTES // 2**30} GB")
        return path.read_bytes()


def decode(data: bytes, path: Path, max_side: int | None = MAX_SIDE) -> Picture:
    """`data` is the content of the file `path`."""
    if data.startswith(b"\xff\xd8"):
        data = data.rstrip(b"\0")  # a broken download leaves zeros, which a JPEG decoder takes for pixels
    with _decoding(path):
        image = _open(io.BytesIO(data))
        header = _header(image)
        if max_side and max(image.size) > max_side:
            # A JPEG decodes at 1/2, 1/4 or 1/8 for a fraction of the time. The slack admits 4032 / 4.
            image.draft(None, _fit(image.size, max_side * 15 // 16))
        image.load()
        if header.orientation in _TRANSPOSES and header.format != "TIFF":
            # Not ImageOps.exif_transpose, which rewrites the EXIF data and fails on some cameras' files.
            image = image.transpose(_TRANSPOSES[header.orientation])
        return _picture(image, (header.width, header.height), max_side)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not path.parent.is_dir() or not any(path.parent.iterdir()):
            raise ObjdiscoError(f"Cannot read {path}: its folder is gone. Was a drive removed?") from None
        if error.errno not in _FAULTS_OF_ONE_FILE:
            raise ObjdiscoError(f"Cannot read {path}: {error.strerror}. Check its drive.") from None
        raise UnreadableImageError(f"cannot be read: {error.strerror}") from None


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    try:
        yield
    except UnreadableImageError:
        raise
    except Exception as error:  # decoders raise a dozen types for damaged files
        if isinstance(error, MemoryError) or "out of memory" in str(error).lower():
            raise ObjdiscoError(
                f"Out of memory while decoding {path}. Use a smaller n_jobs or, if that image is very large, reduce it."
            ) from None
        doubt = ", or too large for the memory" if str(error).startswith(_ALSO_WITHOUT_MEMORY) else ""
        raise UnreadableImageError(f"damaged{doubt}: {error}") from None


def _open(file: BinaryIO) -> Image.Image:
    start = file.read(12)
    if not start:
        raise UnreadableImageError("empty file")
    formats: tuple[str, ...] = _FORMATS
    if start[4:8] == b"ftyp" and start[8:] in _HEIC_BRANDS:
        _enable_heic()
        formats += ("HEIF",)
    too_large = UnreadableImageError(f"larger than the limit of {MAX_PIXELS // 10**6} megapixels")
    try:
        image = Image.open(file, formats=formats)
    except UnidentifiedImageError:
        raise UnreadableImageError("not an image, or in a format that is not supported") from None
    except Image.DecompressionBombError:
        raise too_large from None
    if image.width * image.height > MAX_PIXELS:
        raise too_large
    return image


@functools.cache
def _enable_heic() -> None:
    if importlib.util.find_spec("pillow_heif") is None:
        raise UnreadableImageError("a HEIC photo; to read these, run: pip install pillow-heif")
    import pillow_heif

    pillow_heif.register_heif_opener()


def _header(image: Image.Image) -> Header:
    if image.format == "PNG":
        image.load()  # its EXIF data may follow the pixels
    try:
        exif = image.getexif()
        orientation = next((known for known in _TRANSPOSES if known == exif.get(ExifTags.Base.Orientation)), 1)
    except Exception:  # viewers, too, show the pixels of a file with broken EXIF data
        exif, orientation = Image.Exif(), 1
    # Pillow turns a TIFF itself, and gives every other format as it is stored.
    size = image.size[::-1] if orientation >= 5 and image.format != "TIFF" else image.size
    has_metadata = bool(
        exif or getattr(image, "text", None) or image.info.keys() & {"exif", "xmp", "photoshop", "comment"}
    )
    plain = image.mode in ("L", "RGB") and not image.has_transparency_data and not has_metadata
    return Header(*size, orientation, str(image.format), plain)


def _fit(size: tuple[int, int], max_side: int) -> tuple[int, int]:
    scale = max_side / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _picture(image: Image.Image, size: tuple[int, int], max_side: int | None) -> Picture:
    image = _to_rgb(image)
    if max_side and max(image.size) > max_side:
        image = image.resize(_fit(size, max_side), Image.Resampling.BOX)
    return Picture(np.asarray(image), *size)


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        (bits, *_) = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (16,))
        image = Image.fromarray(_to_bytes(np.asarray(image), min(bits, 16)))
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_bytes(values: Array, bits: int = 16) -> Array:
    """Deep samples scaled to 8 bits. Pillow's own conversion would clip them to white."""
    if values.dtype.kind != "f" and values.min() >= 0 and values.max() < 2**bits:
        return (values >> (bits - 8)).astype(np.uint8)
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    low, high = min(0.0, float(values.min())), max(1.0, float(values.max()))
    return np.asarray(np.rint((values - low) * (255 / (high - low))), dtype=np.uint8)


def _from_array(array: Array) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise ObjdiscoError(f"An image array must be (h, w), (h, w, 3) or (h, w, 4), not {array.shape}.")
    if array.dtype.kind in "iu" and array.dtype != np.uint16 and array.min() >= 0 and array.max() < 256:
        array = array.astype(np.uint8)
    return Image.fromarray(array if array.dtype in (np.uint8, np.bool_) else _to_bytes(array))
