"""Finding the images in a folder."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np
from PIL.Image import Image

from objdisco.base.aliases import Array
from objdisco.base.errors import ObjdiscoError
from objdisco.base.files import MARKER
from objdisco.data.dataset import Sample
from objdisco.images.decoding import IMAGE_SUFFIXES, upright_pixels

# Archivers, NAS boxes and Windows leave thumbnails and deleted files in these.
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})


def existing_folder(path: Path, key: str = "data.root") -> Path:
    """`path` made absolute, or an error that names the config key."""
    if not path.is_dir():
        raise ObjdiscoError(f"{key}: '{path}' {'is not a folder' if path.exists() else 'does not exist'}.")
    return path.absolute()


def find_images(root: Path) -> list[str]:
    """The names of the images in and below `root`, as `find_files` gives them."""
    return find_files(root, IMAGE_SUFFIXES)


def find_files(root: Path, suffixes: Collection[str]) -> list[str]:
    """The sorted names, relative to `root` and with forward slashes, of the files with these lower-case suffixes.

    Hidden files and folders, and folders that objdisco wrote, are left out. Links are followed, and a folder
    that can be reached in several ways is read once.
    """
    names: list[str] = []
    root = existing_folder(root)
    seen = set(root.resolve().parents)  # a link to one of these is a loop too
    waiting = [(root, "")]
    while waiting:
        folder, prefix = waiting.pop()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name, reverse=True)
        except OSError as error:
            raise ObjdiscoError(f"Cannot list the folder '{folder}': {error.strerror}.") from None
        if prefix and any(entry.name == MARKER for entry in entries):
            continue
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            if os.path.isdir(entry):
                # Links wait until last, so that a folder gets its real name.
                waiting.insert(0 if entry.is_symlink() else len(waiting), (Path(entry), f"{prefix}{entry.name}/"))
            # A broken link is listed, so that the run reports it. A pipe or device would never end.
            elif os.path.splitext(entry.name)[1].lower() in suffixes and (
                os.path.isfile(entry) or not os.path.exists(entry)
            ):
                names.append(prefix + entry.name)
    return sorted(names)


def as_samples(images: Path | str | Image | Iterable[Path | str | Array | Image | Sample]) -> tuple[Sample, ...]:
    """Samples from a folder or one file, or from any number of files, arrays or samples."""
    if isinstance(images, Path | str):
        root = Path(images).absolute()
        if root.is_file():
            return (Sample(root.name, root),)
        return tuple(Sample(name, root / name) for name in find_images(existing_folder(root, "images")))
    if isinstance(images, Image):
        images = [images]
    if isinstance(images, np.ndarray) and (images.ndim == 2 or (images.ndim == 3 and images.shape[2] <= 4)):
        images = [images]
    return tuple(_as_sample(image, index) for index, image in enumerate(images))


def _as_sample(image: Path | str | Array | Image | Sample, index: int) -> Sample:
    if isinstance(image, Sample):
        return image
    if isinstance(image, Path | str):
        return Sample(Path(image).as_posix(), Path(image).absolute())
    return Sample(f"image_{index}", upright_pixels(image) if isinstance(image, Image) else np.asarray(image))
