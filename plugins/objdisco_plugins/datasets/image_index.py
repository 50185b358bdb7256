"""Finding the image that a label belongs to."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from objdisco import ObjdiscoError, find_images


def stem_of(name: str) -> str:
    return posixpath.splitext(name)[0]


def normalised(name: str) -> str:
    """Windows writes backslashes, and macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", posixpath.normpath(name.strip().replace("\\", "/")))


class ImageIndex:
    """The images in and below `root`. Lookups give a name in `names`, or None, or a ValueError if it is in doubt."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.names = find_images(root)
        if not self.names:
            raise ObjdiscoError(f"There is no image in or below '{root}'.")
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._by_last_part: dict[str, list[str]] = defaultdict(list)
        for name in self.names:
            key = normalised(name)
            self._by_name[key].append(name)
            self._by_stem[stem_of(key)].append(name)
            self._by_last_part[posixpath.basename(key)].append(name)

    def named(self, name: str) -> str | None:
        found = self._by_name.get(normalised(name), [])
        return name if name in found else _only(name, found)

    def with_stem(self, stem: str) -> str | None:
        return _only(stem, self._by_stem.get(normalised(stem), []))

    def moved(self, path: str) -> str | None:
        """The image whose name ends `path`, which was written on another machine, or ends with it."""
        key = f"/{normalised(path).lstrip('/')}"
        namesakes = {name: f"/{normalised(name)}" for name in self._by_last_part.get(posixpath.basename(key), ())}
        return _only(path, [name for name, own in namesakes.items() if key.endswith(own) or own.endswith(key)])


def _only(wanted: str, found: list[str]) -> str | None:
    if len(found) > 1:
        raise ValueError(f"'{wanted}' could be '{found[0]}' or '{found[1]}'. Rename one of them")
    return found[0] if found else None


def note_of(names: Iterable[str], what: str) -> list[str]:
    """A note that counts `names` and gives the first, or no note if there are none."""
    names = list(names)
    return [f"{what}: {len(names)}, such as {names[0]}."] if names else []
