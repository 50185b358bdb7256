"""Telling which format's labels a folder holds, from the ends of a few files."""

import os
import posixpath
import re
import shlex
from collections import Counter
from contextlib import suppress
from pathlib import Path

from objdisco import find_files

NOT_LABELS = ("export.json", "notes.json")
"""What our exports and Label Studio's hold beside their labels."""
_PEEK = 2**15
_N_TRIED = 20  # files of each suffix in each folder
_SIGNS: dict[str, dict[str, tuple[bytes, ...]]] = {
    ".json": {
        "labelme": (rb'"shapes"\s*:', rb'"image(Path|Data|Height)"\s*:'),
        "label_studio": (rb"^\W*\[", rb'"(original_width|rectanglelabels|polygonlabels|was_cancelled|inner_id)"'),
        "createml": (rb"^\W*\[", rb'"image(filename)?"\s*:', rb'"coordinates"\s*:|"annotations"\s*:\s*\[\s*\]'),
        "coco": (rb'"(images|categories|annotations)"\s*:\s*\[', rb'"(file_name|category_id)"\s*:'),
    },
    ".xml": {
        "cvat": (rb"<annotations>", rb"<(image|track|meta)\b"),
        "voc": (rb"(?i)<annotation[ >/]",),
    },
    ".txt": {"yolo": (rb"^\W*\d+(\.0*)?([ \t]+-?[01]?\.?\d+(e-?\d+)?){4}", rb"\.\d"), "voc": (rb"PASCAL Annotation",)},
    ".csv": {"folder": (rb"(?i)file.?name", rb"(?i)x.?min", rb"(?i)class")},
}
_TITLES = {
    "labelme": "LabelMe",
    "label_studio": "Label Studio",
    "createml": "Create ML",
    "coco": "COCO",
    "cvat": "CVAT",
    "voc": "VOC",
    "yolo": "YOLO",
    "folder": "CSV",
}


def format_of(path: Path) -> str | None:
    """The name of the reader that this file seems to be for."""
    with suppress(OSError), path.open("rb") as file:
        ends = file.read(_PEEK)
        file.seek(max(len(ends), file.seek(0, os.SEEK_END) - _PEEK))
        ends += file.read()
        for reader, signs in _SIGNS.get(path.suffix.lower(), {}).items():
            if all(re.search(sign, ends) for sign in signs):
                return reader
    return None


def advice(root: Path, other_than: str = "", labels: Path | None = None) -> str | None:
    """A sentence with the command that reads the labels in `root`, or in `labels`, if it holds any."""
    place = labels or root
    files = {place.name: place} if place.is_file() else {name: place / name for name in find_files(place, _SIGNS)}
    tried: Counter[tuple[str, str]] = Counter()
    for name in sorted(files, key=lambda name: name.count("/")):
        tried[key := (posixpath.dirname(name), files[name].suffix)] += 1
        if tried[key] <= _N_TRIED and (reader := format_of(files[name])) and reader != other_than:
            command = ["objdisco", str(root), f"data={reader}"]
            if labels or (reader == "folder" and files[name].name.lower() not in ("boxes.csv", "_annotations.csv")):
                command.append(f"data.annotations={files[name] if reader == 'folder' else labels}")
            found = (
                f"is a {_TITLES[reader]} file" if place.is_file() else f"holds {_TITLES[reader]} labels, such as {name}"
            )
            return f"'{place}' {found}. To use the labels, run: {shlex.join(command)}"
    return None
