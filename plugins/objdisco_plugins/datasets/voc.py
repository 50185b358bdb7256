"""PASCAL VOC's folders, and the looser ones that labelling tools write."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from objdisco import (
    BACKGROUND,
    VOID,
    Array,
    ClassMask,
    ObjdiscoError,
    Sample,
    Truth,
    find_files,
)
from objdisco_plugins.datasets.box_reader import BoxReader, Findings, Samples, note_on_unlabelled
from objdisco_plugins.datasets.frames import Frame, ImageFile
from objdisco_plugins.datasets.image_index import ImageIndex, stem_of
from objdisco_plugins.datasets.matching import with_renamed
from objdisco_plugins.datasets.recognising import format_of
from objdisco_plugins.datasets.record import Record
from objdisco_plugins.datasets.split_reader import Split, listed_images
from objdisco_plugins.datasets.text import at_line
from objdisco_plugins.datasets.voc_annotations import read_2006, read_xml

MASK_CLASSES = (
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow", "diningtable", "dog"),
    *("horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"),
)
_SPLIT_FOLDERS = ("train", "val", "valid", "validation", "test")


@dataclass(frozen=True)
class VocMask(ClassMask):
    path: Path
    image: ImageFile

    def read(self) -> tuple[Array, tuple[str, ...]]:
        try:
            with Image.open(self.path, formats=["PNG"]) as image:
                values = np.asarray(image).astype(np.int16)
            if values.ndim != 2 or ((values > len(MASK_CLASSES)) & (values != 255)).any():
                raise ValueError("its values must be 0 to 20, or 255")
            frame = Frame.of(self.image, image.size)
        except (OSError, ValueError, SyntaxError) as error:
            raise ObjdiscoError(f"{self.path} is not a usable VOC class mask: {error}.") from None
        classes = np.select([values == 0, values == 255], [BACKGROUND, VOID], values - 1)
        return frame.mask(classes) if frame else classes, MASK_CLASSES


@dataclass(kw_only=True)
class Voc(BoxReader):
    """PASCAL VOC. Labels lie in `Annotations` or beside the images, and splits in `ImageSets` or in sub-folders."""

    name = "voc"
    title = "VOC"
    suffix = ".xml"

    def records(self, labels: Path, findings: Findings) -> list[Record]:
        records = []
        for name, path in self.label_files(labels).items():
            inner = re.sub(r"(?i)^annotations/", "", name)
            places = (name, f"JPEGImages/{inner}", f"images/{inner}")
            at = functools.partial(at_line, path, 1)
            records.append(Record(inner, functools.partial(_truth, path), at, places, by_stem=True))
        return records

    def in_place(self, root: Path, findings: Findings) -> tuple[Samples, Samples]:
        folder = _sub_folder(root, "jpegimages", "pngimages", "images") or root
        images, notes = ImageIndex(folder, self.every_seconds), findings.notes
        labels = _label_files(_sub_folder(root, "annotations", "labels"), images, notes)
        # labelmap.txt is CVAT's. Its masks number the classes in another way.
        has_masks = folder != root and not (root / "labelmap.txt").exists()
        if not labels:
            raise self.no_labels()

        @functools.cache
        def sample(name: str) -> Sample:
            image, mask = images.sources[name], root / "SegmentationClass" / f"{stem_of(name)}.png"
            truth = _truth(labels[name], image) if name in labels else Truth()
            if has_masks and mask.is_file():
                truth = replace(truth, mask=VocMask(mask, image))
            return Sample((folder / name).relative_to(root).as_posix(), image, truth)

        def samples(names: Iterable[str]) -> Iterator[Sample]:
            return map(sample, names)

        def listed(path: Path) -> Iterator[Sample]:
            return samples(listed_images(path, lambda entry: images.named(entry) or images.with_stem(entry)))

        splits: dict[str, Split] = {name: functools.partial(listed, path) for name, path in _lists(root).items()}
        for split in () if splits else _SPLIT_FOLDERS:
            if names := [name for name in images.names if name.lower().startswith(f"{split}/")]:
                splits[split] = functools.partial(samples, names)
        train, test = self.choose(splits, lambda: samples(images.names), notes)
        notes += [*note_on_unlabelled(train + test), *images.notes]
        return train, test


def _truth(label: Path, image: ImageFile) -> Truth:
    return Truth(objects=read_xml(label, image) if label.suffix.lower() == ".xml" else read_2006(label))


def _sub_folder(root: Path, *names: str) -> Path | None:
    folders = {path.name.lower(): path for path in root.iterdir() if path.is_dir()}
    return next((folders[name] for name in names if name in folders), None)


def _label_files(annotations: Path | None, images: ImageIndex, notes: list[str]) -> dict[str, Path]:
    """Each image's label file. XML wins over text."""
    labels, orphans = {}, {}
    for folder, suffix in ((annotations, ".txt"), (images.root, ".xml"), (annotations, ".xml")):
        for name in find_files(folder, {suffix}) if folder else ():
            assert folder is not None
            if suffix == ".txt" and (folder.name.lower() == "labels" or format_of(folder / name) == "yolo"):
                continue
            with at_line(folder / name, 1):
                stems = (stem_of(name), re.sub(r"(?i)\b(annotations|labels)/", "images/", stem_of(name)))
                image = images.named(stems[0]) or images.with_stem(stems[0]) or images.with_stem(stems[1])
            if image:
                labels[image] = folder / name
            elif format_of(folder / name) != "voc":
                continue
            elif folder != images.root or not annotations or not (folder / name).is_relative_to(annotations):
                orphans[name] = folder / name
    return with_renamed(labels, orphans, images, notes)


def _lists(root: Path) -> dict[str, Path]:
    """The split lists, without those of single classes, such as `cow_train`."""
    paths = (
        path for where in ("/Segmentation", "", "/Main") for path in sorted(root.glob(f"ImageSets{where}/[!.]*.txt"))
    )
    lists = {path.stem: path for path in paths}
    return {name: path for name, path in lists.items() if "_" not in name or name.rpartition("_")[2] not in lists}
