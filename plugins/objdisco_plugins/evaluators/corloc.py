"""Correct localization."""

from collections.abc import Mapping
from dataclasses import dataclass

from objdisco import Dataset, Evaluator, Fraction, Pipeline, Result, box_iou


@dataclass
class CorLoc(Evaluator):
    """`corloc`: of the images with true boxes, the share whose best box overlaps one, difficult ones included."""

    name = "corloc"
    headline = ("corloc",)

    min_iou: Fraction = 0.5

    def start(self, dataset: Dataset, pipeline: Pipeline) -> str | None:
        self._n_images = self._n_correct = 0
        return None if any(sample.truth.objects for sample in dataset.test) else "true boxes"

    def update(self, result: Result) -> None:
        if result.truth.objects:
            self._n_images += 1
            self._n_correct += bool((box_iou(result.prediction.boxes[:1], result.truth.boxes) >= self.min_iou).any())

    def finish(self) -> Mapping[str, float]:
        return {"corloc": self._n_correct / self._n_images} if self._n_images else {}
