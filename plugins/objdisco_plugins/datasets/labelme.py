"""LabelMe's JSON files, one for each image."""

import base64
import functools
import io
import math
import posixpath
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from PIL import Image

from objdisco import IMAGE_SUFFIXES, Array, TrueObject, Truth
from objdisco_plugins.datasets import shapes
from objdisco_plugins.datasets.box_reader import BoxReader, Findings
from objdisco_plugins.datasets.frames import Frame, ImageFile
from objdisco_plugins.datasets.image_index import normalised, stem_of
from objdisco_plugins.datasets.json_file import JsonFile, decoded
from objdisco_plugins.datasets.record import Record
from objdisco_plugins.datasets.text import at_line

_WHAT = "a LabelMe file"
_WITHOUT_AREA = ("point", "points", "line", "linestrip")


class _File(msgspec.Struct, rename="camel"):
    shapes: list[msgspec.Raw]
    image_path: str | None = None
    image_width: float | None = None
    image_height: float | None = None


class _Shape(msgspec.Struct):
    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | None = None
    mask: str | None = None


@dataclass(kw_only=True)
class LabelMe(BoxReader):
    """LabelMe's JSON files, beside the images or in a folder of their own."""

    name = "labelme"
    title = "LabelMe"
    suffix = ".json"

    def records(self, labels: Path, findings: Findings) -> list[Record]:
        records = []
        for name, path in self.label_files(labels).items():
            # A file may embed its picture, so it is read again when its turn comes, and not kept.
            written = normalised(JsonFile(path).decode(_File, _WHAT).image_path or name)
            suffix = posixpath.splitext(written)[1]
            # Files are renamed in pairs, and `imagePath` is then out of date.
            beside = [stem_of(name) + each for each in (suffix, *sorted(IMAGE_SUFFIXES), suffix.upper())]
            places = (*beside, posixpath.join(posixpath.dirname(name), written))
            read = functools.partial(_truth, path, findings)
            records.append(Record(written, read, functools.partial(at_line, path, 1), places))
        return records


def _truth(path: Path, findings: Findings, image: ImageFile) -> Truth:
    file = JsonFile(path)
    content = file.decode(_File, _WHAT)
    with at_line(path, 1):
        frame = Frame.of(image, (content.image_width or 0, content.image_height or 0))
    if frame is None:
        return Truth()
    found = []
    for record in content.shapes:
        with file.at(record):
            shape = decoded(record, _Shape)
            if shape.label != "_background_":
                found.append((_object(shape, frame), shape.group_id))
    return shapes.truth_of(found, findings.left_out, path.name)


def _object(shape: _Shape, frame: Frame) -> TrueObject | None:
    name, kind, points = str(shape.label), shape.shape_type or "polygon", np.reshape(shape.points, (-1, 2))
    if kind in _WITHOUT_AREA or name == "__ignore__":
        return None
    if kind in ("polygon", "oriented_rectangle", "rotation"):
        return shapes.outlined(name, frame, points)
    if kind == "rectangle" and len(points) in (2, 4):
        return shapes.boxed(name, frame, points)
    if kind == "circle" and len(points) == 2:
        radius = math.dist(*shape.points)
        return shapes.outlined(name, frame, shapes.ellipse(*shape.points[0], radius, radius))
    if kind == "mask" and shape.mask:
        x0, y0, _, _ = shapes.bounds(points)
        return shapes.painted(name, frame, _window(shape.mask), (int(x0), int(y0)))
    raise ValueError(f"cannot read a shape of the type '{kind}' with {len(points)} points")


def _window(text: str) -> Array:
    try:
        with Image.open(io.BytesIO(base64.b64decode(text)), formats=["PNG"]) as image:
            return np.asarray(image.convert("L")) > 0
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise ValueError("the mask is not a PNG picture") from None
