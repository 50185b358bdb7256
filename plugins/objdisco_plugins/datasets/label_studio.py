"""Label Studio's own JSON and JSON-MIN. Its coordinates are percentages of the image's size."""

import functools
import posixpath
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec
import numpy as np

from objdisco import IMAGE_SUFFIXES, Array, ObjdiscoError, TrueObject, Truth, note_of
from objdisco_plugins.datasets import shapes
from objdisco_plugins.datasets.box_reader import BoxReader, Findings
from objdisco_plugins.datasets.frames import Frame, ImageFile
from objdisco_plugins.datasets.json_file import JsonFile, decoded
from objdisco_plugins.datasets.record import Record


class _Value(msgspec.Struct, rename={"x_radius": "radiusX", "y_radius": "radiusY"}):
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    x_radius: float | None = None
    y_radius: float | None = None
    rotation: float | None = None
    points: list[tuple[float, float]] | None = None
    rle: list[int] | None = None


class _Result(msgspec.Struct):
    """One region may have several results with one `id`: its shape, its class, and answers about it."""

    value: dict[str, Any] = {}
    id: str | int | None = None
    original_width: float | None = None
    original_height: float | None = None


class _Annotation(msgspec.Struct):
    result: list[_Result] = []
    was_cancelled: bool | None = False
    ground_truth: bool | None = False
    updated_at: str | None = None


class _Task(msgspec.Struct):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


@dataclass(kw_only=True)
class LabelStudio(BoxReader):
    """Label Studio's JSON. A task's annotation is read, and its predictions are not."""

    name = "label_studio"
    title = "Label Studio"
    suffix = ".json"

    def records(self, labels: Path, findings: Findings) -> list[Record]:
        records, repeated, files = [], [], self.label_files(labels).values()
        for path in files:
            file = JsonFile(path)
            for record in file.decode(list[msgspec.Raw], "a list of Label Studio's tasks"):
                with file.at(record):
                    task = _task(record)
                    image = _image_of(task)
                done = [annotation for annotation in task.annotations if not annotation.was_cancelled]
                repeated += [image] * (len(done) > 1)
                if done:
                    best = max(reversed(done), key=lambda each: (bool(each.ground_truth), each.updated_at or ""))
                    at = functools.partial(file.at, record)
                    read = functools.partial(_truth, file, record, best.result, image, findings)
                    # Local storage gives a path from the folder that it serves.
                    places = (unquote(image.partition("?d=")[2]),) if "?d=" in image else ()
                    records.append(Record(image, read, at, places))
        if files and not records:
            raise ObjdiscoError(
                f"No task in '{labels}' has an annotation. Predictions are not labels: "
                "submit the tasks in Label Studio, and export them as JSON."
            )
        findings.notes += note_of(
            repeated, "Tasks with several annotations, of which the ground truth or the latest is read"
        )
        return records


def _task(record: msgspec.Raw) -> _Task:
    """JSON-MIN has the task's data and each control's regions side by side."""
    fields = decoded(record, dict[str, Any])
    if isinstance(fields.get("data"), dict):
        return decoded(record, _Task)
    regions = [item for value in fields.values() if isinstance(value, list) for item in value if isinstance(item, dict)]
    results = [msgspec.convert({**region, "value": region}, _Result, strict=False) for region in regions]
    return _Task(fields, [_Annotation(results)] if results or fields.get("annotation_id") else [])


def _image_of(task: _Task) -> str:
    def is_image(text: str) -> bool:
        return any(posixpath.splitext(part)[1].lower() in IMAGE_SUFFIXES for part in (text, text.partition("?")[0]))

    if isinstance(image := task.data.get("image"), str):
        return image
    found = [text for text in task.data.values() if isinstance(text, str) and is_image(text)]
    if len(found) != 1:
        raise ValueError("a task's data must name one image")
    return found[0]


def _truth(
    file: JsonFile, record: msgspec.Raw, results: list[_Result], name: str, findings: Findings, image: ImageFile
) -> Truth:
    regions: dict[object, dict[str, Any]] = defaultdict(dict)
    for number, result in enumerate(results):
        if result.value:  # a relation has none
            regions[(number,) if result.id is None else result.id].update(result.value)
    sizes = ((result.original_width or 0, result.original_height or 0) for result in results if result.original_width)
    with file.at(record):
        if (frame := Frame.of(image, next(sizes, (0, 0)))) is None:
            return Truth()
        return shapes.truth_of([(_object(region, frame), None) for region in regions.values()], findings.left_out, name)


def _object(region: dict[str, Any], frame: Frame) -> TrueObject | None:
    value = msgspec.convert(region, _Value, strict=False)
    if value.points is None and value.rle is None and value.height is None and value.y_radius is None:
        return None
    names = {
        str(name)
        for key, listed in region.items()
        if key.endswith("labels") and isinstance(listed, list)
        for name in listed
    }
    if len(names) != 1:
        raise ValueError(f"a region needs one label, not {len(names)}")
    name, scale, degrees = names.pop(), np.array([frame.width, frame.height]) / 100, value.rotation or 0
    if value.rle is not None:
        return shapes.painted(name, frame, _brush(value.rle, frame))
    if value.points is not None:
        return shapes.outlined(name, frame, np.reshape(value.points, (-1, 2)) * scale)
    is_box = value.y_radius is None
    given = [(value.x, value.y), (value.width, value.height) if is_box else (value.x_radius, value.y_radius)]
    (x, y), (width, height) = (np.array(given, float) * scale).tolist()
    if is_box:  # it turns about its first corner
        return shapes.boxed(name, frame, shapes.turned(shapes.rectangle(x, y, x + width, y + height), degrees, (x, y)))
    return shapes.outlined(name, frame, shapes.ellipse(x, y, width, height, degrees))


def _brush(code: list[int], frame: Frame) -> Array:
    """(h, w) bool. The code is a stream of bits: a header, and then runs of RGBA values, repeated or spelt out."""
    bits, position = "".join(f"{byte:08b}" for byte in bytes(code)), 0

    def take(n_bits: int) -> int:
        nonlocal position
        position += n_bits
        if position > len(bits):
            raise ValueError("the brush's rle ends too soon")
        return int(bits[position - n_bits : position], 2)

    n_values, value_bits = take(32), take(5) + 1
    length_bits = [take(4) + 1 for _ in range(4)]
    if n_values != 4 * frame.width * frame.height:
        raise ValueError("the brush's size must be the image's")
    values, start = np.zeros(n_values, bool), 0
    while start < n_values:
        is_repeated = take(1)
        stop = min(n_values, start + 1 + take(length_bits[take(2)]))
        values[start:stop] = [take(value_bits) > 127 for _ in range(1 if is_repeated else stop - start)]
        start = stop
    return values[3::4].reshape(frame.height, frame.width)
