"""COCO's records, and a writer of its files that holds one image at a time."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from pycocotools import mask as coco_mask

from objdisco.data.masks import Rle, decode_mask

if TYPE_CHECKING:
    from objdisco.data.prediction import Detection

Record = Mapping[str, Any]
_as_json = json.JSONEncoder(allow_nan=False).encode


def coco_box(box: Sequence[float]) -> list[float]:
    """x, y, width, height from x0, y0, x1, y1."""
    x0, y0, x1, y1 = box
    return [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)]


def rle_of_polygons(polygons: Sequence[Sequence[float]], shape: tuple[int, int]) -> Rle:
    """The mask of COCO's polygons in an image of (height, width). Raises ValueError if they are malformed."""
    if any(len(points) % 2 or not all(abs(value) <= 2 * max(shape) for value in points) for points in polygons):
        raise ValueError("a polygon must be x, y pairs in the image")
    return {"size": list(shape), "counts": coco_mask.merge(coco_mask.frPyObjects(polygons, *shape))["counts"].decode()}


def rle_of_counts(counts: str | list[int], size: Sequence[int] | None, shape: tuple[int, int]) -> Rle:
    """The mask of either kind of COCO's RLE, whose stated `size` must be the image's `shape`. Raises ValueError."""
    if tuple(size or ()) != shape:
        raise ValueError(f"the mask's size must be the image's, {list(shape)}")
    if isinstance(counts, str):
        rle: Rle = {"size": list(shape), "counts": counts}
        decode_mask(rle, (1, 1))  # refuses a damaged one
        return rle
    if min(counts, default=-1) < 0 or sum(counts) != shape[0] * shape[1]:
        raise ValueError("the mask's counts do not add up to its size")
    encoded = coco_mask.frPyObjects({"size": list(shape), "counts": counts}, *shape)
    return {"size": list(shape), "counts": encoded["counts"].decode()}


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
