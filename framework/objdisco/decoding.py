"""The one image loader: any supported file or array becomes upright 8-bit RGB."""

import functools
import importlib.util
import io
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from objdisco.aliases import Array
from objdisco.errors import ObjdiscoError, UnreadableImageError

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".avif"}
    | {".heic", ".heif", ".pgm", ".ppm"}
)
MAX_PIXELS = 250_000_000
MAX_SIDE = 1024
"""Larger images are decoded at this size. No stage works at a finer one."""

# Pillow picks a decoder by content, and some of its others start outside programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "AVIF", "PPM")
_HEIC_BRANDS = (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1")
_TURNED_ORIENTATIONS = (5, 6, 7, 8)
Image.MAX_IMAGE_PIXELS = max(MAX_PIXELS, Image.MAX_IMAGE_PIXELS or 0)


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
    return decode(read_bytes(Path(source)), max_side)


def image_size(path: Path) -> tuple[int, int]:
    """The upright width and height, without decoding the pixels."""
    try:
        return _upright_size(_open(read_bytes(path)))
    except (OSError, ValueError, SyntaxError) as error:
        raise UnreadableImageError(f"damaged: {error}") from None


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        if not path.parent.is_dir() or not any(path.parent.iterdir()):
            raise ObjdiscoError(f"Cannot read {path}: its folder is gone. Was a drive removed?") from None
        raise UnreadableImageError(f"cannot be read: {error.strerror}") from None


def decode(data: bytes, max_side: int | None = MAX_SIDE) -> Picture:
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow warns about metadata that we do not use
            image = _open(data)
            size = _upright_size(image)
            if max_side and max(image.size) > max_side:
                # A JPEG decodes at 1/2, 1/4 or 1/8 for a fraction of the time. The slack admits 4032 / 4.
                image.draft(None, _fit(image.size, max_side * 15 // 16))
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return _picture(image, size, max_side)
    except (UnreadableImageError, MemoryError):
        raise
    except Exception as error:  # decoders raise a dozen types for damaged files
        raise UnreadableImageError(f"damaged: {error}") from None


def _open(data: bytes) -> Image.Image:
    if not data:
        raise UnreadableImageError("empty file")
    formats: tuple[str, ...] = _FORMATS
    if data[4:8] == b"ftyp" and data[8:12] in _HEIC_BRANDS:
        _enable_heic()
        formats += ("HEIF",)
    too_large = UnreadableImageError(f"larger than the limit of {MAX_PIXELS // 10**6} megapixels")
    try:
        image = Image.open(io.BytesIO(data), formats=formats)
    except Image.UnidentifiedImageError:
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


def _upright_size(image: Image.Image) -> tuple[int, int]:
    # Pillow reports a TIFF's size already turned, and every other format's as stored.
    turned = image.getexif().get(ExifTags.Base.Orientation) in _TURNED_ORIENTATIONS
    return (image.height, image.width) if turned and image.format != "TIFF" else image.size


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
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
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
    if array.dtype.kind == "i" and array.min() >= 0 and array.max() < 256:
        array = array.astype(np.uint8)
    return Image.fromarray(array if array.dtype in (np.uint8, np.bool_) else _to_bytes(array))
