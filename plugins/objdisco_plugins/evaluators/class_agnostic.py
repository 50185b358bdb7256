"""Detection scored without regard to classes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from objdisco import DEFAULT_MIN_SCORE, Array, Curve, Dataset, Evaluator, Fraction, Pipeline, Result, box_iou
from objdisco_plugins.evaluators.average_precision import FALSE, TRUE, average_precision, match, precision_recall


@dataclass
class ClassAgnostic(Evaluator):
    """All boxes against all true boxes at an IoU of 0.5: `ap50` and `recall`. Difficult objects are ignored.

    `kept_precision`, `kept_recall` and `false_boxes_per_empty_image` count the boxes that reach `min_score`.
    """

    name = "class_agnostic"
    headline = ("ap50",)

    min_score: Fraction = DEFAULT_MIN_SCORE

    def start(self, dataset: Dataset, pipeline: Pipeline) -> str | None:
        self._scores: list[Array] = [np.zeros(0)]
        self._outcomes: list[Array] = [np.zeros(0, np.int8)]
        self._n_positives = self._n_empty = self._n_boxes_in_empty = 0
        return None if any(sample.truth.objects for sample in dataset.test) else "true boxes"

    def update(self, result: Result) -> None:
        if (objects := result.truth.objects) is None:
            return
        difficult, crowd = np.array([(item.difficult, item.crowd) for item in objects], bool).reshape(-1, 2).T
        scores = np.array([detection.score for detection in result.prediction.detections])
        self._scores.append(scores)
        self._outcomes.append(match(box_iou(result.prediction.boxes, result.truth.boxes), difficult, crowd))
        self._n_positives += int((~difficult & ~crowd).sum())
        if not objects:
            self._n_empty += 1
            self._n_boxes_in_empty += int((scores >= self.min_score).sum())

    def finish(self) -> Mapping[str, float]:
        metrics = {"false_boxes_per_empty_image": self._n_boxes_in_empty / self._n_empty} if self._n_empty else {}
        if not self._n_positives:
            return metrics
        scores, outcomes = self._ranked()
        n_right, n_wrong = (int((outcomes[scores >= self.min_score] == kind).sum()) for kind in (TRUE, FALSE))
        if n_right + n_wrong:
            metrics["kept_precision"] = n_right / (n_right + n_wrong)
        return metrics | {
            "ap50": average_precision(outcomes, self._n_positives, "all_points"),
            "recall": int((outcomes == TRUE).sum()) / self._n_positives,
            "kept_recall": n_right / self._n_positives,
        }

    def curves(self) -> Iterable[Curve]:
        if self._n_positives:
            precision, recall = precision_recall(self._ranked()[1], self._n_positives, "all_points")
            yield Curve.of("class_agnostic_pr", "any object", ("recall", "precision"), recall, precision)

    def _ranked(self) -> tuple[Array, Array]:
        scores = np.concatenate(self._scores)
        order = np.argsort(-scores, kind="stable")
        return scores[order], np.concatenate(self._outcomes)[order]
