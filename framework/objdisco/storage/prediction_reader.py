"""Reads a run's COCO file back, one image at a time."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from objdisco.base.aliases import Array
from objdisco.base.errors import ObjdiscoError
from objdisco.data.prediction import Detection

DESCRIPTION = "objdisco predictions"
_FIRST_LINE = f'{{"info": {{"description": "{DESCRIPTION}"}},\n'
"""It begins a file that has a record on each line, in the order of the images."""


@dataclass(frozen=True)
class PredictedImage:
    """An image in a run's `predictions.json`. `topic` is an index, and `detections` are ordered best first.

    A `checked` image holds the user's objects, all of them and nothing else. A video's frame has `seconds`.
    `doubt` says how much a label of this image would teach, where the model can tell.
    """

    id: int
    file_name: str
    width: int
    height: int
    score: float
    topic: int
    detections: tuple[Detection, ...]
    checked: bool = False
    seconds: float | None = None
    doubt: float | None = None

    def crop(self, pixels: Array, detection: Detection) -> Array:
        """The part of `pixels`, which are this image's at any size, that the detection's box touches."""
        scale = pixels.shape[1] / self.width, pixels.shape[0] / self.height
        x0, y0, x1, y1 = (corner * scale[axis % 2] for axis, corner in enumerate(detection.box))
        return pixels[int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)]


def read_predictions(path: Path) -> Iterator[PredictedImage]:
    try:
        annotations = _records(path, "annotations", "image_id")
        waiting = next(annotations, None)
        for image in _records(path, "images", "id"):
            detections = []
            while waiting and waiting["image_id"] <= image["id"]:
                if waiting["image_id"] == image["id"]:
                    detections.append(_detection(waiting))
                waiting = next(annotations, None)
            detections.sort(key=lambda detection: -detection.score)
            head = {key: image[key] for key in ("id", "file_name", "width", "height", "score")}
            head |= {key: image[key] for key in ("checked", "seconds", "doubt") if key in image}
            yield PredictedImage(**head, topic=image["topic"] - 1, detections=tuple(detections))
    except (ValueError, KeyError, TypeError) as error:
        raise ObjdiscoError(f"'{path}' is damaged ({type(error).__name__}: {error}).") from None


def _detection(record: dict[str, Any]) -> Detection:
    x, y, width, height = record["bbox"]
    box = (x, y, round(x + width, 2), round(y + height, 2))
    return Detection(
        record["category_id"] - 1,
        record["score"],
        box,
        record["area"],
        record["segmentation"],
        record.get("source", "model"),
        crowd=bool(record.get("iscrowd")),
        difficult=bool(record.get("difficult")),
    )


def _records(path: Path, key: str, order: str) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        if lines.readline() != _FIRST_LINE:  # another program has saved it
            yield from sorted(json.loads(path.read_bytes())[key], key=lambda record: record[order])
            return
        if f'"{key}": [\n' in lines:
            for line in lines:
                if line.startswith("]"):
                    return
                yield json.loads(line.rstrip(",\n"))
    raise ValueError(f"its {key} are cut short")
