"""Feeds predicted images to evaluators, and gathers their metrics."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from objdisco.data.contracts import fault
from objdisco.data.dataset import Dataset, Truth
from objdisco.data.figures import Curve
from objdisco.data.prediction import Result
from objdisco.stages import Evaluator, Predictor

_WORDS_FOR_LOWER = {"error", "errors", "perplexity", "loss", "losses", "false"}


class NotAvailableError(Exception):
    """An evaluator asked for something that predictions from a file lack. The message says what."""


@dataclass
class Scores:
    """`headline` and `lower_is_better` name some of the `metrics`. `notes` are for the user."""

    metrics: dict[str, float] = field(default_factory=dict)
    headline: list[str] = field(default_factory=list)
    lower_is_better: list[str] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Evaluation:
    """`evaluators` are those that apply to the data. `lacking` says, by name, what each of the others needs."""

    def __init__(self, evaluators: Iterable[Evaluator], dataset: Dataset, predictor: Predictor) -> None:
        self.evaluators = list(evaluators)
        self.lacking: dict[str, str] = {}
        self._n_partial = 0
        complete = replace(dataset, test=tuple(replace(s, truth=_without_partial(s.truth)) for s in dataset.test))
        for evaluator in tuple(self.evaluators):
            with self._left_out_if_unable(evaluator):
                if needed := evaluator.start(dataset if evaluator.scores_partial else complete, predictor):
                    raise NotAvailableError(needed)

    def update(self, result: Result) -> None:
        self._n_partial += result.truth.partial
        complete = replace(result, truth=_without_partial(result.truth)) if result.truth.partial else result
        for evaluator in tuple(self.evaluators):
            with self._left_out_if_unable(evaluator):
                evaluator.update(result if evaluator.scores_partial else complete)

    def finish(self) -> Scores:
        scores = Scores()
        for evaluator in tuple(self.evaluators):
            with self._left_out_if_unable(evaluator):
                _add(scores, evaluator)
        if self._n_partial:
            scores.notes.append(
                f"{self._n_partial} of the scored images have partial labels. They count towards recall only, "
                "since a box that matches no label there may still be right."
            )
        return scores

    @contextmanager
    def _left_out_if_unable(self, evaluator: Evaluator) -> Iterator[None]:
        try:
            yield
        except NotAvailableError as error:
            self.lacking[evaluator.name] = str(error)
            self.evaluators = [other for other in self.evaluators if other is not evaluator]


def metric_key(label: str) -> str:
    """A key that MLflow accepts too. Other characters, as a class name may have, become their code points."""
    return re.sub(r"[^\w/. -]|(?<![^/])[./]|/$", lambda match: f"_{ord(match[0]):x}", label)


def _without_partial(truth: Truth) -> Truth:
    return Truth(label=truth.label) if truth.partial else truth


def _add(scores: Scores, evaluator: Evaluator) -> None:
    for label, value in evaluator.finish().items():
        name = metric_key(label)
        if name in scores.metrics:
            raise fault(evaluator, f"reports '{name}', which another evaluator already does")
        if math.isfinite(value):
            scores.metrics[name] = float(value)
            if _is_lower_better(evaluator, label):
                scores.lower_is_better.append(name)
    scores.headline += [name for name in evaluator.headline if name in scores.metrics]
    scores.curves += evaluator.curves()
    scores.notes += evaluator.notes()


def _is_lower_better(evaluator: Evaluator, metric: str) -> bool:
    if evaluator.lower_is_better is None:
        return not _WORDS_FOR_LOWER.isdisjoint(re.findall("[a-z]+", metric))
    return any(metric == name or metric.startswith(f"{name}/") for name in evaluator.lower_is_better)
