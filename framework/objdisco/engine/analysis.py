"""One image on its way through the stages. Each result is computed when it is first needed, and cached."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from objdisco.base.aliases import Array
from objdisco.base.errors import ObjdiscoError
from objdisco.base.fingerprint import digest
from objdisco.data import contracts
from objdisco.data.corpus import Document
from objdisco.data.dataset import Truth
from objdisco.data.prediction import Prediction
from objdisco.data.regions import Regions
from objdisco.data.topics import Topics, TopicSet
from objdisco.engine.cache import Cache
from objdisco.images.context import ImageContext, ImageRef

T = TypeVar("T")

OUTPUTS = {
    "detector": "regions",
    "descriptor": "descriptors",
    "labeller": "labels",
    "quantizer": "document",
    "model": "topics",
    "localizer": "prediction",
}
"""The stages in order, each with the attribute of `Analysis` that holds its result."""


@dataclass
class Chain:
    """The stages fitted so far, by kind. A stage's key covers it and all the stages before it."""

    cache: Cache
    seed: int
    stages: dict[str, Any] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    topic_set: TopicSet | None = None

    def analysis(self, ref: ImageRef, truth: Truth | None = None) -> Analysis:
        return Analysis(self, ImageContext(ref, self.cache, self.seed), truth)


class Analysis:
    """An image and the results of the stages so far. It holds the truth only during a supervised fit."""

    def __init__(self, chain: Chain, image: ImageContext, truth: Truth | None = None) -> None:
        self.image = image
        self._chain = chain
        self._truth = truth

    @property
    def truth(self) -> Truth:
        if self._truth is None:
            raise ObjdiscoError("A component asked for true labels, which needs supervised=true.")
        return self._truth

    @property
    def topic_set(self) -> TopicSet:
        if self._chain.topic_set is None:
            raise ObjdiscoError("A component asked for the topics before the model was fitted.")
        return self._chain.topic_set

    @cached_property
    def regions(self) -> Regions:
        return self._run("detector", lambda stage: contracts.checked_regions(stage, stage.detect(self.image)))

    @cached_property
    def descriptors(self) -> Array:
        """(n, d) float32."""

        def describe(stage: Any) -> Array:
            vectors = stage.describe(self.image, self.regions)
            return contracts.checked_descriptors(stage, vectors, len(self.regions))

        return self._run("descriptor", describe).astype(np.float32, copy=False)

    @cached_property
    def labels(self) -> Array:
        """(n,) each region's true topic, or -1. Only during a supervised fit."""

        def label(stage: Any) -> Array:
            labels = stage.label(self)
            return contracts.checked_indices(stage, labels, len(self.regions), -1, len(self.topic_set))

        return self._run("labeller", label)

    @property
    def document(self) -> Document:
        return Document(*self._document, source=self)

    @cached_property
    def _document(self) -> tuple[Array, Array, Array]:
        def quantize(stage: Any) -> tuple[Array, Array, Array]:
            n_regions = len(self.regions)
            words = stage.quantize(self.descriptors) if n_regions else np.zeros(0, np.int32)
            words = contracts.checked_indices(stage, words, n_regions, 0, len(stage.codebook()))
            return words, self.regions.centres, self.regions.sizes

        return self._run("quantizer", quantize)

    @cached_property
    def topics(self) -> Topics:
        """The model's result, with `image` and `score` filled in."""

        def infer(stage: Any) -> Topics:
            document = self.document
            return contracts.checked_topics(stage, stage.infer(document), len(document), self.topic_set)

        return self._run("model", infer)

    @cached_property
    def prediction(self) -> Prediction:
        def localize(stage: Any) -> Prediction:
            found = contracts.checked_localization(stage, stage.localize(self), self.topic_set)
            return Prediction.of(found, self.topics, self.topic_set, (self.image.height, self.image.width))

        return self._run("localizer", localize)

    def is_cached(self, kind: str) -> bool:
        return self._chain.cache.has(kind, self._key(kind))

    def _key(self, kind: str) -> str:
        truth = self.truth.digest() if kind == "labeller" else None
        if kind not in self._chain.keys:
            raise ObjdiscoError(f"A component asked for the {kind}'s result before it was fitted.")
        return digest(self._chain.keys[kind], self.image.ref.digest, truth)

    def _run(self, kind: str, compute: Callable[[Any], T]) -> T:
        key = self._key(kind)
        return self._chain.cache.get_or_compute(kind, key, lambda: compute(self._chain.stages[kind]))
