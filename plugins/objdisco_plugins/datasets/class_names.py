"""Class names as people type them."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable


def class_name(text: str) -> str:
    """One spelling for names that look the same. Raises ValueError for one that no file or terminal could show."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not name or any(unicodedata.category(letter) == "Cc" for letter in name):
        raise ValueError(f"a class needs a name with no control characters, not {text[:40]!r}")
    return name


def look_alikes(classes: Iterable[str]) -> list[str]:
    """A note on each set of names that differ only in case or punctuation. They may be meant, as `A` and `a` are."""
    groups = defaultdict(list)
    for name in classes:
        groups["".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold())) or name].append(name)
    alike = (" and ".join(map(repr, names)) for names in groups.values() if len(names) > 1)
    return [f"{names} count as different classes. If they are one, correct the labels." for names in alike]
