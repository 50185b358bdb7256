"""Copies of a run's images under flat, unique names, upright and without metadata."""

import re
import shutil
import unicodedata
from pathlib import Path

from PIL import Image

from objdisco import Array, ObjdiscoError, PredictedImage, RunFolder, UnreadableImageError, load_image, read_header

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
    try:
        picture = load_image(run.source(image.file_name), max_side=None)
    except ObjdiscoError as error:
        raise _unusable(run, image, str(error).rstrip(".")) from None
    if (picture.width, picture.height) != (image.width, image.height):
        raise _unusable(run, image, "its size has changed since the run")
    return picture.pixels


def save_copy(run: RunFolder, image: PredictedImage, folder: Path, stem: str, only_jpeg: bool = False) -> str:
    """Returns the new file's name. A plain JPEG or PNG keeps its bytes."""
    source, kind, plain = run.source(image.file_name), "PNG", False
    if isinstance(source, Path) and source.is_file():
        try:
            header = read_header(source)
        except UnreadableImageError as error:
            raise _unusable(run, image, str(error)) from None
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


def _unusable(run: RunFolder, image: PredictedImage, problem: str) -> ObjdiscoError:
    return ObjdiscoError(
        f"Cannot export the image '{image.file_name}' of '{run.path}': {problem}. "
        "If the images have moved, add data.root=FOLDER."
    )
