"""Class names as people type them."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable


def class_name(text: str) -> str:
    """One spelling for names that look the same."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def look_alikes(classes: Iterable[str]) -> list[str]:
    """A note on each set of names that differ only in case or punctuation. They may be meant, as `A` and `a` are."""
    groups = defaultdict(list)
    for name in classes:
        groups["".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold())) or name].append(name)
    alike = (" and ".join(map(repr, names)) for names in groups.values() if len(names) > 1)
    return [f"{names} count as different classes. If they are one, correct the labels." for names in alike]
