"""Label Studio's own task format."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote
from xml.etree import ElementTree

from objdisco import Detection, PredictedImage, RunFolder, Selection, coco_box, topic_colours
from objdisco_plugins.exporters.copies import Copies
from objdisco_plugins.exporters.dataset import DatasetExporter
from objdisco_plugins.numerics.outlines import editable_polygons

_SHOWN_BY_BROWSERS = (".jpg", ".jpeg", ".png", ".bmp", ".webp")


@dataclass(kw_only=True)
class LabelStudioExporter(DatasetExporter):
    """Tasks for Label Studio, with its labelling interface and the images.

    A checked image's objects are an annotation, and any other's a prediction. `url` is where Label Studio finds
    the folder `images/`.
    """

    name = "label_studio"
    by_default = False

    masks: Literal["none", "polygons"] = "none"
    url: str = "/data/local-files/?d=images/"

    def export(self, run: RunFolder, destination: Path) -> None:
        selection, copies = self.select(run), Copies(run, destination, _SHOWN_BY_BROWSERS)
        with (destination / "tasks.json").open("w", encoding="ascii") as file:
            file.write("[")
            for index, image in enumerate(selection):
                copies.save(image, f"images/{copies.name(image)}")
                file.write(f"{',' if index else ''}\n{json.dumps(self._task(image, copies.name(image), selection))}")
            file.write("\n]\n")
        self._interface(selection).write(destination / "label_config.xml", "utf-8")
        copies.finish()

    @property
    def _tool(self) -> str:
        return "PolygonLabels" if self.masks == "polygons" else "RectangleLabels"

    def _task(self, image: PredictedImage, name: str, selection: Selection) -> dict[str, Any]:
        data: dict[str, Any] = {"image": f"{self.url.rstrip('/')}/{quote(name)}"}
        if image.seconds is not None:
            data["seconds"] = image.seconds
        kind = self._tool.lower()
        regions = [
            {
                "id": f"{image.id}_{number}_{piece}",
                "from_name": "label",
                "to_name": "image",
                "type": kind,
                "original_width": image.width,
                "original_height": image.height,
                "image_rotation": 0,
                "value": {**shape, kind: [selection.names[found.topic]]},
                **({} if image.checked else {"score": found.score}),
            }
            for number, found in enumerate(image.detections, start=1)
            for piece, shape in enumerate(self._shapes(found, image), start=1)
        ]
        if image.checked:
            return {"data": data, "annotations": [{"result": regions}]}
        return {"data": data, "predictions": [{"model_version": "objdisco", "score": image.score, "result": regions}]}

    def _shapes(self, found: Detection, image: PredictedImage) -> Iterator[dict[str, Any]]:
        """In percent of the image's size."""
        scale = 100 / image.width, 100 / image.height
        if self.masks == "polygons":
            for polygon in editable_polygons(found.rle):
                yield {"points": (polygon * scale).round(5).tolist(), "closed": True}
        else:
            x, y, width, height = (round(side * scale[axis % 2], 5) for axis, side in enumerate(coco_box(found.box)))
            yield {"x": x, "y": y, "width": width, "height": height, "rotation": 0}

    def _interface(self, selection: Selection) -> ElementTree.ElementTree:
        view = ElementTree.Element("View")
        ElementTree.SubElement(view, "Image", name="image", value="$image", zoom="true", zoomControl="true")
        tool = ElementTree.SubElement(view, self._tool, name="label", toName="image")
        for name, colour in zip(selection.classes, topic_colours(len(selection.classes)).tolist(), strict=False):
            ElementTree.SubElement(tool, "Label", value=name, background=f"#{bytes(colour).hex()}")
        ElementTree.indent(view)
        return ElementTree.ElementTree(view)
