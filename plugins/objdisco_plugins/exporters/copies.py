"""Copies of a run's images under flat, unique names, upright and without metadata."""

import re
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from objdisco import Array, ObjdiscoError, PredictedImage, RunFolder, load_image, read_header

_MAX_STEM_BYTES = 120
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)
_LOSSLESS = ("PNG", "BMP", "TIFF", "GIF", "PPM")


class UniqueNames:
    """Names that every file system takes, and that differ also where case and accents' encoding are ignored."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def of(self, text: str) -> str:
        safe = re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFC", text)).lstrip("-")
        safe = safe.encode()[-_MAX_STEM_BYTES:].decode(errors="ignore")
        name = safe = f"_{safe}" if not safe or _WINDOWS_DEVICES.fullmatch(safe) else safe
        number = 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{safe}_{number}"
        self._taken.add(name.casefold())
        return name

    def stem(self, image: PredictedImage) -> str:
        """`a/b.jpg` gives `a_b`."""
        return self.of(image.file_name.rpartition(".")[0] or image.file_name)


def pixels_of(run: RunFolder, image: PredictedImage) -> Array:
    """At full size."""
    with _reading(run, image):
        picture = load_image(run.source(image.file_name), max_side=None)
        if (picture.width, picture.height) != (image.width, image.height):
            raise ObjdiscoError("its size has changed since the run")
    return picture.pixels


def save_copy(run: RunFolder, image: PredictedImage, folder: Path, stem: str, only_jpeg: bool = False) -> str:
    """Returns the new file's name. A plain JPEG or PNG keeps its bytes."""
    kind, plain = "PNG", False
    with _reading(run, image):
        if isinstance(source := run.source(image.file_name), Path):
            header = read_header(source)
            kind, plain = header.format, header.plain and (header.width, header.height) == (image.width, image.height)
    target = "PNG" if kind in _LOSSLESS and not only_jpeg else "JPEG"
    path = folder / f"{stem}.{'png' if target == 'PNG' else 'jpg'}"
    folder.mkdir(parents=True, exist_ok=True)
    if plain and kind == target:
        shutil.copyfile(str(source), path)
    else:
        save_pixels(pixels_of(run, image), path)
    return path.name


def save_pixels(pixels: Array, path: Path) -> None:
    Image.fromarray(pixels).save(path, quality=95, compress_level=1)


@contextmanager
def _reading(run: RunFolder, image: PredictedImage) -> Iterator[None]:
    try:
        yield
    except ObjdiscoError as error:
        raise ObjdiscoError(
            f"Cannot export the image '{image.file_name}' of '{run.path}': {str(error).rstrip('.')}. "
            "If the images have moved, add data.root=FOLDER."
        ) from None
