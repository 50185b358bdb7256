"""Naming topics. Topics that share a name are merged when they are exported."""

import unicodedata
from collections.abc import Mapping, Sequence

from objdisco.base.errors import ObjdiscoError, unknown


def topics_called(name: str, names: Sequence[str]) -> list[int]:
    """The topics that have this name. `topic_N` also finds topic N, whatever it has been named since."""
    topics = [topic for topic, other in enumerate(names) if other == name]
    if (numbered := _numbered(name, names)) is not None and numbered not in topics:
        topics.append(numbered)
    if not topics:
        raise unknown("topic", name, set(names))
    return topics


def renamed(names: Sequence[str], changes: Mapping[str, str]) -> tuple[str, ...]:
    """`names` with each change from old to new made, all at once. An empty name gives back `topic_N`."""
    by_name: dict[int, str] = {}
    by_number: dict[int, str] = {}
    for old, new in changes.items():
        if any(unicodedata.category(letter) in ("Cc", "Cs") or letter in "\u2028\u2029" for letter in new):
            raise ObjdiscoError(f"The name {new!r} for {old} holds a character that cannot be printed.")
        numbered = _numbered(old, names)
        if numbered is not None:
            by_number[numbered] = new
        # Once topic N has a name of its own, another topic that is called topic_N is no longer merged with it.
        if numbered is None or names[numbered] == old:
            by_name.update(dict.fromkeys(topics_called(old, names), new))
    given = by_name | by_number
    return tuple(given.get(topic, name).strip() or f"topic_{topic + 1}" for topic, name in enumerate(names))


def _numbered(name: str, names: Sequence[str]) -> int | None:
    return next((topic for topic in range(len(names)) if name == f"topic_{topic + 1}"), None)
