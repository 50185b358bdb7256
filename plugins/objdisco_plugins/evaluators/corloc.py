"""Correct localization."""

from collections.abc import Mapping
from dataclasses import dataclass

from objdisco import Dataset, Evaluator, Fraction, Predictor, Result, box_iou
from objdisco_plugins.evaluators.truth_boxes import is_complete, lacking_boxes


@dataclass
class CorLoc(Evaluator):
    """`corloc`: of the images with true boxes, the share whose best box overlaps one, difficult ones included.

    A crowd is not an object, so a box around one is a miss.
    """

    name = "corloc"
    headline = ("corloc",)

    min_iou: Fraction = 0.5

    def start(self, dataset: Dataset, predictor: Predictor) -> str | None:
        self._n_images = self._n_correct = 0
        return lacking_boxes(dataset)

    def update(self, result: Result) -> None:
        boxes = result.truth.boxes[[not item.crowd for item in result.truth.objects or ()]]
        if len(boxes) and is_complete(result.truth):
            self._n_images += 1
            self._n_correct += bool((box_iou(result.prediction.boxes[:1], boxes) >= self.min_iou).any())

    def finish(self) -> Mapping[str, float]:
        return {"corloc": self._n_correct / self._n_images} if self._n_images else {}
