"""Finding the image that a label belongs to."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import unquote

from objdisco import ObjdiscoError, list_folder

_SPLIT = r"(?:obj_)?(train|val|valid|validation|test)(?:\d*|_data|ing|[_-]?set)"
_LAYOUT = re.compile(
    rf"{_SPLIT}|images|labels|annotations|jpegimages|pngimages|data|default|obj_\w+_data", re.IGNORECASE
)
_OTHER_MACHINE = re.compile(r"/|\.\./|\w+:")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(?:-|__)")  # Label Studio's
_UPLOAD_SUFFIX = re.compile(
    r"(?:_(jpe?g|png|bmp|tiff?|webp|heic))?\.rf\.[0-9a-z]{16,}(\.\w+)?$", re.IGNORECASE
)  # Roboflow's


def stem_of(name: str) -> str:
    return posixpath.splitext(name)[0]


def normalised(name: str) -> str:
    """Windows writes backslashes, and macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", posixpath.normpath(name.strip().replace("\\", "/")))


def is_layout_folder(name: str) -> bool:
    """Whether this is a folder that a format prescribes, such as `images` or `train`, and not one of the user's."""
    return bool(_LAYOUT.fullmatch(name))


def split_of(name: str) -> str | None:
    """`train`, `val` or `test`, if one of the folders in this path is called so."""
    found = (re.fullmatch(_SPLIT, folder.lower()) for folder in name.split("/")[:-1])
    return next(("val" if match[1].startswith("val") else match[1] for match in found if match), None)


class Names:
    """Images' names. Lookups give one of `names`, or None, or a ValueError if it is in doubt."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._by_last_stem: dict[str, list[str]] = defaultdict(list)
        for name in self.names:
            key = normalised(name)
            self._by_name[key].append(name)
            self._by_stem[stem_of(key)].append(name)
            self._by_last_stem[_loose(stem_of(posixpath.basename(key)))].append(name)

    def named(self, name: str) -> str | None:
        found = self._by_name.get(normalised(name), [])
        return name if name in found else _only(name, found)

    def with_stem(self, stem: str) -> str | None:
        return _only(stem, self._by_stem.get(normalised(stem), []))

    def moved(self, path: str, allowed: Callable[[str], bool] = lambda name: True) -> str | None:
        """The image that `path` means, although it was written on another machine, or by a tool that renames.

        Folders that the user named must agree, so `day1/a.jpg` is never `day2/a.jpg`. The suffix may differ.
        """
        for spelling in _spellings(path):
            last = posixpath.basename(spelling)
            names = list(filter(allowed, self._by_last_stem.get(_loose(stem_of(last)), ())))
            ranks = {name: _agreement(spelling, normalised(name)) for name in names}
            if fitting := {name: rank for name, rank in ranks.items() if rank}:
                return _only(path, [name for name, rank in fitting.items() if rank == max(fitting.values())])
        return None


class ImageIndex(Names):
    """The images and video frames in and below `root`, with `notes` on the files that are left out."""

    def __init__(self, root: Path, every_seconds: float = 1.0) -> None:
        listing = list_folder(root, every_seconds)
        self.root, self.sources, self.notes = listing.root, listing.sources, listing.notes
        if not self.sources:
            raise ObjdiscoError(" ".join([f"There is no image in or below '{root}'.", *self.notes]))
        super().__init__(self.sources)


def _spellings(path: str) -> list[str]:
    """The path as it is, then without a URL's dress, then without what uploads add to a name."""
    plain = path
    if local := re.search(r"[?&](?:d|filepath)=([^&]*)", path):
        plain = f"/{local[1]}"
    elif "://" in path:
        plain = path.partition("?")[0]
    spellings = [normalised(path), normalised(unquote(plain))]
    folder, last = posixpath.split(spellings[-1])
    last = _UPLOAD_SUFFIX.sub(lambda match: f".{match[1]}" if match[1] else match[2] or "", last)
    for _ in range(3):  # a file that was uploaded and then exported has two prefixes
        spellings.append(posixpath.join(folder, last))
        last = _UPLOAD_PREFIX.sub("", last)
    return list(dict.fromkeys(spellings))


def _loose(stem: str) -> str:
    """Uploads drop brackets, and turn spaces and dots into dashes or underscores."""
    return re.sub(r"[\W_]+", "_", stem).strip("_").casefold()


def _own_folders(path: str) -> list[str]:
    return [folder for folder in path.split("/")[:-1] if folder not in ("", "..") and not is_layout_folder(folder)]


def _agreement(path: str, name: str) -> tuple[int, ...]:
    """A key by which the best image for `path` is the largest. It is empty if `name` cannot be meant."""
    folders, own_folders = _own_folders(path), _own_folders(name)
    shared = min(len(folders), len(own_folders))
    if shared and folders[-shared:] != own_folders[-shared:]:
        if not _OTHER_MACHINE.match(path):
            return ()
        shared = -1
    last, own_last = posixpath.basename(path), posixpath.basename(name)
    same_split = split_of(path) is not None and split_of(path) == split_of(name)
    # A bare name tells nothing about folders, and neither does the place of an upload.
    return (
        stem_of(last) == stem_of(own_last),
        max(shared, 0),
        folders == own_folders != [],
        last == own_last,
        same_split,
    )


def _only(wanted: str, found: list[str]) -> str | None:
    if len(found) > 1:
        raise ValueError(f"'{wanted}' could be '{found[0]}' or '{found[1]}'. Rename one of them")
    return found[0] if found else None
