"""The paper's equal-error decision, eq. 15 and 16. Its threshold needs labels, so it is an evaluation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from objdisco import Array, Dataset, Figure, Predictor, Result
from objdisco_plugins.evaluators.ranking import RankingEvaluator
from objdisco_plugins.layout.word_figure import words_figure


@dataclass
class LlaDecision(RankingEvaluator):
    """Labels words by LLA's equal-error decision: `decision_threshold`, `decision_accuracy`, `word_accuracy`.

    A word is right if it is given to the foreground exactly when its centre lies in a true box.
    """

    name = "lla_decision"

    def start(self, dataset: Dataset, predictor: Predictor) -> str | None:
        self._decide: Any = getattr(getattr(predictor, "model", None), "decide_words", None)
        # Per image: its score, its words, and how many eq. 15 and eq. 16 would get right.
        self._words: list[tuple[float, int, int, int]] = []
        return super().start(dataset, predictor) if self._decide else "model=lla"

    def update(self, result: Result) -> None:
        super().update(result)
        if result.truth.objects is not None and not result.truth.partial:
            prediction, boxes = result.prediction, result.truth.boxes
            points = result.analysis.document.positions[:, None] * (prediction.width, prediction.height)
            inside = np.any(np.all((points >= boxes[:, :2]) & (points < boxes[:, 2:]), axis=2), axis=1)
            found, absent = (int(((self._topics(result, case) == 0) == inside).sum()) for case in (True, False))
            self._words.append((prediction.score, len(inside), found, absent))

    def finish(self) -> Mapping[str, float]:
        if not self.ranking.has_both:
            return {}
        _, threshold = self.ranking.equal_error()
        decisions = np.array(self._scores) >= threshold
        metrics = {"decision_threshold": threshold, "decision_accuracy": float(np.mean(decisions == self._positive))}
        scores, totals, found, absent = np.array(self._words).reshape(-1, 4).T
        if totals.sum():
            metrics["word_accuracy"] = float(np.sum(np.where(scores >= threshold, found, absent)) / totals.sum())
        return metrics

    def figures(self, examples: Sequence[Result]) -> Iterable[Figure]:
        if self.ranking.has_both:
            _, threshold = self.ranking.equal_error()
            topics = [self._topics(example, example.prediction.score >= threshold) for example in examples]
            yield words_figure(examples, topics, "words_decided")

    def _topics(self, result: Result, has_object: bool) -> Array:
        return np.asarray(self._decide(result.analysis.document, result.analysis.topics.image, has_object))
