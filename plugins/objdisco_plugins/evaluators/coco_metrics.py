"""COCO's detection metrics, computed by pycocotools."""

import contextlib
import io
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from objdisco import DEFAULT_MIN_SCORE, Dataset, Evaluator, PositiveInt, Predictor, Result, coco_box
from objdisco_plugins.evaluators.box_scores import MAX_OBJECTS, limit_notes
from objdisco_plugins.evaluators.truth_boxes import is_complete, lacking_boxes

_STANDARD_LIMIT = 100
_IN_NO_RANGE = -1  # pycocotools ignores an object whose area is outside the range that it scores

Record = dict[str, Any]


@dataclass
class CocoMetrics(Evaluator):
    """`coco/bbox_ap` and the other eleven figures; `coco/segm_...` too if every true object has a mask.

    They are means over the classes when supervised, and class-agnostic otherwise. Difficult objects are ignored.
    COCO scores the best 100 objects of an image. If an image has more true ones, `max_objects` rises to hold them.
    """

    name = "coco"

    max_objects: PositiveInt | None = None

    def start(self, dataset: Dataset, predictor: Predictor) -> str | None:
        self._names = predictor.topic_set.names if predictor.supervised else None
        self._categories: dict[str, int] = {}
        self._images: list[Record] = []
        self._truths: list[Record] = []
        self._detections: list[Record] = []
        objects = [item for sample in dataset.test for item in sample.truth.objects or ()]
        self._with_masks = all(item.mask for item in objects)
        most = max((len(sample.truth.objects or ()) for sample in dataset.test), default=0)
        self._limit = self.max_objects or (_STANDARD_LIMIT if most <= _STANDARD_LIMIT else max(MAX_OBJECTS, most))
        return lacking_boxes(dataset)

    def update(self, result: Result) -> None:
        from pycocotools import mask as coco_mask

        if not is_complete(result.truth):
            return
        prediction = result.prediction
        self._images.append({"id": len(self._images) + 1, "width": prediction.width, "height": prediction.height})
        for item in result.truth.objects or ():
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
        if self._with_masks and all(record["segmentation"] for record in self._detections):
            metrics |= self._evaluate("segm", self._detections)
        return metrics

    def notes(self) -> Iterable[str]:
        kept = Counter((r["image_id"], r["category_id"]) for r in self._detections if r["score"] >= DEFAULT_MIN_SCORE)
        return limit_notes(self.name, sum(max(count - self._limit, 0) for count in kept.values()), self._limit)

    def _record(self, name: str, box: tuple[float, float, float, float], mask: Any) -> Record:
        category = self._categories.setdefault(name if self._names else "", len(self._categories) + 1)
        record = {"image_id": len(self._images), "category_id": category, "bbox": coco_box(box)}
        return record | ({"segmentation": mask} if self._with_masks else {})

    def _evaluate(self, kind: str, detections: list[Record]) -> dict[str, float]:
        from pycocotools.cocoeval import COCOeval

        with contextlib.redirect_stdout(io.StringIO()):
            evaluation = COCOeval(self._indexed(self._truths), self._indexed(detections), kind)
            evaluation.params.maxDets = sorted({1, min(10, self._limit), self._limit})
            evaluation.evaluate()
            evaluation.accumulate()
        # pycocotools' own summary assumes a limit of 100. The axes: IoU, (recall,) class, size, limit.
        precision, recall = evaluation.eval["precision"][..., -1], evaluation.eval["recall"]
        tables = {"ap": precision[..., 0], "ap50": precision[0, ..., 0], "ap75": precision[5, ..., 0]}
        tables |= {f"ar{limit}": recall[..., 0, index] for index, limit in enumerate(evaluation.params.maxDets)}
        for index, size in enumerate(("small", "medium", "large"), start=1):
            tables |= {f"ap_{size}": precision[..., index], f"ar_{size}": recall[..., index, -1]}
        known = {name: table[table >= 0] for name, table in tables.items()}  # -1: no object of that class and size
        return {f"coco/{kind}_{name}": float(np.mean(values)) for name, values in known.items() if len(values)}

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
