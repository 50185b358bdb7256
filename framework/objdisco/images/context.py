"""What a stage sees of an image: lazy pixels, seeded random draws, and shared feature maps."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import cv2
import numpy as np

from objdisco.base.aliases import Array
from objdisco.base.components import Component
from objdisco.base.errors import ObjdiscoError
from objdisco.base.fingerprint import digest, fingerprint, seeded_rng
from objdisco.data.dataset import Source, VideoFrame
from objdisco.images.decoding import MAX_SIDE, decode, load_image, read_bytes
from objdisco.images.video import video_digest

T = TypeVar("T")


class Store(Protocol):
    """Keeps results between uses, as the engine's cache does."""

    def get_or_compute(self, section: str, key: str, compute: Callable[[], T]) -> T: ...


class _KeepsNothing:
    def get_or_compute(self, section: str, key: str, compute: Callable[[], T]) -> T:
        return compute()


@dataclass
class FeatureExtractor(Component, ABC, Generic[T]):
    """Costly features that several stages share through `ImageContext.feature`. It is not registered."""

    kind: ClassVar[str] = "features"

    @abstractmethod
    def extract(self, image: ImageContext) -> T:
        """Arrays, or a tuple or dictionary of them. They must not depend on the seed."""


@dataclass(frozen=True)
class ImageRef:
    """A readable image. `digest` is of its decoded pixels; the size is the upright original's."""

    source: Source
    file_digest: str
    digest: str
    width: int
    height: int


class ImageContext:
    """One image. It has no file name and no labels, so results cannot depend on them."""

    def __init__(self, ref: ImageRef, cache: Store, seed: int) -> None:
        self.ref = ref
        self.width, self.height = ref.width, ref.height
        self._cache = cache
        self._seed = seed
        self._features: dict[str, Any] = {}
        self._grey: Array | None = None

    @classmethod
    def open(cls, source: Source, cache: Store | None = None, seed: int = 0) -> ImageContext:
        """Raises `UnreadableImageError`. A file that the cache knows is not decoded until it is needed."""
        cache = cache or _KeepsNothing()
        data = read_bytes(source) if isinstance(source, Path) else b""
        file_digest = digest(data) if isinstance(source, Path) else source_digest(source)
        decoded = []

        def identify() -> tuple[str, int, int]:
            picture = decode(data, source) if isinstance(source, Path) else load_image(source)
            decoded.append(picture.pixels)
            return digest(picture.pixels, picture.width, picture.height), picture.width, picture.height

        identity = cache.get_or_compute("images", digest(fingerprint(None), file_digest), identify)
        image = cls(ImageRef(source, file_digest, *identity), cache, seed)
        if decoded:
            image.pixels = decoded[0]
        return image

    @cached_property
    def pixels(self) -> Array:
        """(h, w, 3) uint8 RGB, upright and read-only. Large images are reduced to a side of 1024."""
        return self.decode(MAX_SIDE)

    def decode(self, max_side: int | None = None) -> Array:
        """(h, w, 3) uint8 RGB at the original's size, or reduced to `max_side`. Each call decodes the image again."""
        source = self.ref.source
        if isinstance(source, np.ndarray):
            return load_image(source, max_side).pixels
        try:
            data = read_bytes(source) if isinstance(source, Path) else b""
            file_digest = digest(data) if isinstance(source, Path) else source_digest(source)
        except ObjdiscoError as error:
            raise ObjdiscoError(f"{source} went missing during the run: {error}") from None
        if file_digest != self.ref.file_digest:
            raise ObjdiscoError(f"{source} changed during the run. Run the command again.")
        return (decode(data, source, max_side) if isinstance(source, Path) else load_image(source, max_side)).pixels

    def shape_at(self, long_side: int) -> tuple[int, int]:
        """The (h, w) with the image's proportions and this longer side."""
        scale = long_side / max(self.width, self.height)
        return max(1, round(self.height * scale)), max(1, round(self.width * scale))

    def rgb(self, shape: tuple[int, int]) -> Array:
        """(h, w, 3) uint8 pixels resized to `shape`."""
        return resize_smooth(self.pixels, shape)

    def grey(self, shape: tuple[int, int]) -> Array:
        """(h, w) uint8 brightness resized to `shape`."""
        if self._grey is None or self._grey.shape != shape:  # a detector and a descriptor often ask for the same
            self._grey = resize_smooth(cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY), shape)
        return self._grey.copy()

    def rng(self, purpose: str) -> np.random.Generator:
        """A new generator that depends only on the seed, the pixels and `purpose`."""
        return seeded_rng(self._seed, self.ref.digest, purpose)

    def feature(self, extractor: FeatureExtractor[T]) -> T:
        """The extractor's output, computed once per image and kept in the cache."""
        key = digest(fingerprint(extractor), self.ref.digest)
        if key not in self._features:
            section = f"features-{extractor.name}"
            self._features[key] = self._cache.get_or_compute(section, key, lambda: extractor.extract(self))
        features: T = self._features[key]
        return features


def source_digest(source: Source) -> str:
    """A digest of the stored bytes, which needs no decoding. It is an `ImageRef`'s `file_digest`."""
    if isinstance(source, VideoFrame):
        return digest(video_digest(source.path), float(source.seconds))
    return digest(read_bytes(source) if isinstance(source, Path) else source)


def resize_smooth(values: Array, shape: tuple[int, int]) -> Array:
    """Resize an (h, w) or (h, w, c) image: by area when it shrinks, bilinearly when it grows."""
    method = cv2.INTER_AREA if shape[0] * shape[1] < values.shape[0] * values.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(values, shape[::-1], interpolation=method).reshape(shape + values.shape[2:])
