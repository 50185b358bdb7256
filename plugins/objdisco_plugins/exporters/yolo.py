"""A YOLO data set that is ready to train on."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import yaml

from objdisco import Detection, Fraction, PredictedImage, RunFolder, Selection, burst_groups
from objdisco_plugins.exporters.copies import Copies, located_source
from objdisco_plugins.exporters.dataset import DatasetExporter
from objdisco_plugins.exporters.holding_out import Burst, held_out
from objdisco_plugins.numerics.outlines import editable_polygons, joined


@dataclass(kw_only=True)
class YoloExporter(DatasetExporter):
    """A data set that Ultralytics trains on, with boxes or polygons; CVAT and FiftyOne read it too.

    `val_fraction` of the images are held out. Near-duplicates stay on one side, and checked images go there first.
    With `flat=true` the splits are list files instead of folders, as Label Studio's converter needs.
    """

    name = "yolo"

    val_fraction: Fraction = 0.2
    masks: Literal["none", "polygons"] = "none"
    flat: bool = False

    def export(self, run: RunFolder, destination: Path) -> None:
        # Label Studio's converter passes over every suffix but .jpg and .png, in silence.
        copies = Copies(run, destination, suffixes=()) if self.flat else Copies(run, destination)
        selection = self.select(run)
        validation, notes = self._validation(selection)
        listed: dict[str, list[str]] = defaultdict(list)
        for image in selection:
            split = "val" if image.id in validation else "train"
            folder = "" if self.flat else f"{split}/"
            copies.save(image, place := f"images/{folder}{copies.name(image)}")
            listed[split].append(f"./{place}\n")
            lines = (f"{selection.class_of[found.topic]} {self._shape(found, image)}\n" for found in image.detections)
            (destination / "labels" / folder).mkdir(parents=True, exist_ok=True)
            (destination / "labels" / folder / f"{copies.stem(image)}.txt").write_bytes("".join(lines).encode())

        if self.flat:
            for split, places in listed.items():
                (destination / f"{split}.txt").write_bytes("".join(places).encode())

        # With no `path`, trainers look beside this file, so the folder can be moved. CVAT takes `nc` for a split.
        train, val = ("train.txt", "val.txt") if self.flat else ("images/train", "images/val")
        description = {"train": train, "val": val if validation else train, "names": dict(enumerate(selection.classes))}
        heading = f"# {self.description}\n" + ("" if validation else f"# {notes[0]}\n")
        (destination / "data.yaml").write_bytes((heading + yaml.safe_dump(description, sort_keys=False)).encode())
        (destination / "classes.txt").write_bytes("".join(f"{name}\n" for name in selection.classes).encode())
        copies.finish(*notes)

    def _shape(self, found: Detection, image: PredictedImage) -> str:
        """A line is one object, so the pieces of a mask are joined."""
        if self.masks == "polygons":
            numbers = (joined(editable_polygons(found.rle)) / (image.width, image.height)).ravel().tolist()
        else:
            x0, y0, x1, y1 = found.box
            numbers = [(x0 + x1) / 2 / image.width, (y0 + y1) / 2 / image.height]
            numbers += [(x1 - x0) / image.width, (y1 - y0) / image.height]
        return " ".join(f"{number:.6f}" for number in numbers)

    def _validation(self, selection: Selection) -> tuple[set[int], list[str]]:
        """The ids of the images in `val`, and what the user must know about them."""
        if not self.val_fraction:
            return set(), [_no_validation("val_fraction is 0")]
        images = [
            (image.id, image.checked, {selection.class_of[found.topic] for found in image.detections}, source)
            for image in selection
            for source in [located_source(selection.run, image)]
        ]
        groups = burst_groups([source for *_, source in images]).tolist()
        bursts = [Burst() for _ in set(groups)]
        for (_, checked, classes, _), group in zip(images, groups, strict=True):
            bursts[group].size += 1
            bursts[group].n_checked += checked
            bursts[group].classes |= classes
        if not (chosen := held_out(bursts, self.val_fraction)):
            return set(), [_no_validation("the images are too few, or too alike, to hold any out")]

        ids = {image[0] for image, group in zip(images, groups, strict=True) if group in chosen}
        n_checked = sum(bursts[group].n_checked for group in chosen)
        notes = [f"val has {len(ids)} of the {len(images)} images, with {n_checked} checked."]
        if n_checked < len(ids):
            notes[0] += " Check the others before you trust a score on them."
        trained = {index for group, burst in enumerate(bursts) if group not in chosen for index in burst.classes}
        if untrained := sorted({index for group in chosen for index in bursts[group].classes} - trained):
            notes.append(f"Only val holds {', '.join(selection.classes[index] for index in untrained)}.")
        return ids, notes


def _no_validation(reason: str) -> str:
    return f"val names the training images, because {reason}. A score on them says nothing of new images."
