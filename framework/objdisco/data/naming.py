"""Naming topics. Topics that share a name are merged when they are exported."""

import unicodedata
from collections.abc import Mapping, Sequence

from objdisco.base.errors import ObjdiscoError, unknown


def topics_called(name: str, names: Sequence[str]) -> list[int]:
    """The topics that have this name. `topic_N` still finds a topic after it is named."""
    numbered = [f"topic_{topic + 1}" for topic in range(len(names))]
    for known in (names, numbered):
        if name in known:
            return [topic for topic, other in enumerate(known) if other == name]
    raise unknown("topic", name, set(names))


def renamed(names: Sequence[str], changes: Mapping[str, str]) -> tuple[str, ...]:
    """`names` with each change from old to new made, all at once. An empty name gives back `topic_N`."""
    result = list(names)
    for old, new in changes.items():
        if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in new):
            raise ObjdiscoError(f"The name {new!r} for {old} holds a character that cannot be printed.")
        for topic in topics_called(old, names):
            result[topic] = new.strip() or f"topic_{topic + 1}"
    return tuple(result)
