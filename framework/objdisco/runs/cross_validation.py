"""Predictions for labelled images by fits that did not see their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from objdisco.base.aliases import Array
from objdisco.base.events import Events
from objdisco.data.dataset import Dataset, Sample, Truth
from objdisco.data.prediction import Result
from objdisco.engine.pipeline import Pipeline
from objdisco.images.bursts import burst_groups


class _OnlyProgress(Events):
    """A fold's notes and training curves would be taken for the run's own."""

    def __init__(self, events: Events) -> None:
        self._events = events

    def progress(self, done: int, total: int) -> None:
        self._events.progress(done, total)


def folds_of(samples: Sequence[Sample], n_folds: int) -> list[list[Sample]]:
    """At most `n_folds` parts of about one size. A burst is never divided, and each class is spread over the parts."""
    groups: Array = burst_groups([sample.source for sample in samples])
    bursts = [[samples[index] for index in np.flatnonzero(groups == group).tolist()] for group in np.unique(groups)]
    bursts.sort(key=lambda burst: (-len(burst), sorted({name for sample in burst for name in _classes(sample.truth)})))
    folds: list[list[Sample]] = [[] for _ in range(min(n_folds, len(bursts)))]
    for burst in bursts:
        min(folds, key=len).extend(burst)
    return folds


def held_out_results(pipeline: Pipeline, dataset: Dataset, folds: Sequence[Sequence[Sample]]) -> Iterator[Result]:
    """Each fold's images stay in its fit without their labels, so the stages that use no labels come from the cache."""
    for fold in folds:
        hidden = set(fold)
        train = tuple(replace(sample, truth=Truth()) if sample in hidden else sample for sample in dataset.train)
        refit = replace(pipeline, events=_OnlyProgress(pipeline.events)).fit(replace(dataset, train=train))
        yield from refit.predict_each(fold)


def _classes(truth: Truth) -> list[str]:
    return [truth.label or "", *(item.name for item in truth.objects or ())]
