"""Finding the images in a folder."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from objdisco.aliases import Array
from objdisco.dataset import Sample
from objdisco.decoding import IMAGE_SUFFIXES
from objdisco.errors import ObjdiscoError
from objdisco.files import MARKER

# Archivers, NAS boxes and Windows leave thumbnails and deleted files in these.
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})


def existing_folder(path: Path, key: str = "data.root") -> Path:
    """`path` made absolute, or an error that names the config key."""
    if not path.is_dir():
        raise ObjdiscoError(f"{key}: '{path}' {'is not a folder' if path.exists() else 'does not exist'}.")
    return path.absolute()


def find_images(root: Path) -> list[str]:
    """The sorted names, relative to `root` and with forward slashes, of the images in and below it.

    Hidden files and folders, and folders that objdisco wrote, are left out. Links are followed, and a folder
    that can be reached in several ways is read once.
    """
    names: list[str] = []
    seen = set()
    waiting = [existing_folder(root)]
    while waiting:
        folder = waiting.pop()
        if folder.resolve() in seen:
            continue
        seen.add(folder.resolve())
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name, reverse=True)
        except OSError as error:
            raise ObjdiscoError(f"Cannot list the folder '{folder}': {error.strerror}.") from None
        if len(seen) > 1 and any(entry.name == MARKER for entry in entries):
            continue
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            path = Path(entry)
            if os.path.isdir(path):
                # Links wait until last, so that a folder gets its real name.
                waiting.insert(0 if entry.is_symlink() else len(waiting), path)
            elif path.suffix.lower() in IMAGE_SUFFIXES and (entry.is_symlink() or entry.is_file()):
                names.append(path.relative_to(root.absolute()).as_posix())
    return sorted(names)


def as_samples(images: Path | str | Iterable[Path | str | Array | Sample]) -> tuple[Sample, ...]:
    """Samples from a folder or one file, or from any number of files, arrays or samples."""
    if isinstance(images, Path | str):
        root = Path(images).absolute()
        if root.is_file():
            return (Sample(root.name, root),)
        return tuple(Sample(name, root / name) for name in find_images(existing_folder(root, "images")))
    if isinstance(images, np.ndarray) and (images.ndim == 2 or (images.ndim == 3 and images.shape[2] <= 4)):
        images = [images]
    return tuple(_as_sample(image, index) for index, image in enumerate(images))


def _as_sample(image: Path | str | Array | Sample, index: int) -> Sample:
    if isinstance(image, Sample):
        return image
    if isinstance(image, Path | str):
        return Sample(Path(image).as_posix(), Path(image).absolute())
    return Sample(f"image_{index}", np.asarray(image))
