"""One image on its way through the stages. Each result is computed when it is first needed, and cached."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np

from objdisco.base.aliases import Array
from objdisco.base.errors import ObjdiscoError
from objdisco.base.fingerprint import digest
from objdisco.data import contracts
from objdisco.data.corpus import Document, WordlessDocument
from objdisco.data.dataset import Truth
from objdisco.data.masks import Rle
from objdisco.data.prediction import Prediction
from objdisco.data.regions import Regions
from objdisco.data.topics import Topics, TopicSet
from objdisco.engine.cache import Cache
from objdisco.images.context import ImageContext, ImageRef
from objdisco.stages import Descriptor, Detector, Labeller, Localizer, Quantizer, TopicModel

S = TypeVar("S")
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
    """Fitted stages with their cache keys. A stage's key covers it and all the stages before it.

    Nothing outside holds these stages, so each stays what its key says.
    """

    cache: Cache
    seed: int
    topic_set: TopicSet | None = None
    keys: dict[str, str] = field(default_factory=dict)
    detector: Detector | None = None
    descriptor: Descriptor | None = None
    labeller: Labeller | None = None
    quantizer: Quantizer | None = None
    model: TopicModel | None = None
    localizer: Localizer | None = None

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
        """The image's labels, which are `Truth()` if it has none."""
        if self._truth is None:
            raise ObjdiscoError("A component asked for true labels, which needs supervised=true.")
        return self._truth

    @property
    def topic_set(self) -> TopicSet:
        """What the topics mean. It is known once the labeller or the model is fitted."""
        if self._chain.topic_set is None:
            raise ObjdiscoError("A component asked for the topics before the model was fitted.")
        return self._chain.topic_set

    @cached_property
    def regions(self) -> Regions:
        """The detector's result."""

        def detect(stage: Detector) -> Regions:
            return contracts.checked_regions(stage, stage.detect(self.image))

        return self._run("detector", self._chain.detector, detect)

    @cached_property
    def descriptors(self) -> Array:
        """(n, d) float32."""

        def describe(stage: Descriptor) -> Array:
            vectors = stage.describe(self.image, self.regions)
            return contracts.checked_descriptors(stage, vectors, len(self.regions))

        return self._run("descriptor", self._chain.descriptor, describe).astype(np.float32, copy=False)

    @cached_property
    def labels(self) -> Array:
        """(n,) each region's true topic, or -1. Only during a supervised fit."""

        def label(stage: Labeller) -> Array:
            labels = stage.label(self)
            return contracts.checked_indices(stage, labels, len(self.regions), -1, len(self.topic_set))

        return self._run("labeller", self._chain.labeller, label)

    @property
    def document(self) -> Document:
        """The regions' positions, sizes and, if the pipeline has a quantizer, words."""
        return Document(*self._document, source=self) if self._chain.quantizer is not None else WordlessDocument(self)

    @cached_property
    def _document(self) -> tuple[Array, Array, Array]:
        def quantize(stage: Quantizer) -> tuple[Array, Array, Array]:
            n_regions = len(self.regions)
            words = stage.quantize(self.descriptors) if n_regions else np.zeros(0, np.int32)
            words = contracts.checked_indices(stage, words, n_regions, 0, len(stage.codebook()))
            return words, self.regions.centres, self.regions.sizes

        return self._run("quantizer", self._chain.quantizer, quantize)

    @cached_property
    def topics(self) -> Topics:
        """The model's result, with `image` and `score` filled in."""

        def infer(stage: TopicModel) -> Topics:
            document = self.document
            return contracts.checked_topics(stage, stage.infer(document), len(document), self.topic_set)

        return self._run("model", self._chain.model, infer)

    @cached_property
    def prediction(self) -> Prediction:
        """The localizer's result in pixels of the original. It holds guesses only, never the user's labels."""

        def localize(stage: Localizer) -> Prediction:
            found = contracts.checked_localization(stage, stage.localize(self), self.topic_set)
            return Prediction.of(found, self.topics, self.topic_set, (self.image.height, self.image.width))

        return self._run("localizer", self._chain.localizer, localize)

    def outlines(self, boxes: Array) -> list[Rle]:
        """The localizer's mask for each of (n, 4) boxes in pixels."""

        def outline(stage: Localizer) -> list[Rle]:
            shape = self.image.height, self.image.width
            return contracts.checked_outlines(stage, stage.outline(self, boxes), len(boxes), shape)

        return self._run("localizer", self._chain.localizer, outline, boxes) if len(boxes) else []

    def unloaded(self) -> Analysis:
        """The same image with nothing in memory yet. Many of these can be kept."""
        return self._chain.analysis(self.image.ref, self._truth)

    def is_cached(self, kind: str) -> bool:
        """Whether the result of the stage of this kind is in the cache."""
        return self._chain.cache.has(kind, self._key(kind))

    def _key(self, kind: str, argument: Array | None = None) -> str:
        truth = self.truth.digest() if kind == "labeller" else None
        return digest(self._chain.keys[kind], self.image.ref.digest, truth, argument)

    def _run(self, kind: str, stage: S | None, compute: Callable[[S], T], argument: Array | None = None) -> T:
        if stage is None:
            raise ObjdiscoError(f"A component asked for the {kind}'s result, but no {kind} is fitted yet.")
        section = kind if argument is None else "outlines"
        return self._chain.cache.get_or_compute(section, self._key(kind, argument), lambda: compute(stage))
