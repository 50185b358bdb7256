"""The training images, as a stage's `fit` sees them."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from objdisco.base.aliases import Array
from objdisco.base.errors import ObjdiscoError
from objdisco.base.events import Events
from objdisco.data.corpus import Document
from objdisco.data.dataset import Truth
from objdisco.data.taught import is_labelled
from objdisco.engine.analysis import OUTPUTS, Analysis, Chain
from objdisco.engine.parallel import Workers
from objdisco.images.context import ImageRef

R = TypeVar("R")
Item = tuple[ImageRef, Truth | None]

_MAX_SPLIT_BETWEEN_RUNS = 10_000


@dataclass(frozen=True, eq=False)
class ImageStream:
    """A sequence of `Analysis` that can be read any number of times, and holds none of them in memory.

    The order comes from the images' content, and is as good as random. In a supervised fit, the labeller and the
    stages after it get the labelled images first.
    """

    chain: Chain
    items: Sequence[Item]
    workers: Workers
    events: Events

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> Analysis:
        return self.chain.analysis(*self.items[index])

    def __iter__(self) -> Iterator[Analysis]:
        """The workers first compute the latest stage's results; they are then read from the cache."""
        self._fill_cache()
        return (self[index] for index in range(len(self)))

    def sample(self, limit: int) -> ImageStream:
        """At most `limit` of the images."""
        return replace(self, items=self.items[:limit])

    def subset(self, indices: Iterable[int]) -> ImageStream:
        """The images at these places, in this order."""
        return replace(self, items=[self.items[index] for index in indices])

    def labelled(self) -> ImageStream:
        """The images about which the user has said something. There are none unless the fit is supervised."""
        return replace(self, items=[item for item in self.items if item[1] is not None and is_labelled(item[1])])

    def codebook(self) -> Array:
        """(n_words, d): the fitted quantizer's vector for each word."""
        if self.chain.quantizer is None:
            raise ObjdiscoError("A component asked for the codebook, but no quantizer is fitted. Add quantizer=NAME.")
        return self.chain.quantizer.codebook()

    def map(self, function: Callable[[Analysis], R]) -> Iterator[R]:
        """Apply `function` on the workers, in order. Use it for costly work, and return little."""
        results = self.workers.map(functools.partial(_apply, self.chain, function), self.items)
        for done, result in enumerate(results, start=1):
            self.events.progress(done, len(self))
            yield result

    def documents(self) -> Iterator[Document]:
        """Each image's words. They come from the workers, since a full cache may not keep them until they are read."""
        self.sample(_MAX_SPLIT_BETWEEN_RUNS)._fill_cache()
        return self.map(_words)

    def sample_descriptors(self, limit: int, rng: np.random.Generator) -> Array:
        """At most `limit` descriptors, (m, d) float32, drawn evenly from the images."""
        images = self.sample(max(1, limit // 20))
        rows, room = [], limit
        for index, analysis in enumerate(images):
            vectors = analysis.descriptors
            share = min(len(vectors), room // (len(images) - index))
            rows.append(vectors[rng.choice(len(vectors), share, replace=False)])
            room -= share
        return np.concatenate(rows)

    def _fill_cache(self) -> None:
        if not self.chain.keys:
            return
        kind = next(reversed(self.chain.keys))
        missing = [item for item in self.items if not self.chain.analysis(*item).is_cached(kind)]
        # Runs that share the cache start at different images, and so split the work between them.
        start = os.getpid() * 7919 % max(1, len(missing))
        rotated = replace(self, items=missing[start:] + missing[:start])
        for _ in rotated.map(functools.partial(compute, kind)):
            pass


def compute(kind: str, analysis: Analysis) -> None:
    """Leave a stage's result in the cache."""
    if not analysis.is_cached(kind):
        getattr(analysis, OUTPUTS[kind])


def _words(analysis: Analysis) -> Document:
    return replace(analysis.document, source=None)


def _apply(chain: Chain, function: Callable[[Analysis], R], item: Item) -> R:
    return function(chain.analysis(*item))
