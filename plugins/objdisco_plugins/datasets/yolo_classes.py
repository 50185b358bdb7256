"""Where YOLO keeps its class names: the YAML file that describes the data set, or lists beside the labels."""

import functools
from dataclasses import dataclass
from pathlib import Path

import yaml

from objdisco import ObjdiscoError
from objdisco_plugins.datasets.class_names import class_name
from objdisco_plugins.datasets.text import at_line, malformed, numbered_lines, read_text

_SPLIT_KEYS = ("train", "val", "valid", "validation", "test")
_LISTS = ("[Cc]lasses.txt", "[!.]*.names", "_darknet.labels")
_MAX_CLASSES = 100_000


@dataclass(frozen=True)
class Description:
    """`splits` gives each split's folders or list files, each with its line. `base` is the key `path`."""

    names: dict[int, str]
    base: str
    splits: dict[str, list[tuple[int, str]]]
    has_keypoints: bool
    has_names: bool
    by_roboflow: bool


def read_description(path: Path) -> Description:
    """It is read as nodes, which keep their lines, and in which a class called `no` or `1` stays text."""
    try:
        root = yaml.compose(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        raise malformed(path, line, f"this is not valid YAML: {getattr(error, 'problem', error)}") from None
    keys = _mapping(path, root) if isinstance(root, yaml.MappingNode) else {}
    names = _names(path, keys)
    splits = {}
    for split, node in keys.items():
        if split.lower() in _SPLIT_KEYS:
            entries = node.value if isinstance(node, yaml.SequenceNode) else [node]
            if given := [
                (_line(entry), text) for entry in entries if (text := _text(path, entry)) not in ("", "null", "~")
            ]:
                splits[split] = given
    base = _text(path, keys["path"]) if "path" in keys else ""
    return Description(names, base, splits, "kpt_shape" in keys, _lists_names(keys), "roboflow" in keys)


class ClassLists:
    """`classes.txt`, or Darknet's `obj.names`. labelImg writes one in each folder, each in an order of its own."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._in = functools.cache(_list_in)

    def of(self, labels: Path) -> dict[int, str]:
        """The names in the nearest list at or above this label file, or else in the lists of other folders."""
        for folder in labels.parents:
            if folder.is_relative_to(self._root) and (names := self._in(folder)):
                return names
        lists = self._elsewhere
        if any(names != next(iter(lists.values())) for names in lists.values()):
            raise ObjdiscoError(f"{labels} has no classes.txt in its folder, and those of the other folders differ.")
        return next(iter(lists.values()), {})

    @functools.cached_property
    def _elsewhere(self) -> dict[Path, dict[int, str]]:
        folders = sorted([*self._root.glob("[!.]*/"), *self._root.glob("labels/[!.]*/")])
        return {folder: names for folder in folders if (names := self._in(folder))}


def _list_in(folder: Path) -> dict[int, str]:
    if (path := next((path for pattern in _LISTS for path in sorted(folder.glob(pattern))), None)) is None:
        return {}
    names = {}
    for index, (number, name) in enumerate(numbered_lines(path)):
        with at_line(path, index + 1):
            if number != index + 1:
                raise ValueError("a blank line leaves the numbers of the later classes in doubt")
            names[index] = class_name(name)
    if not names:
        raise malformed(path, 1, "it lists no classes")
    return names


def _names(path: Path, keys: dict[str, yaml.Node]) -> dict[int, str]:
    """With only `nc`, a class is called by its number."""
    listed, count = keys.get("names"), _text(path, keys["nc"]) if "nc" in keys else ""
    if not _lists_names(keys) and count.isdecimal() and len(count) < 9 and 0 < int(count) <= _MAX_CLASSES:
        return {number: str(number) for number in range(int(count))}
    if not isinstance(listed, yaml.CollectionNode) or not listed.value:
        raise malformed(path, _line(listed) if listed else 1, "the key 'names' must list the classes")
    nodes = _mapping(path, listed) if isinstance(listed, yaml.MappingNode) else dict(enumerate(listed.value))
    names = {}
    for number, node in nodes.items():
        if not str(number).isdecimal() or not _text(path, node):
            raise malformed(path, _line(node), "each class needs a number and a name, as in 0: cow")
        with at_line(path, _line(node)):
            names[int(number)] = class_name(_text(path, node))
    if "nc" in keys and count != str(len(names)):
        raise malformed(path, _line(keys["nc"]), f"nc is {count}, but there are {len(names)} names")
    return names


def _lists_names(keys: dict[str, yaml.Node]) -> bool:
    return "names" in keys and keys["names"].value not in ("", "null", "~")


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
