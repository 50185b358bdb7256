"""COCO JSON."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TextIO

from objdisco import Detection, Exporter, RunFolder, Selection
from objdisco_plugins.numerics.outlines import outlines

_POLYGON_TOLERANCE = 0.002  # of the longer side


@dataclass(kw_only=True)
class CocoExporter(Exporter):
    """annotations.json, which names the images as the run does. Polygons can be edited, but lose a mask's holes."""

    name = "coco"

    masks: Literal["rle", "polygons", "none"] = "rle"

    def export(self, run: RunFolder, destination: Path) -> None:
        selection = self.select(run)
        info = {"description": f"Model-labelled by objdisco, at a score of {self.min_score:g} or more"}
        categories = [{"id": index + 1, "name": name} for index, name in enumerate(selection.classes)]
        images = (
            {"id": image.id, "file_name": image.file_name, "width": image.width, "height": image.height}
            for image in run.images()
        )
        destination.mkdir(parents=True, exist_ok=True)
        with (destination / "annotations.json").open("w", encoding="ascii") as file:
            file.write(f'{{"info": {json.dumps(info)},\n"licenses": []')
            _write_list(file, "categories", categories)
            _write_list(file, "images", images)
            _write_list(file, "annotations", self._annotations(selection))
            file.write("}\n")

    def _annotations(self, selection: Selection) -> Iterator[dict[str, Any]]:
        found = ((image.id, detection) for image in selection for detection in image.detections)
        for number, (image_id, detection) in enumerate(found, start=1):
            x0, y0, x1, y1 = detection.box
            yield {
                "id": number,
                "image_id": image_id,
                "category_id": selection.class_of[detection.topic] + 1,
                "score": detection.score,
                "area": detection.area,
                "iscrowd": 0,
                "bbox": [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)],
                "segmentation": self._segmentation(detection),
            }

    def _segmentation(self, detection: Detection) -> object:
        if self.masks != "polygons":
            return detection.rle if self.masks == "rle" else []
        polygons = outlines(detection.mask, max(0.75, _POLYGON_TOLERANCE * max(detection.rle["size"])))
        return [(polygon + 0.5).ravel().tolist() for polygon in polygons]


def _write_list(file: TextIO, key: str, records: Iterable[object]) -> None:
    file.write(f',\n"{key}": [')
    for index, record in enumerate(records):
        file.write(f"{',' if index else ''}\n{json.dumps(record)}")
    file.write("\n]")
