"""COCO's records, and a writer of its files that holds one image at a time."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from objdisco.data.prediction import Detection

Record = Mapping[str, Any]
_as_json = json.JSONEncoder(allow_nan=False).encode


def coco_box(box: Sequence[float]) -> list[float]:
    """x, y, width, height from x0, y0, x1, y1."""
    x0, y0, x1, y1 = box
    return [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)]


def coco_annotation(detection: Detection, annotation_id: int, image_id: int, category_id: int) -> dict[str, Any]:
    """The object as a COCO annotation, with its mask as RLE."""
    return {
        "id": annotation_id,
        "image_id": image_id,
        "category_id": category_id,
        "score": detection.score,
        "source": detection.source,
        "area": detection.area,
        "iscrowd": int(detection.crowd),
        **({"difficult": True} if detection.difficult else {}),
        "bbox": coco_box(detection.box),
        "segmentation": detection.rle,
    }


class CocoWriter:
    """Adds images and their objects to the file that `coco_file` opened, each record on a line of its own."""

    def __init__(self, images: TextIO, annotations: TextIO) -> None:
        self._images, self._annotations = images, annotations
        self._n_images = self._n_objects = 0

    def add_image(self, record: Record) -> None:
        self._n_images += 1
        self._images.write(_element(record, self._n_images))

    def add_object(self, detection: Detection, image_id: int, category_id: int, **fields: object) -> None:
        """`fields` take the place of those that `coco_annotation` gives."""
        self._n_objects += 1
        record = coco_annotation(detection, self._n_objects, image_id, category_id) | fields
        self._annotations.write(_element(record, self._n_objects))


@contextmanager
def coco_file(path: Path, description: str, categories: Iterable[Record], **lists: object) -> Iterator[CocoWriter]:
    """Write a COCO data set to `path`. `lists` are further top-level keys, such as `licenses`."""
    with (
        path.open("w", encoding="ascii") as file,
        tempfile.TemporaryFile("w+", encoding="ascii", dir=path.parent) as annotations,
    ):
        head = {"info": {"description": description}, **lists, "categories": list(categories)}
        file.write("{" + "".join(f'"{key}": {_as_json(value)},\n' for key, value in head.items()) + '"images": [')
        yield CocoWriter(file, annotations)
        file.write('\n],\n"annotations": [')
        annotations.seek(0)
        shutil.copyfileobj(annotations, file)
        file.write("\n]}\n")


def _element(record: Record, number: int) -> str:
    return ("\n" if number == 1 else ",\n") + _as_json(record)
