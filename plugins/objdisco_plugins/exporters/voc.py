"""PASCAL VOC."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from objdisco import Exporter, RunFolder
from objdisco_plugins.exporters.copies import UniqueNames, save_copy


@dataclass(kw_only=True)
class VocExporter(Exporter):
    """JPEGImages/, Annotations/ and ImageSets/Main/default.txt."""

    name = "voc"

    def export(self, run: RunFolder, destination: Path) -> None:
        selection, stems = self.select(run), UniqueNames()
        for folder in ("Annotations", "ImageSets/Main"):
            (destination / folder).mkdir(parents=True, exist_ok=True)
        with (destination / "ImageSets/Main/default.txt").open("w", encoding="utf-8") as listing:
            for image in selection:
                stem = stems.stem(image)
                root = ElementTree.Element("annotation")
                file_name = save_copy(run, image, destination / "JPEGImages", stem, only_jpeg=True)
                _fill(root, {"folder": "JPEGImages", "filename": file_name})
                _fill(ElementTree.SubElement(root, "size"), {"width": image.width, "height": image.height, "depth": 3})
                for detection in image.detections:
                    item = ElementTree.SubElement(root, "object")
                    name, score = selection.names[detection.topic], round(detection.score, 4)
                    _fill(item, {"name": name, "pose": "Unspecified", "truncated": 0, "difficult": 0, "score": score})
                    # VOC's corners are whole pixels, 1-based and inclusive.
                    x0, y0, x1, y1 = map(round, detection.box)
                    x1, y1 = max(1, x1), max(1, y1)
                    corners = {"xmin": min(x0 + 1, x1), "ymin": min(y0 + 1, y1), "xmax": x1, "ymax": y1}
                    _fill(ElementTree.SubElement(item, "bndbox"), corners)
                ElementTree.indent(root)
                ElementTree.ElementTree(root).write(destination / "Annotations" / f"{stem}.xml", "utf-8")
                listing.write(f"{stem}\n")


def _fill(parent: ElementTree.Element, children: Mapping[str, object]) -> None:
    for tag, value in children.items():
        ElementTree.SubElement(parent, tag).text = str(value)
