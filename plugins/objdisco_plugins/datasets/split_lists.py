"""Splits that are text files with an image's name on each line."""

from collections.abc import Mapping
from pathlib import Path

from objdisco import unknown
from objdisco_plugins.datasets.text import malformed, read_text


def read_split(key: str, split: str, lists: Mapping[str, Path], images: Mapping[str, str]) -> list[str]:
    """The stems in a split. `a+b` joins two splits, and `all` is every image. `images` maps stems to files."""
    stems: list[str] = []
    for part in split.split("+"):
        if part == "all" and part not in lists:
            stems += images
        elif part not in lists:
            raise unknown(f"split for {key}:", part, [*lists, "all"])
        else:
            for number, line in enumerate(read_text(lists[part]).splitlines(), start=1):
                if not (entry := line.strip()):
                    continue
                stem = entry if entry in images else entry.rpartition(".")[0]
                if stem not in images:
                    raise malformed(lists[part], number, f"there is no image '{entry}'")
                stems.append(stem)
    return list(dict.fromkeys(stems))
