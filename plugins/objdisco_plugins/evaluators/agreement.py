"""How well the images' topics agree with their labels."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from objdisco import Array, Dataset, Evaluator, Predictor, Result


@dataclass
class Agreement(Evaluator):
    """Image topics against image labels: `topic_accuracy` after one-to-one matching, `topic_purity`, `topic_nmi`."""

    name = "agreement"
    headline = ("topic_accuracy",)

    def start(self, dataset: Dataset, predictor: Predictor) -> str | None:
        self._pairs: Counter[tuple[int, str]] = Counter()
        labels = {sample.truth.label for sample in dataset.test} - {None}
        return None if len(labels) > 1 else "images with two or more labels"

    def update(self, result: Result) -> None:
        if result.truth.label is not None:
            self._pairs[result.prediction.topic, result.truth.label] += 1

    def finish(self) -> Mapping[str, float]:
        from scipy.optimize import linear_sum_assignment

        if not self._pairs:
            return {}
        topics, labels = (sorted(set(column)) for column in zip(*self._pairs, strict=True))
        joint = np.array([[self._pairs[topic, label] for label in labels] for topic in topics]) / self._pairs.total()
        return {
            "topic_accuracy": joint[linear_sum_assignment(joint, maximize=True)].sum(),
            "topic_purity": joint.max(axis=1).sum(),
            "topic_nmi": normalised_mutual_information(joint),
        }


def normalised_mutual_information(joint: Array) -> float:
    """Of a table of joint probabilities, over the mean of its two entropies."""
    entropies = _entropy(joint.sum(axis=0)) + _entropy(joint.sum(axis=1))
    return max(0.0, 2 * (1 - _entropy(joint) / entropies)) if entropies else 1.0


def _entropy(probabilities: Array) -> float:
    present = probabilities[probabilities > 0]
    return float(-(present @ np.log(present)))
