"""PASCAL VOC: 2006's text annotations, and the XML of 2007 on."""

import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from objdisco import (
    BACKGROUND,
    VOID,
    Array,
    ClassMask,
    Dataset,
    DatasetReader,
    ObjdiscoError,
    Sample,
    TrueObject,
    Truth,
    existing_folder,
    find_images,
)
from objdisco_plugins.datasets.split_lists import read_split
from objdisco_plugins.datasets.text import malformed, read_text

MASK_CLASSES = tuple(
    [
        "aeroplane",
        "bicycle",
        "bird",
        "boat",
        "bottle",
        "bus",
        "car",
        "cat",
        "chair",
        "cow",
        "diningtable",
        "dog",
        "horse",
        "motorbike",
        "person",
        "pottedplant",
        "sheep",
        "sofa",
        "train",
        "tvmonitor",
    ]
)
_BOX_2006 = re.compile(r'Bounding box for object \d+ "PAS([a-z]+)(\w*)".*: \((\d+), (\d+)\) - \((\d+), (\d+)\)')


@dataclass(frozen=True)
class VocMask(ClassMask):
    path: Path

    def read(self) -> tuple[Array, tuple[str, ...]]:
        with Image.open(self.path) as image:
            values = np.asarray(image).astype(np.int16)
        if values.ndim != 2 or ((values > len(MASK_CLASSES)) & (values != 255)).any():
            raise ObjdiscoError(f"{self.path} is not a VOC class mask: its values must be 0 to 20, or 255.")
        return np.select([values == 0, values == 255], [BACKGROUND, VOID], values - 1), MASK_CLASSES


@dataclass(kw_only=True)
class Voc(DatasetReader):
    """PASCAL VOC. `root` holds `Annotations`, `ImageSets`, and `JPEGImages` or `PNGImages`."""

    name = "voc"

    root: Path
    train: str = "train"
    test: str = "val"

    def read(self) -> Dataset:
        root = existing_folder(self.root)
        folder = next((name for name in ("JPEGImages", "PNGImages") if (root / name).is_dir()), None)
        if folder is None:
            raise ObjdiscoError(f"data.root: '{self.root}' has no JPEGImages or PNGImages folder.")
        images = {name.rpartition(".")[0]: f"{folder}/{name}" for name in find_images(root / folder)}
        lists = {path.stem: path for where in ("ImageSets", "ImageSets/Main") for path in (root / where).glob("*.txt")}
        splits = [read_split(f"data.{key}", getattr(self, key), lists, images) for key in ("train", "test")]
        samples = {
            stem: Sample(images[stem], root / images[stem], _truth(root, stem))
            for stem in dict.fromkeys(splits[0] + splits[1])
        }
        classes = sorted({item.name for sample in samples.values() for item in sample.truth.objects or ()})
        train, test = (tuple(samples[stem] for stem in split) for split in splits)
        return Dataset(train, test, tuple(classes))


def _truth(root: Path, stem: str) -> Truth:
    xml, text = root / "Annotations" / f"{stem}.xml", root / "Annotations" / f"{stem}.txt"
    objects = read_xml(xml) if xml.is_file() else read_2006(text) if text.is_file() else None
    mask = root / "SegmentationClass" / f"{stem}.png"
    return Truth(None, objects, VocMask(mask) if mask.is_file() else None)


def _box(xmin: float, ymin: float, xmax: float, ymax: float) -> tuple[float, float, float, float]:
    """VOC's corners are 1-based and inclusive."""
    return max(0.0, xmin - 1), max(0.0, ymin - 1), xmax, ymax


def read_xml(path: Path) -> tuple[TrueObject, ...]:
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise malformed(path, error.position[0], str(error)) from None
    return tuple(
        TrueObject(
            item.findtext("name", "").strip(),
            _box(*(float(item.findtext(f"bndbox/{key}", "")) for key in ("xmin", "ymin", "xmax", "ymax"))),
            item.findtext("difficult", "").strip() == "1",
        )
        for item in root.findall("object")
    )


def read_2006(path: Path) -> tuple[TrueObject, ...]:
    objects = []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if line.startswith("Bounding box"):
            if (match := _BOX_2006.match(line)) is None:
                raise malformed(path, number, "cannot read the bounding box")
            objects.append(TrueObject(match[1], _box(*map(float, match.groups()[2:])), "Difficult" in match[2]))
    return tuple(objects)
