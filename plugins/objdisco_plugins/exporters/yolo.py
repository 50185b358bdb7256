"""A YOLO data set that is ready to train on."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import yaml

from objdisco import Exporter, Fraction, RunFolder
from objdisco_plugins.exporters.copies import UniqueNames, save_copy


@dataclass(kw_only=True)
class YoloExporter(Exporter):
    """images/, labels/ and data.yaml. `empty_images=false` leaves out the images that have no object."""

    name = "yolo"

    val_fraction: Fraction = 0.2
    empty_images: bool = True

    def export(self, run: RunFolder, destination: Path) -> None:
        selection, stems = self.select(run), UniqueNames()
        seen: Counter[int | None] = Counter()
        splits = set()
        for image in selection:
            if not image.detections and not self.empty_images:
                continue
            # Each class is held out at the same rate, and its first image is for training.
            first = selection.class_of[image.detections[0].topic] if image.detections else None
            before, after = (round(count * self.val_fraction) for count in (seen[first], seen[first] + 1))
            split = "val" if after > before and seen[first] else "train"
            seen[first] += 1
            splits.add(split)

            stem = stems.stem(image)
            save_copy(run, image, destination / "images" / split, stem)
            lines = []
            for detection in image.detections:
                x0, y0, x1, y1 = detection.box
                x, y = (x0 + x1) / 2 / image.width, (y0 + y1) / 2 / image.height
                width, height = (x1 - x0) / image.width, (y1 - y0) / image.height
                lines.append(f"{selection.class_of[detection.topic]} {x:.6f} {y:.6f} {width:.6f} {height:.6f}\n")
            (destination / "labels" / split).mkdir(parents=True, exist_ok=True)
            (destination / "labels" / split / f"{stem}.txt").write_bytes("".join(lines).encode())

        # With no `path`, trainers look beside this file, so the folder can be moved.
        description = {
            "train": "images/train",
            "val": "images/val" if "val" in splits else "images/train",
            "nc": len(selection.classes),
            "names": dict(enumerate(selection.classes)),
        }
        heading = f"# Model-labelled by objdisco, at a score of {self.min_score:g} or more\n"
        destination.mkdir(parents=True, exist_ok=True)
        (destination / "data.yaml").write_bytes((heading + yaml.safe_dump(description, sort_keys=False)).encode())
