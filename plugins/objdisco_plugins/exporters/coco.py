"""COCO JSON."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from objdisco import Detection, ObjdiscoError, PredictedImage, RunFolder, coco_file, read_header
from objdisco_plugins.exporters.copies import Copies, refuse_change
from objdisco_plugins.exporters.dataset import DatasetExporter
from objdisco_plugins.exporters.file_names import folded, is_legal, split_name
from objdisco_plugins.numerics.outlines import editable_polygons


@dataclass(kw_only=True)
class CocoExporter(DatasetExporter):
    """COCO JSON with masks, and the images; for CVAT, FiftyOne and most trainers.

    `images/` has the layout of the run's folder of images. With `copy_images=false` it is not written.
    """

    name = "coco"

    masks: Literal["rle", "polygons", "none"] = "rle"
    copy_images: bool = True

    def export(self, run: RunFolder, destination: Path) -> None:
        selection, copies = self.select(run), Copies(run, destination)
        categories = [{"id": index + 1, "name": name} for index, name in enumerate(selection.classes)]
        names = _CopyNames(run, copies)
        turned = []
        with coco_file(destination / "annotations.json", self.description, categories, licenses=[]) as coco:
            for image in selection:
                file_name = image.file_name
                if self.copy_images:
                    file_name = names.of(image)
                    copies.save(image, f"images/{file_name}")
                elif _needs_copy(run, image):
                    turned.append(file_name)
                record = {"id": image.id, "file_name": file_name, "width": image.width, "height": image.height}
                time = {} if image.seconds is None else {"seconds": image.seconds}
                coco.add_image({**record, "checked": image.checked, **time})
                for found in image.detections:
                    category = selection.class_of[found.topic] + 1
                    coco.add_object(found, image.id, category, segmentation=self._segmentation(found))
        # CVAT looks for an archive's labels only under this name.
        (destination / "annotations").mkdir()
        shutil.copyfile(destination / "annotations.json", destination / "annotations/instances_default.json")
        copies.finish(*_note_on_originals(turned))

    def _segmentation(self, detection: Detection) -> object:
        if self.masks == "none":
            return []
        if self.masks == "rle" or detection.crowd:  # COCO's crowds are always RLE
            return detection.rle
        return [polygon.ravel().tolist() for polygon in editable_polygons(detection.rle)]


class _CopyNames:
    """A copy has the name that the run knows it by, so that the labels also fit the original folder."""

    def __init__(self, run: RunFolder, copies: Copies) -> None:
        self._copies = copies
        self._originals = {folded(image.file_name): image.file_name for image in run.original_images()}
        self._used: set[str] = set()

    def of(self, image: PredictedImage) -> str:
        folder, stem, _ = split_name(image.file_name)
        suffix = self._copies.suffix(image)
        if not all(map(is_legal, (folder + stem).split("/"))):
            folder, stem = "", self._copies.stem(image)
        name, number = folder + stem + suffix, 1
        while folded(name) in self._used or self._originals.get(folded(name), image.file_name) != image.file_name:
            number += 1
            name = f"{folder}{stem}_{number}{suffix}"
        self._used.add(folded(name))
        return name


def _needs_copy(run: RunFolder, image: PredictedImage) -> bool:
    try:
        change, source = run.picture_change(image), run.source(image.file_name)
        is_plain_file = isinstance(source, Path) and read_header(source).orientation == 1
    except ObjdiscoError:  # the labels alone can be written on a machine that lacks the pictures
        return False
    refuse_change(run, image, change)
    return not is_plain_file


def _note_on_originals(names: list[str]) -> list[str]:
    if not names:
        return []
    return [
        f"Images that are video frames, or that EXIF turns: {len(names)}, such as {names[0]}. Tools such as "
        "torchvision cannot read those rightly without the copies that copy_images=true writes."
    ]
