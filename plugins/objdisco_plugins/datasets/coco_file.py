"""A COCO instances file."""

import functools
import math
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
from pycocotools import mask as coco_mask

from objdisco import Rle, TrueObject, Truth, rle_of_counts, rle_of_polygons
from objdisco_plugins.datasets import shapes
from objdisco_plugins.datasets.class_names import class_name
from objdisco_plugins.datasets.frames import Frame, ImageFile
from objdisco_plugins.datasets.json_file import JsonFile, decoded
from objdisco_plugins.datasets.record import Record

Id = int | float | str


class _Sections(msgspec.Struct):
    images: list[msgspec.Raw]
    annotations: list[msgspec.Raw]
    categories: list[msgspec.Raw]


class _Category(msgspec.Struct):
    id: Id
    name: str | int
    supercategory: Any = None


class _Image(msgspec.Struct):
    id: Id
    file_name: str
    width: float | None = None
    height: float | None = None


class _Owner(msgspec.Struct):
    image_id: Id
    category_id: Id


class _Runs(msgspec.Struct):
    size: tuple[int, int] | None = None
    counts: str | list[int] = ""


class _Annotation(msgspec.Struct):
    category_id: Id
    bbox: list[float] | None = None
    segmentation: list[list[float] | float] | _Runs | None = None
    iscrowd: bool | float | None = None
    attributes: Any = None


class CocoFile:
    """`categories` gives each id's class. An id that spells a whole number is one, since tools mix 7 and "7"."""

    def __init__(self, path: Path) -> None:
        self._file = file = JsonFile(path)
        sections = file.decode(_Sections, "a COCO instances file")
        self.categories: dict[int | str, str] = {}
        self._images: dict[int | str, tuple[_Image, msgspec.Raw]] = {}
        self._annotations: dict[int | str, list[msgspec.Raw]] = defaultdict(list)
        categories, used = [], set()
        for record in sections.categories:
            with file.at(record):
                categories.append(category := msgspec.json.decode(record, type=_Category))
                if self.categories.setdefault(_key(category.id), name := class_name(str(category.name))) != name:
                    raise ValueError(f"two categories have the id {category.id}")
        for record in sections.images:
            with file.at(record):
                image = decoded(record, _Image)
                if self._images.setdefault(_key(image.id), (image, record))[0] != image:
                    raise ValueError(f"two images have the id {image.id}")
        for record in sections.annotations:
            with file.at(record):
                owner = msgspec.json.decode(record, type=_Owner)
                if (image_id := _key(owner.image_id)) not in self._images:
                    raise ValueError(f"no image has the id {image_id}")
                self._annotations[image_id].append(record)
                used.add(_key(owner.category_id))
        # Roboflow lists the project itself as the category above all the others.
        for category in categories:
            is_parent = any(other is not category and other.supercategory == category.name for other in categories)
            if category.supercategory == "none" and is_parent and _key(category.id) not in used:
                self.categories.pop(_key(category.id), None)

    def records(self, folders: tuple[str, ...], split: str | None = None) -> list[Record]:
        """`folders` are where the images may lie."""
        return [
            Record(
                image.file_name,
                functools.partial(self._truth, image_id),
                functools.partial(self._file.at, record),
                tuple(f"{folder}/{image.file_name.strip()}" for folder in folders),
                split=split,
                coco_id=image_id,
            )
            for image_id, (image, record) in self._images.items()
        ]

    def _truth(self, image_id: int | str, source: ImageFile) -> Truth:
        image, record = self._images[image_id]
        with self._file.at(record):
            frame = Frame.of(source, (image.width or 0, image.height or 0))
        if frame is None:
            return Truth()
        objects = []
        for record in self._annotations[image_id]:
            with self._file.at(record):
                objects.append(self._object(decoded(record, _Annotation), frame))
        return Truth(objects=tuple(objects))

    def _object(self, annotation: _Annotation, frame: Frame) -> TrueObject:
        if (name := self.categories.get(_key(annotation.category_id))) is None:
            raise ValueError(f"no category has the id {annotation.category_id}")
        mask = _rle(annotation.segmentation, frame)
        bbox = annotation.bbox or (coco_mask.toBbox(mask).tolist() if mask else [])
        if len(bbox) != 4 or not all(map(math.isfinite, bbox)) or min(bbox[2:]) < 0:
            raise ValueError("bbox must be [x, y, width, height]")
        x, y, width, height = bbox
        if 0 < max(x + width, y + height) <= 1 and bbox != [0, 0, 1, 1]:
            raise ValueError("bbox must be in pixels, not in shares of the image")
        box, crowd = (x, y, x + width, y + height), bool(annotation.iscrowd)
        # CVAT gives every shape the attribute `occluded`. It marks each painted mask as a crowd, and keeps the
        # turn of a box apart from its corners.
        if isinstance(attributes := annotation.attributes, dict) and "occluded" in attributes:
            if isinstance(annotation.segmentation, _Runs):
                crowd = any(str(attributes.get(key)).lower() in ("true", "1") for key in ("is_crowd", "iscrowd"))
            if not mask and (degrees := msgspec.convert(attributes.get("rotation") or 0, float, strict=False)):
                box = shapes.bounds(shapes.rectangle(*box, degrees).clip(0, (frame.width, frame.height)))
        return shapes.upright_object(name, frame, box, mask, crowd)


def _key(identifier: Id) -> int | str:
    text = str(identifier).strip().removesuffix(".0")
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,30}", text) else text


def _rle(segmentation: list[list[float] | float] | _Runs | None, frame: Frame) -> Rle | None:
    shape = frame.height, frame.width
    if isinstance(segmentation, list):
        flat = [value for value in segmentation if not isinstance(value, list)]  # one polygon, without its brackets
        polygons = [polygon for polygon in (*segmentation, flat) if isinstance(polygon, list) and len(polygon) > 4]
        return rle_of_polygons(polygons, shape) if polygons else None
    return (
        rle_of_counts(segmentation.counts, segmentation.size, shape) if segmentation and segmentation.counts else None
    )
