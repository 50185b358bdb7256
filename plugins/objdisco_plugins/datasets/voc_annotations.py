"""PASCAL VOC's label files: 2006's text, and the XML of 2007 on. Their corners are 1-based and inclusive."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

from objdisco import Box, TrueObject
from objdisco_plugins.datasets import shapes
from objdisco_plugins.datasets.class_names import class_name
from objdisco_plugins.datasets.frames import Frame, ImageFile
from objdisco_plugins.datasets.text import at_line, malformed, numbered_lines, parse_xml, to_number

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}
_COUNT_2006 = re.compile(r"Objects with ground truth\s*:\s*(\d+)")
_BOX_2006 = re.compile(
    r'Bounding box for object \d+ "PAS([a-z]+)(\w*)".*:\s*\((\d+),\s*(\d+)\)\s*-\s*\((\d+),\s*(\d+)\)'
)


def read_xml(path: Path, image: ImageFile) -> tuple[TrueObject, ...]:
    """`<filename>` is often out of date, so it is not read. An object's `<part>` boxes are not objects."""
    root, lines = parse_xml(path)
    if root.tag != "annotation":
        raise malformed(path, lines[root], f"a VOC file begins with <annotation>, not <{root.tag}>")
    size = root.find("size")
    with at_line(path, lines[root if size is None else size]):
        width, height = (to_number(_text(root, f"size/{side}") or "0", f"<{side}>") for side in ("width", "height"))
        frame = Frame.of(image, (width, height))
    # Label Studio signs its files, and counts from 0.
    is_from_zero = (root.findtext("owner/name") or "").strip() == "Label Studio"
    objects = []
    for item in root.iter("object"):
        with at_line(path, lines[item]):
            name, difficult = _text(item, "name"), _text(item, "difficult").lower()
            if not name or len(item.findall("bndbox")) != 1:
                raise ValueError("an <object> needs a <name> and one <bndbox>")
            if difficult not in _FLAGS:
                raise ValueError(f"<difficult> must be 0 or 1, not {difficult!r}")
        with at_line(path, lines[item.findall("bndbox")[0]]):
            xmin, ymin, xmax, ymax = (to_number(_text(item, f"bndbox/{key}"), f"<{key}>") for key in _CORNERS)
            box = _box(xmin, ymin, xmax, ymax, 0 if is_from_zero else 1)
            if frame and (degrees := _rotation(item)):
                box = shapes.bounds(shapes.rectangle(*box, degrees).clip(0, (frame.width, frame.height)))
            objects.append(TrueObject(class_name(name), frame.box(*box) if frame else box, _FLAGS[difficult]))
    if not objects and (stray := root.find(".//bndbox")) is not None:
        raise malformed(path, lines[stray], "this <bndbox> is not in an <object>")
    return tuple(objects)


def read_2006(path: Path) -> tuple[TrueObject, ...]:
    objects, counts = [], []
    for number, line in numbered_lines(path):
        if count := _COUNT_2006.match(line):
            counts.append((number, int(count[1])))
        elif line.startswith("Bounding box"):
            with at_line(path, number):
                if (match := _BOX_2006.fullmatch(line)) is None:
                    raise ValueError("cannot read the bounding box")
                xmin, ymin, xmax, ymax = map(float, match.groups()[2:])
                objects.append(TrueObject(match[1], _box(xmin, ymin, xmax, ymax), "Difficult" in match[2]))
    if not counts:
        raise malformed(path, 1, "this is not a VOC 2006 annotation: no line says 'Objects with ground truth'")
    if counts[0][1] != len(objects):
        raise malformed(path, counts[0][0], f"it lists {counts[0][1]} objects, but has boxes for {len(objects)}")
    return tuple(objects)


def _box(xmin: float, ymin: float, xmax: float, ymax: float, first: int = 1) -> Box:
    if xmin > xmax or ymin > ymax:
        raise ValueError("a box needs xmin <= xmax and ymin <= ymax")
    if max(xmax, ymax) <= 1 and min(xmin, ymin) < 1:
        raise ValueError("the box must be in pixels, not in shares of the image")
    return max(0.0, xmin - first), max(0.0, ymin - first), xmax, ymax


def _rotation(item: Element) -> float:
    """CVAT keeps the turn of a box, in degrees, among its attributes."""
    values = {_text(attribute, "name"): _text(attribute, "value") for attribute in item.findall("attributes/attribute")}
    return to_number(values.get("rotation") or "0", "the rotation")


def _text(element: Element, tag: str) -> str:
    texts = {(found.text or "").strip() for found in element.findall(tag)}
    if len(texts) > 1:
        raise ValueError(f"there is more than one <{tag}>")
    return texts.pop() if texts else ""
