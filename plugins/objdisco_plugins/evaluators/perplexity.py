"""Held-out perplexity by document completion, from a model's word distributions alone."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from objdisco import Array, Dataset, Evaluator, Pipeline, Predictor, Result
from objdisco_plugins.models.expectation import fold_in, normalised, word_counts

_UNSEEN = 1e-3  # this share goes to all words alike, so that one unseen word does not decide the score
_FOLD_IN_STEPS = 50


class Completion:
    """Fits each document's topics to a random half of its words, and scores the other half."""

    def __init__(self, word_distributions: Array) -> None:
        """`word_distributions` is (K, n_words)."""
        topics = normalised(word_distributions, axis=1)
        self._word_topic = np.ascontiguousarray(((1 - _UNSEEN) * topics + _UNSEEN / topics.shape[1]).T)
        self._log_likelihood, self._n_words = 0.0, 0

    def add(self, words: Array, rng: np.random.Generator) -> None:
        self.score(*np.array_split(rng.permutation(words), 2))

    def score(self, seen: Array, held_out: Array) -> None:
        mixture = fold_in(*word_counts(seen), self._word_topic, _FOLD_IN_STEPS)
        self._log_likelihood += float(np.log(self._word_topic[held_out] @ mixture).sum(dtype=float))
        self._n_words += len(held_out)

    @property
    def perplexity(self) -> float:
        return float(np.exp(-self._log_likelihood / self._n_words)) if self._n_words else np.nan


@dataclass
class Perplexity(Evaluator):
    """`perplexity` of the words of test images that the fit has not seen. It needs no labels."""

    name = "perplexity"
    lower_is_better = ("perplexity",)

    def start(self, dataset: Dataset, predictor: Predictor) -> str | None:
        distributions = predictor.model.word_distributions() if isinstance(predictor, Pipeline) else None
        if distributions is None:
            return "a model with word distributions"
        self._completion = Completion(distributions)
        self._trained_on = {sample.file_name for sample in dataset.train}
        return None if any(sample.file_name not in self._trained_on for sample in dataset.test) else "held-out images"

    def update(self, result: Result) -> None:
        if result.file_name not in self._trained_on:
            self._completion.add(result.analysis.document.words, result.analysis.image.rng("perplexity"))

    def finish(self) -> Mapping[str, float]:
        return {"perplexity": self._completion.perplexity}
