"""A COCO instances file. Records are decoded one at a time, so that a fault can be traced to its line."""

import codecs
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from pycocotools import mask as coco_mask

from objdisco import BACKGROUND, Array, ClassMask, Rle, TrueObject, Truth, decode_mask, encode_mask
from objdisco_plugins.datasets.class_names import class_name
from objdisco_plugins.datasets.frames import Frame
from objdisco_plugins.datasets.text import LARGE_FILE_MB, malformed, read_label_bytes

Id = int | float | str


class _Sections(msgspec.Struct):
    images: list[msgspec.Raw]
    annotations: list[msgspec.Raw]
    categories: list[msgspec.Raw]


class _Category(msgspec.Struct):
    id: Id
    name: str | int


class _Image(msgspec.Struct):
    id: Id
    file_name: str
    width: float | None = None
    height: float | None = None


class _Owner(msgspec.Struct):
    image_id: Id


class _Runs(msgspec.Struct):
    size: tuple[int, int] | None = None
    counts: str | list[int] = ""


class _Annotation(msgspec.Struct):
    category_id: Id
    bbox: list[float] | None = None
    segmentation: list[list[float]] | _Runs | None = None
    iscrowd: bool | float | None = None


@dataclass(frozen=True)
class ObjectsMask(ClassMask):
    """The objects' masks, painted from the largest to the smallest."""

    shape: tuple[int, int]
    objects: tuple[TrueObject, ...]

    def read(self) -> tuple[Array, tuple[str, ...]]:
        names = tuple(sorted({item.name for item in self.objects}))
        classes = np.full(self.shape, BACKGROUND, np.int16, order="F")
        for item in sorted(self.objects, key=lambda item: coco_mask.area(item.mask), reverse=True):
            assert item.mask is not None
            classes[decode_mask(item.mask)] = names.index(item.name)
        return np.ascontiguousarray(classes), names


class CocoFile:
    """`images` holds each image's file name and id. Ids are compared as text, since tools mix 7 and "7"."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._data = read_label_bytes(path, LARGE_FILE_MB).removeprefix(codecs.BOM_UTF8)
        sections = self._sections()
        self.categories: dict[str, str] = {}
        self.images: dict[str, tuple[_Image, msgspec.Raw]] = {}
        self._annotations: dict[str, list[msgspec.Raw]] = defaultdict(list)
        for record in sections.categories:
            with self.at(record):
                category = msgspec.json.decode(record, type=_Category)
                if self.categories.setdefault(_key(category.id), name := class_name(str(category.name))) != name:
                    raise ValueError(f"two categories have the id {category.id}")
        for record in sections.images:
            with self.at(record):
                image = msgspec.json.decode(record, type=_Image, strict=False)
                if self.images.setdefault(_key(image.id), (image, record))[0] != image:
                    raise ValueError(f"two images have the id {image.id}")
        for record in sections.annotations:
            with self.at(record):
                if (image_id := _key(msgspec.json.decode(record, type=_Owner).image_id)) not in self.images:
                    raise ValueError(f"no image has the id {image_id}")
                self._annotations[image_id].append(record)

    def truth(self, image_id: str, path: Path) -> tuple[Truth, Frame | None]:
        """An image's objects, and its frame. Neither is known if the image cannot be read."""
        image, record = self.images[image_id]
        with self.at(record):
            frame = Frame.of(path, (image.width or 0, image.height or 0))
        if frame is None:
            return Truth(), None
        objects = []
        for record in self._annotations[image_id]:
            with self.at(record):
                objects.append(self._object(msgspec.json.decode(record, type=_Annotation, strict=False), frame))
        return Truth(objects=tuple(objects)), frame

    @contextmanager
    def at(self, record: msgspec.Raw) -> Iterator[None]:
        """Report a ValueError as a fault of this record. Its start is quoted, since the file may be one line."""
        try:
            yield
        except ValueError as error:
            line = self._data.count(b"\n", 0, self._data.find(bytes(record))) + 1
            quote = " ".join(bytes(record)[:400].decode(errors="replace").split())[:100]
            raise malformed(self.path, line, f"{error}, in {quote}") from None

    def _sections(self) -> _Sections:
        try:
            return msgspec.json.decode(self._data, type=_Sections)
        except msgspec.ValidationError as error:
            raise malformed(self.path, 1, f"this is not a COCO instances file: {error}") from None
        except (ValueError, RecursionError) as error:
            offset = re.search(r"\(byte (\d+)\)", str(error))  # it is absent if the file ends too soon
            line = self._data.count(b"\n", 0, int(offset[1]) if offset else None) + 1
            raise malformed(self.path, line, f"this is not valid JSON in UTF-8: {error}") from None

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
        if mask and frame.orientation != 1:
            mask = encode_mask(frame.mask(decode_mask(mask)), (frame.width, frame.height))
        return TrueObject(name, frame.box(x, y, x + width, y + height), crowd=bool(annotation.iscrowd), mask=mask)


def _key(identifier: Id) -> str:
    return str(identifier).strip().removesuffix(".0")


def _rle(segmentation: list[list[float]] | _Runs | None, frame: Frame) -> Rle | None:
    """pycocotools trusts its input, so it is checked here."""
    size = [frame.height, frame.width]
    if isinstance(segmentation, _Runs) and (counts := segmentation.counts):
        if segmentation.size != tuple(size):
            raise ValueError(f"the mask's size must be the image's, {size}")
        if isinstance(counts, str):
            rle: Rle = {"size": size, "counts": counts}
            decode_mask(rle, (1, 1))  # refuses a damaged one
            return rle
        if min(counts) < 0 or sum(counts) != frame.width * frame.height:
            raise ValueError("the mask's counts do not add up to its size")
        encoded = coco_mask.frPyObjects({"size": size, "counts": counts}, *size)
    elif isinstance(segmentation, list) and (polygons := [polygon for polygon in segmentation if len(polygon) > 4]):
        if any(len(polygon) % 2 or not np.abs(polygon).max() <= 2 * max(size) for polygon in polygons):
            raise ValueError("a polygon must be x, y pairs in the image")
        encoded = coco_mask.merge(coco_mask.frPyObjects(polygons, *size))
    else:
        return None
    return {"size": size, "counts": encoded["counts"].decode("ascii")}
