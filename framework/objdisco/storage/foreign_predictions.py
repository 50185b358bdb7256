"""Any tool's predictions in COCO's formats: a list of results, or a data set whose annotations have scores."""

from __future__ import annotations

import codecs
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec

from objdisco.base.errors import ObjdiscoError
from objdisco.data.coco_records import rle_of_counts, rle_of_polygons
from objdisco.data.dataset import Dataset
from objdisco.data.masks import Rle

Id = int | float | str


class _Runs(msgspec.Struct):
    size: tuple[int, int]
    counts: str | list[int]


class Annotation(msgspec.Struct):
    image_id: Id
    category_id: Id = 1
    bbox: list[float] | None = None
    score: float = 1.0
    segmentation: list[list[float]] | _Runs | None = None
    source: object = None
    file_name: str | None = None  # Ultralytics adds it to each result

    def __post_init__(self) -> None:
        if not math.isfinite(self.score):
            raise ValueError("score must be a finite number")
        if not self.bbox and not self.segmentation:
            raise ValueError("an object needs a bbox or a segmentation")
        if self.bbox and (len(self.bbox) != 4 or not all(map(math.isfinite, self.bbox)) or min(self.bbox[2:]) < 0):
            raise ValueError("bbox must be [x, y, width, height]")

    def rle(self, shape: tuple[int, int]) -> Rle | None:
        """The mask, in an image of (height, width)."""
        if isinstance(runs := self.segmentation, _Runs):
            return rle_of_counts(runs.counts, runs.size, shape)
        polygons = [polygon for polygon in runs or () if len(polygon) > 4]
        return rle_of_polygons(polygons, shape) if polygons else None


class ImageRecord(msgspec.Struct):
    """`score`, `topic` and `checked` are the fields that our own `predictions.json` adds."""

    id: Id
    file_name: str | None = None
    width: float | None = None
    height: float | None = None
    score: float | None = None
    topic: Id | None = None
    checked: bool = False


class _Category(msgspec.Struct):
    id: Id
    name: str | int


class _DataSet(msgspec.Struct):
    images: list[ImageRecord]
    annotations: list[Annotation]
    categories: list[_Category]


def id_text(identifier: Id) -> str:
    """Ids are compared as text, since tools mix 7, 7.0 and "7"."""
    return str(identifier).strip().removesuffix(".0")


@dataclass(frozen=True)
class ForeignPredictions:
    """`images` and `annotations` are keyed by image id. A list of results has no `categories` of its own."""

    images: dict[str, ImageRecord]
    annotations: dict[str, list[Annotation]]
    categories: dict[str, str] | None

    @classmethod
    def read(cls, path: Path) -> ForeignPredictions:
        try:
            text = path.read_bytes().removeprefix(codecs.BOM_UTF8)
            content = msgspec.json.decode(text, type=list[Annotation] | _DataSet, strict=False)
        except ValueError as error:
            raise ObjdiscoError(f"'{path}' is not a COCO results list or data set: {error}.") from None
        annotations = defaultdict(list)
        for annotation in content if isinstance(content, list) else content.annotations:
            annotations[id_text(annotation.image_id)].append(annotation)
        if isinstance(content, list):
            images = {key: ImageRecord(key, found[0].file_name) for key, found in annotations.items()}
            return cls(images, dict(annotations), None)
        images = {id_text(image.id): image for image in content.images}
        if len(images) < len(content.images):
            raise ObjdiscoError(f"'{path}' gives two images the same id.")
        if orphans := sorted(annotations.keys() - images.keys()):
            raise ObjdiscoError(f"'{path}' has an annotation with image_id {orphans[0]}, but no image with that id.")
        return cls(images, dict(annotations), {id_text(item.id): str(item.name).strip() for item in content.categories})

    def matched(self, dataset: Dataset) -> dict[str, str]:
        """The image id of each test sample that this file has a record of, by the sample's file name."""
        finder = _ImageFinder(dataset)
        # For each sample, the records that may be of it, by how much of its path they share.
        claims: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for key, image in self.images.items():
            choices, n_shared = finder.by_path(image.file_name) if image.file_name else (finder.by_id(key), 0)
            if len(choices) > 1:
                raise ObjdiscoError(
                    f"The predictions' image '{image.file_name or key}' could be {choices[0]} or {choices[1]}. "
                    "Give each image its path as file_name."
                )
            for name in choices:
                claims[name][n_shared].append(key)
        best = {name: by_length[max(by_length)] for name, by_length in claims.items()}
        for name, keys in best.items():
            if len(keys) > 1:
                raise ObjdiscoError(f"The predictions' images {keys[0]} and {keys[1]} could both be {name}.")
        return {name: keys[0] for name, keys in best.items()}


class _ImageFinder:
    """Gives the file names of the test images that another tool may mean."""

    def __init__(self, dataset: Dataset) -> None:
        self._scored = {sample.file_name for sample in dataset.test}
        self._unscored = {sample.file_name for sample in dataset.train} - self._scored
        self._by_id = {id_text(item.coco_id): item.file_name for item in dataset.test if item.coco_id is not None}
        self._by_ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for name in sorted(self._scored):
            path = PurePosixPath(name)
            self._by_stem[_without_leading_zeros(path.stem)].append(name)
            for start in range(len(path.parts)):
                self._by_ending[path.parts[start:]].append(name)

    def by_id(self, key: str) -> list[str]:
        """An id is that of the labels' COCO file or, where they number no images, a file's stem."""
        if key in self._by_id:
            return [self._by_id[key]]
        return [] if self._by_id and key.isdigit() else self._by_stem.get(_without_leading_zeros(key), [])

    def by_path(self, path: str) -> tuple[list[str], int]:
        """Those whose paths share the longest ending with it, and the number of parts that they share."""
        parts = PurePosixPath(path.replace("\\", "/")).parts
        for length in range(len(parts), 0, -1):
            if (ending := "/".join(parts[-length:])) in self._scored:
                return [ending], length
            if ending in self._unscored:  # train/1.jpg must not be taken for val/1.jpg
                break
            if parts[-length:] in self._by_ending:
                return self._by_ending[parts[-length:]], length
        return [], 0


def _without_leading_zeros(stem: str) -> str:
    return stem.lstrip("0") if stem.isdigit() else stem
