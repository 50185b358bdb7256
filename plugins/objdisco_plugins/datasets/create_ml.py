"""Create ML's JSON, which labelImg and Roboflow write."""

import functools
import posixpath
from dataclasses import dataclass
from pathlib import Path

import msgspec

from objdisco import Truth
from objdisco_plugins.datasets import shapes
from objdisco_plugins.datasets.box_reader import BoxReader, Findings
from objdisco_plugins.datasets.frames import Frame, ImageFile
from objdisco_plugins.datasets.json_file import JsonFile, decoded
from objdisco_plugins.datasets.record import Record


class _Box(msgspec.Struct):
    """`x` and `y` are the centre."""

    x: float
    y: float
    width: float
    height: float


class _Annotation(msgspec.Struct):
    label: str | int
    coordinates: _Box


class _Image(msgspec.Struct):
    image: str
    annotations: list[_Annotation]


@dataclass(kw_only=True)
class CreateMl(BoxReader):
    """Create ML's JSON: a file for each image, as labelImg writes it, or one for each folder."""

    name = "createml"
    title = "Create ML"
    suffix = ".json"

    def records(self, labels: Path, findings: Findings) -> list[Record]:
        records = []
        for name, path in self.label_files(labels).items():
            file = JsonFile(path)
            for record in file.decode(list[msgspec.Raw], "a Create ML file"):
                with file.at(record):
                    image = decoded(record, _Image).image
                read, at = functools.partial(_truth, file, record, findings), functools.partial(file.at, record)
                records.append(Record(image, read, at, (posixpath.join(posixpath.dirname(name), image),)))
        return records


def _truth(file: JsonFile, record: msgspec.Raw, findings: Findings, image: ImageFile) -> Truth:
    if (frame := Frame.of(image)) is None:
        return Truth()
    with file.at(record):
        content, found = decoded(record, _Image), []
        for annotation in content.annotations:
            x, y, width, height = msgspec.structs.astuple(annotation.coordinates)
            if min(width, height) < 0 or 0 < max(x, y, width, height) <= 1:
                raise ValueError("a box must be a centre and a size in pixels")
            corners = shapes.rectangle(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
            found.append((shapes.boxed(str(annotation.label), frame, corners), None))
    return shapes.truth_of(found, findings.left_out, content.image)
