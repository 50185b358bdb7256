"""COCO's detection metrics, computed by pycocotools."""

import contextlib
import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from objdisco import Dataset, Evaluator, Pipeline, Result

_STATISTICS = (
    *("ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large"),
    *("ar1", "ar10", "ar100", "ar_small", "ar_medium", "ar_large"),
)
_IN_NO_RANGE = -1  # pycocotools ignores an object whose area is outside the range that it scores

Record = dict[str, Any]


@dataclass
class CocoMetrics(Evaluator):
    """`coco/bbox_ap` and the other eleven figures; `coco/segm_...` too if every true object has a mask.

    They are means over the classes when supervised, and class-agnostic otherwise. Difficult objects are ignored.
    """

    name = "coco"

    def start(self, dataset: Dataset, pipeline: Pipeline) -> str | None:
        self._names = pipeline.topic_set.names if pipeline.supervised else None
        self._categories: dict[str, int] = {}
        self._images: list[Record] = []
        self._truths: list[Record] = []
        self._detections: list[Record] = []
        objects = [item for sample in dataset.test for item in sample.truth.objects or ()]
        self._with_masks = all(item.mask for item in objects)
        return None if objects else "true boxes"

    def update(self, result: Result) -> None:
        from pycocotools import mask as coco_mask

        if result.truth.objects is None:
            return
        prediction = result.prediction
        self._images.append({"id": len(self._images) + 1, "width": prediction.width, "height": prediction.height})
        for item in result.truth.objects:
            record = self._record(item.name, item.box, item.mask)
            area = float(coco_mask.area(item.mask)) if item.mask else _box_area(record)
            self._truths.append(record | {"area": _IN_NO_RANGE if item.difficult else area, "iscrowd": int(item.crowd)})
        for found in prediction.detections:
            record = self._record(self._names[found.topic] if self._names else "", found.box, found.rle)
            self._detections.append(record | {"area": found.area, "score": found.score})

    def finish(self) -> Mapping[str, float]:
        if not self._truths:
            return {}
        metrics = self._evaluate("bbox", [record | {"area": _box_area(record)} for record in self._detections])
        return metrics | (self._evaluate("segm", self._detections) if self._with_masks else {})

    def _record(self, name: str, box: tuple[float, float, float, float], mask: Any) -> Record:
        x0, y0, x1, y1 = box
        category = self._categories.setdefault(name if self._names else "", len(self._categories) + 1)
        record = {"image_id": len(self._images), "category_id": category, "bbox": [x0, y0, x1 - x0, y1 - y0]}
        return record | ({"segmentation": mask} if self._with_masks else {})

    def _evaluate(self, kind: str, detections: list[Record]) -> dict[str, float]:
        from pycocotools.cocoeval import COCOeval

        with contextlib.redirect_stdout(io.StringIO()):
            evaluation = COCOeval(self._indexed(self._truths), self._indexed(detections), kind)
            evaluation.evaluate()
            evaluation.accumulate()
            evaluation.summarize()
        values = zip(_STATISTICS, evaluation.stats.tolist(), strict=True)
        return {f"coco/{kind}_{name}": value for name, value in values if value >= 0}  # -1: no object of that size

    def _indexed(self, records: list[Record]) -> Any:
        from pycocotools.coco import COCO

        index = COCO()
        index.dataset = {
            "images": self._images,
            "categories": [{"id": number} for number in self._categories.values()],
            "annotations": [record | {"id": number} for number, record in enumerate(records, start=1)],
        }
        index.createIndex()
        return index


def _box_area(record: Record) -> float:
    return float(record["bbox"][2] * record["bbox"][3])
