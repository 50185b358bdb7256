"""Detection scored without regard to classes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from objdisco import DEFAULT_MIN_SCORE, Array, Curve, Dataset, Evaluator, Fraction, Predictor, Result
from objdisco_plugins.evaluators.average_precision import FALSE, TRUE, average_precision, match, precision_recall
from objdisco_plugins.evaluators.truth_boxes import TruthBoxes


@dataclass
class ClassAgnostic(Evaluator):
    """All boxes against all true boxes at an IoU of 0.5: `ap50` and `recall`. Difficult objects are ignored.

    `kept_precision`, `kept_recall` and `false_boxes_per_empty_image` count the boxes that reach `min_score`.
    Images with partial labels count in the two recalls only. If there are no others, `partial_recall` repeats
    `kept_recall`, so that the summary has a figure to show.
    """

    name = "class_agnostic"
    headline = ("ap50", "partial_recall")
    lower_is_better = ("false_boxes_per_empty_image",)
    scores_partial = True

    min_score: Fraction = DEFAULT_MIN_SCORE

    def start(self, dataset: Dataset, predictor: Predictor) -> str | None:
        self._scores: list[Array] = [np.zeros(0)]
        self._outcomes: list[Array] = [np.zeros(0, np.int8)]
        self._n_labelled = self._n_found = self._n_kept = 0
        self._n_positives = self._n_empty = self._n_boxes_in_empty = 0
        return None if any(sample.truth.objects for sample in dataset.test) else "true boxes"

    def update(self, result: Result) -> None:
        if (objects := result.truth.objects) is None:
            return
        truth = TruthBoxes.of(result.truth)
        scores = np.array([detection.score for detection in result.prediction.detections])
        outcomes = match(result.prediction.boxes, truth)
        self._n_labelled += int(truth.counts.sum())
        self._n_found += int((outcomes == TRUE).sum())
        self._n_kept += int((outcomes[scores >= self.min_score] == TRUE).sum())
        if result.truth.partial:
            return
        self._scores.append(scores)
        self._outcomes.append(outcomes)
        self._n_positives += int(truth.counts.sum())
        if not objects:
            self._n_empty += 1
            self._n_boxes_in_empty += int((scores >= self.min_score).sum())

    def finish(self) -> Mapping[str, float]:
        metrics = {"false_boxes_per_empty_image": self._n_boxes_in_empty / self._n_empty} if self._n_empty else {}
        if self._n_labelled:
            metrics |= {"recall": self._n_found / self._n_labelled, "kept_recall": self._n_kept / self._n_labelled}
        if not self._n_positives:
            return metrics | ({"partial_recall": metrics["kept_recall"]} if self._n_labelled else {})
        scores, outcomes = self._ranked()
        n_right, n_wrong = (int((outcomes[scores >= self.min_score] == kind).sum()) for kind in (TRUE, FALSE))
        if n_right + n_wrong:
            metrics["kept_precision"] = n_right / (n_right + n_wrong)
        return metrics | {"ap50": average_precision(outcomes, self._n_positives, "all_points")}

    def curves(self) -> Iterable[Curve]:
        if self._n_positives:
            precision, recall = precision_recall(self._ranked()[1], self._n_positives, "all_points")
            yield Curve.of("class_agnostic_pr", "any object", ("recall", "precision"), recall, precision)

    def _ranked(self) -> tuple[Array, Array]:
        scores = np.concatenate(self._scores)
        order = np.argsort(-scores, kind="stable")
        return scores[order], np.concatenate(self._outcomes)[order]
