"""CVAT's own format, "CVAT for images 1.1"."""

import functools
import posixpath
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from objdisco import TrueObject, Truth
from objdisco_plugins.datasets import shapes
from objdisco_plugins.datasets.box_reader import BoxReader, Findings
from objdisco_plugins.datasets.frames import Frame, ImageFile
from objdisco_plugins.datasets.record import Record
from objdisco_plugins.datasets.text import LARGE_FILE_MB, at_line, malformed, parse_xml, to_number


@dataclass(kw_only=True)
class Cvat(BoxReader):
    """CVAT's annotations.xml, as "CVAT for images" exports it."""

    name = "cvat"
    title = "CVAT"
    suffix = ".xml"

    def records(self, labels: Path, findings: Findings) -> list[Record]:
        records = []
        for name, path in self.label_files(labels).items():
            root, lines = parse_xml(path, LARGE_FILE_MB)
            if (track := root.find("track")) is not None:
                raise malformed(path, lines[track], "tracks are not read. Export the task as 'CVAT for images'")
            for element in root.findall("image"):
                image, subset = element.get("name", ""), element.get("subset")
                folders = (f"images/{subset}", "images", ".")
                places = tuple(posixpath.join(posixpath.dirname(name), folder, image) for folder in folders)
                read = functools.partial(_truth, path, element, lines, findings)
                records.append(
                    Record(image, read, functools.partial(at_line, path, lines[element]), places, split=subset)
                )
        return records


def _truth(path: Path, element: Element, lines: dict[Element, int], findings: Findings, image: ImageFile) -> Truth:
    with at_line(path, lines[element]):
        width, height = (to_number(element.get(side, "0"), side) for side in ("width", "height"))
        frame = Frame.of(image, (width, height))
    if frame is None:
        return Truth()
    found = []
    for shape in element:
        with at_line(path, lines[shape]):
            group = shape.get("group_id", "0")
            found.append((_object(shape, frame), None if group == "0" else group))
    return shapes.truth_of(found, findings.left_out, element.get("name", ""))


def _object(shape: Element, frame: Frame) -> TrueObject | None:
    def numbers(*keys: str) -> list[float]:
        return [to_number(shape.get(key, ""), key) for key in keys]

    def listed(key: str) -> list[float]:
        return [to_number(word, f"each of {key}") for word in shape.get(key, "").replace(";", ",").split(",")]

    name, degrees = shape.get("label", ""), to_number(shape.get("rotation", "0"), "rotation")
    if shape.tag == "box":
        x0, y0, x1, y1 = numbers("xtl", "ytl", "xbr", "ybr")
        return shapes.boxed(name, frame, shapes.rectangle(x0, y0, x1, y1, degrees))
    if shape.tag == "ellipse":
        x, y, x_radius, y_radius = numbers("cx", "cy", "rx", "ry")
        return shapes.outlined(name, frame, shapes.ellipse(x, y, x_radius, y_radius, degrees))
    if shape.tag == "polygon":
        if len(points := listed("points")) % 2:
            raise ValueError("a polygon must be x, y pairs")
        return shapes.outlined(name, frame, np.reshape(points, (-1, 2)))
    if shape.tag == "mask":
        left, top, width, height = map(int, numbers("left", "top", "width", "height"))
        runs = list(map(int, listed("rle")))  # along the rows, beginning with those outside
        if min(width, height, *runs) < 0 or sum(runs) != width * height or sum(runs) > 4 * frame.width * frame.height:
            raise ValueError("the mask's runs do not add up to its size")
        return shapes.painted(
            name, frame, np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width), (left, top)
        )
    return None
