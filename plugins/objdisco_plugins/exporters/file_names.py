"""Names for copies, which every file system takes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from objdisco import PredictedImage

_MAX_MADE_BYTES = 120
_MAX_KEPT_BYTES = 250  # a suffix of five more must fit
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)
# Lists of names, such as VOC's, take a leading # for a comment, and lose the spaces at a line's ends.
_ILLEGAL = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]|^[\s.#]|[\s.]$')


def is_legal(name: str) -> bool:
    """Whether a file's stem, or a folder's name, can be used on Linux, macOS and Windows."""
    if not name or _ILLEGAL.search(name) or _WINDOWS_DEVICES.fullmatch(name.partition(".")[0].rstrip()):
        return False
    return len(name.encode()) <= _MAX_KEPT_BYTES


def folded(name: str) -> str:
    """Names that give the same text here are one file on macOS or Windows."""
    return unicodedata.normalize("NFC", name).casefold()


def split_name(file_name: str) -> tuple[str, str, str]:
    """`a/b.jpg` gives `a/`, `b` and `.jpg`."""
    folder, slash, name = file_name.rpartition("/")
    stem, dot, suffix = name.rpartition(".")
    return (folder + slash, stem, dot + suffix) if stem else (folder + slash, name, "")


class UniqueNames:
    """Names that differ also where case and accents' encoding are ignored, and from those that are `taken`."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(map(folded, taken))
        self._last_number: Counter[str] = Counter()

    def of(self, text: str) -> str:
        """A name of letters, digits, `_` and `-`."""
        safe = re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFC", text)).lstrip("-")
        safe = safe.encode()[-_MAX_MADE_BYTES:].decode(errors="ignore")
        name = safe = f"_{safe}" if not safe or _WINDOWS_DEVICES.fullmatch(safe) else safe
        while folded(name) in self._taken:
            self._last_number[safe] += 1
            name = f"{safe}_{self._last_number[safe] + 1}"
        self._taken.add(folded(name))
        return name

    def keeping(self, text: str) -> str:
        """The text itself, if it is legal and free."""
        if not is_legal(text) or folded(text) in self._taken:
            return self.of(text)
        self._taken.add(folded(text))
        return text

    def stem(self, image: PredictedImage) -> str:
        """`a/b.jpg` gives `a_b`."""
        return self.of("".join(split_name(image.file_name)[:2]))


def flat_stems(file_names: Iterable[str]) -> dict[str, str]:
    """A distinct stem for each file: its own where that is legal and no other has it, or else one from its path."""
    parts = {name: split_name(name) for name in file_names}
    uses = Counter(folded(stem) for _, stem, _ in parts.values())
    stems = {name: stem for name, (_, stem, _) in parts.items() if uses[folded(stem)] == 1 and is_legal(stem)}
    others = UniqueNames(stems.values())
    for name, (folder, stem, _) in parts.items():
        if name not in stems:
            stems[name] = others.keeping(folder.replace("/", "_") + stem)
    return stems
