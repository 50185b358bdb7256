"""Images with their true labels. Readers convert to these types, and their coordinates, once."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from objdisco.base.aliases import Array
from objdisco.base.errors import unknown
from objdisco.base.fingerprint import digest
from objdisco.data.masks import Rle

VOID = -1
"""In a class mask: a pixel that is not labelled, and is left out of scores."""
BACKGROUND = -2
"""In a class mask: a pixel known to belong to none of the classes."""

Box = tuple[float, float, float, float]
"""x0, y0, x1, y1 in 0-based pixels of the upright image, with the maximum exclusive."""


@dataclass(frozen=True)
class VideoFrame:
    """The picture that a video shows `seconds` after its start. It is decoded when it is needed."""

    path: Path
    seconds: float

    def __str__(self) -> str:
        return f"{self.path} at {self.seconds:g} s"


Source = Path | Array | VideoFrame
"""Where an image's pixels come from. `load_image` takes any of these."""


@dataclass(frozen=True)
class TrueObject:
    """`box` is x0, y0, x1, y1 in 0-based pixels of the upright image, with the maximum exclusive."""

    name: str
    box: Box
    difficult: bool = False
    crowd: bool = False
    mask: Rle | None = None


class ClassMask(ABC):
    """A class per pixel, read when it is needed."""

    @abstractmethod
    def read(self) -> tuple[Array, tuple[str, ...]]:
        """An (h, w) integer image, and the class names that it indexes. It may hold VOID and BACKGROUND."""


@dataclass(frozen=True)
class Truth:
    """What is known about an image. None means unknown; no objects at all is `objects=()`.

    A `partial` image may hold objects that `objects` lacks. `rejected` are boxes that the user marked as wrong.
    """

    label: str | None = None
    objects: tuple[TrueObject, ...] | None = None
    mask: ClassMask | None = None
    partial: bool = False
    rejected: tuple[Box, ...] = ()

    @property
    def has_object(self) -> bool | None:
        if self.objects or (self.objects is not None and not self.partial):
            return bool(self.objects)
        return None if self.label is None else True

    @property
    def boxes(self) -> Array:
        """(n, 4) boxes of `objects`."""
        return np.array([item.box for item in self.objects or ()], dtype=np.float64).reshape(-1, 4)

    def class_map(self, classes: tuple[str, ...]) -> Array | None:
        """(h, w) int16 indices into `classes`, VOID, or BACKGROUND, which includes all other classes."""
        if self.mask is None:
            return None
        labels, names = self.mask.read()
        table = [classes.index(name) if name in classes else BACKGROUND for name in names]
        return np.asarray(np.array([*table, BACKGROUND, VOID], dtype=np.int16)[labels])

    def digest(self) -> str:
        return self._digest

    @cached_property
    def _digest(self) -> str:
        return digest(
            self.label, repr((self.objects, self.partial, self.rejected)), *(self.mask.read() if self.mask else ())
        )


@dataclass(frozen=True, eq=False)
class Sample:
    """`file_name` is relative to the data root, with forward slashes. `coco_id` is the image's id in a COCO file."""

    file_name: str
    source: Source
    truth: Truth = field(default_factory=Truth)
    coco_id: int | str | None = None

    @property
    def seconds(self) -> float | None:
        """A video frame's time."""
        return self.source.seconds if isinstance(self.source, VideoFrame) else None


@dataclass(frozen=True)
class Dataset:
    """Images to fit on and images to predict; they may be the same.

    `stuff` lists the classes that are not countable things, such as grass. `notes` are shown to the user.
    `coco_categories` gives the class of each category id in the COCO file of the test images.
    """

    train: tuple[Sample, ...]
    test: tuple[Sample, ...]
    classes: tuple[str, ...] = ()
    stuff: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    coco_categories: Mapping[int | str, str] = field(default_factory=dict, hash=False)

    def keeping(self, classes: Collection[str] | None, background: str) -> Dataset:
        """Images labelled `background`, and objects and labels outside `classes`, become "no object"."""
        for name in classes or ():
            if name not in self.classes:
                raise unknown("class in data.classes:", name, self.classes)
        kept = tuple(name for name in dict.fromkeys(classes or self.classes) if name != background)

        def relabelled(sample: Sample) -> Sample:
            label, objects = sample.truth.label, sample.truth.objects
            partial = sample.truth.partial
            if objects is not None:
                objects = tuple(item for item in objects if item.name in kept)
            if label == background or (classes and label in self.classes and label not in kept):
                label, objects, partial = background, objects or (), partial and bool(objects)
            return replace(sample, truth=replace(sample.truth, label=label, objects=objects, partial=partial))

        train, test = tuple(map(relabelled, self.train)), tuple(map(relabelled, self.test))
        stuff = tuple(name for name in self.stuff if name in kept)
        return replace(self, train=train, test=test, classes=kept, stuff=stuff)
