"""Finding the image that a label belongs to."""

import posixpath
import unicodedata
from collections import defaultdict
from pathlib import Path

from objdisco import ObjdiscoError, list_folder


def stem_of(name: str) -> str:
    return posixpath.splitext(name)[0]


def normalised(name: str) -> str:
    """Windows writes backslashes, and macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", posixpath.normpath(name.strip().replace("\\", "/")))


class ImageIndex:
    """The images in and below `root`. Lookups give a name in `names`, or None, or a ValueError if it is in doubt."""

    def __init__(self, root: Path, every_seconds: float = 1.0) -> None:
        listing = list_folder(root, every_seconds)
        self.root, self.sources, self.notes = listing.root, listing.sources, listing.notes
        self.names = list(self.sources)
        if not self.names:
            raise ObjdiscoError(" ".join([f"There is no image in or below '{root}'.", *self.notes]))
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
