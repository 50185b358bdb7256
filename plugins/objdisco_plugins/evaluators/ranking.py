"""How well the image score tells images with an object from those without."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from objdisco import Array, Curve, Dataset, Evaluator, Predictor, Result


@dataclass(frozen=True)
class Ranking:
    """The true and false positives at each distinct score, from the highest down."""

    thresholds: Array
    hits: Array
    false_alarms: Array

    @classmethod
    def of(cls, scores: Iterable[float], positive: Iterable[bool]) -> "Ranking":
        negated, level = np.unique(-np.fromiter(scores, float), return_inverse=True)
        hits = np.bincount(level, np.fromiter(positive, float), len(negated)).cumsum()
        return cls(-negated, hits, np.bincount(level, minlength=len(negated)).cumsum() - hits)

    @property
    def has_both(self) -> bool:
        return bool(len(self.hits) and self.hits[-1] and self.false_alarms[-1])

    def roc(self) -> tuple[Array, Array]:
        """False and true positive rates, from the origin."""
        return np.append(0, self.false_alarms / self.false_alarms[-1]), np.append(0, self.hits / self.hits[-1])

    def precision_recall(self) -> tuple[Array, Array]:
        return self.hits / (self.hits + self.false_alarms), self.hits / self.hits[-1]

    @property
    def roc_auc(self) -> float:
        false_rate, hit_rate = self.roc()
        return float(np.trapezoid(hit_rate, false_rate))

    @property
    def average_precision(self) -> float:
        precision, recall = self.precision_recall()
        return float(precision @ np.diff(recall, prepend=0))

    def equal_error(self) -> tuple[float, float]:
        """The rate at which misses equal false alarms, and the threshold that comes nearest to it."""
        false_rate, hit_rate = self.roc()
        gap = false_rate - (1 - hit_rate)
        return float(np.interp(0, gap, false_rate)), float(self.thresholds[np.abs(gap[1:]).argmin()])


@dataclass
class RankingEvaluator(Evaluator):
    """Gathers the scores of the images that are known to hold an object or to hold none."""

    scores_partial = True

    def start(self, dataset: Dataset, predictor: Predictor) -> str | None:
        self._scores: list[float] = []
        self._positive: list[bool] = []
        known = {sample.truth.has_object for sample in dataset.test}
        return None if known >= {True, False} else "images with an object and images without"

    def update(self, result: Result) -> None:
        if result.truth.has_object is not None:
            self._scores.append(result.prediction.score)
            self._positive.append(result.truth.has_object)

    @property
    def ranking(self) -> Ranking:
        return Ranking.of(self._scores, self._positive)


@dataclass
class Roc(RankingEvaluator):
    """The ROC curve of the image score: `roc_auc` and `equal_error_rate`."""

    name = "roc"
    headline = ("roc_auc", "equal_error_rate")
    lower_is_better = ("equal_error_rate",)

    def finish(self) -> Mapping[str, float]:
        if not self.ranking.has_both:
            return {}
        return {"roc_auc": self.ranking.roc_auc, "equal_error_rate": self.ranking.equal_error()[0]}

    def curves(self) -> Iterable[Curve]:
        if metrics := self.finish():
            axes = "false positive rate", "true positive rate"
            yield Curve.of("roc", f"images (AUC {metrics['roc_auc']:.3f})", axes, *self.ranking.roc())


@dataclass
class PrecisionRecall(RankingEvaluator):
    """The precision-recall curve of the image score: `average_precision`."""

    name = "pr"
    headline = ("average_precision",)

    def finish(self) -> Mapping[str, float]:
        if not self.ranking.has_both:
            return {}
        return {"average_precision": self.ranking.average_precision}

    def curves(self) -> Iterable[Curve]:
        if metrics := self.finish():
            precision, recall = self.ranking.precision_recall()
            label = f"images (AP {metrics['average_precision']:.3f})"
            yield Curve.of(
                "pr", label, ("recall", "precision"), np.append(0, recall), np.append(precision[0], precision)
            )
