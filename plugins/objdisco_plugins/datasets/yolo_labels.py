"""YOLO's files: a text file of objects for each image, and the YAML file that describes the data set."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from objdisco import TrueObject
from objdisco_plugins.datasets.class_names import class_name
from objdisco_plugins.datasets.frames import Box, Frame
from objdisco_plugins.datasets.text import at_line, malformed, numbered_lines, read_text, to_number

_SLACK = 0.05  # tools round, and let a box run a little over the edge


@dataclass(frozen=True)
class Description:
    """`splits` gives each split's folders or list files, each with its line. `base` is the key `path`."""

    names: dict[int, str]
    base: str
    splits: dict[str, list[tuple[int, str]]]
    has_keypoints: bool


def read_description(path: Path) -> Description:
    """It is read as nodes, which keep their lines, and in which a class called `no` or `1` stays text."""
    try:
        root = yaml.compose(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        raise malformed(path, line, f"this is not valid YAML: {getattr(error, 'problem', error)}") from None
    keys = _mapping(path, root) if isinstance(root, yaml.MappingNode) else {}
    if not isinstance(listed := keys.get("names"), yaml.CollectionNode) or not listed.value:
        raise malformed(path, _line(listed) if listed else 1, "the key 'names' must list the classes")
    nodes = _mapping(path, listed) if isinstance(listed, yaml.MappingNode) else dict(enumerate(listed.value))
    names = {}
    for number, node in nodes.items():
        if not str(number).isdecimal() or not _text(path, node):
            raise malformed(path, _line(node), "each class needs a number and a name, as in 0: cow")
        with at_line(path, _line(node)):
            names[int(number)] = class_name(_text(path, node))
    if "nc" in keys and (count := _text(path, keys["nc"])) != str(len(names)):
        raise malformed(path, _line(keys["nc"]), f"nc is {count}, but there are {len(names)} names")
    splits = {}
    for split in ("train", "val", "valid", "test"):
        if node := keys.get(split):
            entries = node.value if isinstance(node, yaml.SequenceNode) else [node]
            if given := [
                (_line(entry), text) for entry in entries if (text := _text(path, entry)) not in ("", "null", "~")
            ]:
                splits[split] = given
    return Description(names, _text(path, keys["path"]) if "path" in keys else "", splits, "kpt_shape" in keys)


def read_labels(path: Path, image: Path, names: Mapping[int, str], has_keypoints: bool) -> tuple[TrueObject, ...]:
    """Without `names`, a class is called by its number."""
    lines = [(number, line) for number, line in numbered_lines(path) if not line.startswith("#")]
    frame = (Frame.of(image) if lines else None) or Frame(1, 1)
    objects = []
    for number, line in lines:
        with at_line(path, number):
            index, *values = (to_number(word, "each value") for word in line.split())
            if not index.is_integer() or index < 0 or (names and int(index) not in names):
                raise ValueError(f"{index:g} is not the number of a class")
            x0, y0, x1, y1 = _box(values[:4] if has_keypoints else values)
            box = x0 * frame.width, y0 * frame.height, x1 * frame.width, y1 * frame.height
            objects.append(TrueObject(names.get(int(index), f"{index:.0f}"), box))
    return tuple(objects)


def _box(values: list[float]) -> Box:
    """In shares of the image. After a box's four values, a fifth is a confidence or a track's number."""
    is_box = len(values) in (4, 5)
    if not is_box and (len(values) < 6 or len(values) % 2):
        raise ValueError("expected a class and then x y width height, or the x y of three or more corners")
    if not all(-_SLACK <= value <= 1 + _SLACK for value in (values[:4] if is_box else values)):
        raise ValueError("coordinates must be shares of the image's size, from 0 to 1")
    if is_box:
        x, y, width, height = values[:4]
        corners = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    else:
        corners = min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
    x0, y0, x1, y1 = (min(max(corner, 0.0), 1.0) for corner in corners)
    if x0 >= x1 or y0 >= y1:
        raise ValueError("the box has no area")
    return x0, y0, x1, y1


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _text(path: Path, node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise malformed(path, _line(node), "expected one value")
    return str(node.value).strip()


def _mapping(path: Path, node: yaml.MappingNode) -> dict[str, yaml.Node]:
    found = {}
    for key, value in node.value:
        if _text(path, key) in found:
            raise malformed(path, _line(key), f"'{key.value}' is given twice")
        found[_text(path, key)] = value
    return found
