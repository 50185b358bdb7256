"""PASCAL VOC's folders, and the looser ones that labelling tools write."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from objdisco import (
    BACKGROUND,
    VOID,
    Array,
    ClassMask,
    Dataset,
    ObjdiscoError,
    Sample,
    Truth,
    existing_folder,
    find_files,
    note_of,
)
from objdisco_plugins.datasets.class_names import look_alikes
from objdisco_plugins.datasets.frames import Frame
from objdisco_plugins.datasets.image_index import ImageIndex, stem_of
from objdisco_plugins.datasets.split_reader import Split, SplitReader, listed_images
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
    image: Path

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
class Voc(SplitReader):
    """PASCAL VOC. Labels lie in `Annotations` or beside the images, and splits in `ImageSets` or in sub-folders."""

    name = "voc"

    def read(self) -> Dataset:
        root = existing_folder(self.root)
        folder = _sub_folder(root, "jpegimages", "pngimages", "images") or root
        images = ImageIndex(folder)
        labels, notes = _label_files(_sub_folder(root, "annotations"), images)
        # labelmap.txt is CVAT's. Its masks number the classes in another way.
        has_masks = folder != root and not (root / "labelmap.txt").exists()
        if not labels:
            raise ObjdiscoError(f"data.root: no image in '{self.root}' has a VOC label file. Try data=folder.")

        @functools.cache
        def sample(name: str) -> Sample:
            image, label, mask = folder / name, labels.get(name), root / "SegmentationClass" / f"{stem_of(name)}.png"
            objects = None
            if label:
                objects = read_xml(label, image) if label.suffix.lower() == ".xml" else read_2006(label)
            truth = Truth(None, objects, VocMask(mask, image) if has_masks and mask.is_file() else None)
            return Sample(image.relative_to(root).as_posix(), image, truth)

        def samples(names: Iterable[str]) -> Iterator[Sample]:
            return map(sample, names)

        def listed(path: Path) -> Iterator[Sample]:
            return samples(listed_images(path, lambda entry: images.named(entry) or images.with_stem(entry)))

        splits: dict[str, Split] = {name: functools.partial(listed, path) for name, path in _lists(root).items()}
        for split in () if splits else _SPLIT_FOLDERS:
            if names := [name for name in images.names if name.lower().startswith(f"{split}/")]:
                splits[split] = functools.partial(samples, names)
        train, test = self.choose(splits, lambda: samples(images.names), notes)
        unlabelled = {item.file_name: None for item in train + test if item.truth.objects is None}
        notes += note_of(unlabelled, "Images with no label file, which are not scored")
        classes = sorted({item.name for used in train + test for item in used.truth.objects or ()})
        return Dataset(train, test, tuple(classes), notes=(*notes, *look_alikes(classes)))


def _sub_folder(root: Path, *names: str) -> Path | None:
    folders = {path.name.lower(): path for path in root.iterdir() if path.is_dir()}
    return next((folders[name] for name in names if name in folders), None)


def _label_files(annotations: Path | None, images: ImageIndex) -> tuple[dict[str, Path], list[str]]:
    """Each image's label file, and a note on those that have no image. XML wins over text."""
    labels, orphans = {}, []
    for folder, suffix in ((annotations, ".txt"), (images.root, ".xml"), (annotations, ".xml")):
        for name in find_files(folder, {suffix}) if folder else ():
            assert folder is not None
            with at_line(folder / name, 1):
                image = images.named(stem_of(name)) or images.with_stem(stem_of(name))
            if image:
                labels[image] = folder / name
            else:
                orphans.append(name)
    return labels, note_of(orphans, "Label files with no image of the same name")


def _lists(root: Path) -> dict[str, Path]:
    """The split lists, without those of single classes, such as `cow_train`."""
    paths = (
        path for where in ("/Segmentation", "", "/Main") for path in sorted(root.glob(f"ImageSets{where}/[!.]*.txt"))
    )
    lists = {path.stem: path for path in paths}
    return {name: path for name, path in lists.items() if "_" not in name or name.rpartition("_")[2] not in lists}
