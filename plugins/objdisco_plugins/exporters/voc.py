"""PASCAL VOC."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from objdisco import RunFolder, topic_colours
from objdisco_plugins.exporters.copies import Copies
from objdisco_plugins.exporters.dataset import DatasetExporter


@dataclass(kw_only=True)
class VocExporter(DatasetExporter):
    """PASCAL VOC: an XML file of boxes for each image, and the images as JPEG."""

    name = "voc"

    def export(self, run: RunFolder, destination: Path) -> None:
        selection, copies = self.select(run), Copies(run, destination)
        for folder in ("Annotations", "ImageSets/Main"):
            (destination / folder).mkdir(parents=True, exist_ok=True)
        with (destination / "ImageSets/Main/default.txt").open("w", encoding="utf-8") as listing:
            for image in selection:
                stem = copies.stem(image)
                root = ElementTree.Element("annotation")
                copies.save(image, f"JPEGImages/{stem}.jpg")
                _fill(root, {"folder": "JPEGImages", "filename": f"{stem}.jpg"})
                _fill(ElementTree.SubElement(root, "size"), {"width": image.width, "height": image.height, "depth": 3})
                for detection in image.detections:
                    item = ElementTree.SubElement(root, "object")
                    name, score = selection.names[detection.topic], round(detection.score, 4)
                    difficult = int(detection.difficult or detection.crowd)  # neither counts in a score
                    _fill(item, {"name": name, "pose": "Unspecified", "truncated": 0})
                    _fill(item, {"difficult": difficult, "score": score})
                    # VOC's corners are whole pixels, 1-based and inclusive.
                    x0, y0, x1, y1 = map(round, detection.box)
                    x1, y1 = max(1, x1), max(1, y1)
                    corners = {"xmin": min(x0 + 1, x1), "ymin": min(y0 + 1, y1), "xmax": x1, "ymax": y1}
                    _fill(ElementTree.SubElement(item, "bndbox"), corners)
                ElementTree.indent(root)
                ElementTree.ElementTree(root).write(destination / "Annotations" / f"{stem}.xml", "utf-8")
                listing.write(f"{stem}\n")
        (destination / "labelmap.txt").write_bytes(_label_map(selection.classes).encode())
        unfit = [name for name in selection.classes if ":" in name or name.startswith("#")]
        copies.finish(
            *(f"CVAT cannot read the name '{name}' in labelmap.txt. Rename it, or use coco." for name in unfit)
        )


def _label_map(classes: Sequence[str]) -> str:
    """Without this file, CVAT's library takes the classes for VOC's own twenty."""
    colours = (",".join(map(str, colour)) for colour in topic_colours(len(classes)).tolist())
    lines = (f"{name}:{colour}::\n" for name, colour in zip(classes, colours, strict=False))
    return "# label:color_rgb:parts:actions\n" + "".join(lines)


def _fill(parent: ElementTree.Element, children: Mapping[str, object]) -> None:
    for tag, value in children.items():
        ElementTree.SubElement(parent, tag).text = str(value)
