"""What the pipeline found in one image, in pixels of the upright original."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import cv2
import numpy as np

from objdisco.base.aliases import Array
from objdisco.data.drawing import draw
from objdisco.data.interop import object_vectors, supervision_detections
from objdisco.data.masks import Rle, decode_mask, encode_mask, mask_area, mask_box, resize_labels
from objdisco.data.selection import DEFAULT_MIN_SCORE
from objdisco.data.topics import Localization, Topics, TopicSet

if TYPE_CHECKING:
    from PIL.Image import Image
    from supervision import Detections

    from objdisco.data.dataset import Truth
    from objdisco.engine.analysis import Analysis


@dataclass(frozen=True)
class Detection:
    """One object. `box` is x0, y0, x1, y1, with the maximum exclusive. `topic` indexes the `TopicSet`.

    `source` says who vouches for it. `region` is the index of the image's region that it was made from, if any.
    Only the user's objects can be a `crowd` or `difficult`.
    """

    topic: int
    score: float
    box: tuple[float, float, float, float]
    area: int
    rle: Rle = field(repr=False)
    source: Literal["model", "user"] = "model"
    region: int | None = field(default=None, repr=False, compare=False)
    crowd: bool = field(default=False, repr=False)
    difficult: bool = field(default=False, repr=False)

    @property
    def mask(self) -> Array:
        """(height, width) bool."""
        return decode_mask(self.rle)


@dataclass(frozen=True)
class Prediction:
    """`score` says how likely the image holds an object. `detections` are ordered best first.

    A `checked` image holds the user's objects, all of them and nothing else. `doubt` is the localizer's
    measure of how much a label for this image would teach.
    """

    width: int
    height: int
    score: float
    topic: int
    detections: tuple[Detection, ...]
    label_png: bytes = field(repr=False)
    checked: bool = False
    doubt: float | None = None

    @property
    def label_map(self) -> Array:
        """(height, width) category ids: topic + 1, or 0 for none and for pseudo-background."""
        return np.asarray(cv2.imdecode(np.frombuffer(self.label_png, np.uint8), cv2.IMREAD_UNCHANGED))

    @property
    def boxes(self) -> Array:
        """(n, 4) boxes of `detections`."""
        return np.array([detection.box for detection in self.detections], dtype=np.float64).reshape(-1, 4)

    @classmethod
    def of(cls, found: Localization, topics: Topics, topic_set: TopicSet, shape: tuple[int, int]) -> Prediction:
        """Bring a localizer's result to the original (height, width)."""
        assert topics.image is not None
        assert topics.score is not None
        height, width = shape
        detections = []
        for instance in sorted(found.instances, key=lambda instance: -instance.score):
            rle = instance.mask if isinstance(instance.mask, dict) else encode_mask(instance.mask, shape)
            box = mask_box(rle) if instance.box is None else np.clip(instance.box, 0, 1) * (shape[::-1] * 2)
            x0, y0, x1, y1 = box.round(2).tolist()
            if (area := mask_area(rle)) and x1 > x0 and y1 > y0:
                score = float(np.clip(instance.score, 0, 1))
                corners = x0, y0, x1, y1
                detections.append(Detection(int(instance.topic), score, corners, area, rle, region=instance.region))

        n_named = len(topic_set.names)
        topic = detections[0].topic if detections else int(topics.image[:n_named].argmax())
        return cls(
            width,
            height,
            topics.score if found.score is None else float(np.clip(found.score, 0, 1)),
            topic if found.topic is None else int(found.topic),
            tuple(detections),
            label_png(found.label_map, n_named, shape),
            doubt=None if found.doubt is None else float(found.doubt),
        )


def label_png(topics: Array, n_named: int, shape: tuple[int, int]) -> bytes:
    """The PNG of category ids at `shape`, from an (h, w) image of topic indices with -1 for none."""
    ids = np.where(topics < n_named, topics.astype(np.int32) + 1, 0)
    return cv2.imencode(".png", resize_labels(ids.astype(np.uint8 if n_named < 256 else np.uint16), shape))[1].tobytes()


@dataclass(frozen=True, eq=False)
class Result:
    """A predicted image. `analysis` gives its pixels and each stage's result, from the cache.

    The model was `taught` from this image if its fit saw labels for it. The prediction then holds those labels, and
    must not be scored. `seconds` is a video frame's time.
    """

    file_name: str
    prediction: Prediction
    truth: Truth = field(repr=False)
    analysis: Analysis = field(repr=False)
    taught: bool = False
    seconds: float | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """The topics' names, which `Detection.topic` indexes."""
        return self.analysis.topic_set.names

    @property
    def topic_proportions(self) -> Array:
        """(len(names),) each topic's share of the image. In a supervised model, the rest is background."""
        return np.asarray(self.analysis.topics.image)[: len(self.names)]

    def vectors(self) -> Array:
        """(n, d) float32, a row for each detection: its region's descriptor, or a mean of those that overlap it."""
        return object_vectors(self)

    def to_supervision(self, min_score: float = 0.0, masks: bool = True) -> Detections:
        """The objects as the `Detections` of the package supervision. Its masks take a byte a pixel for each object."""
        return supervision_detections(self, min_score, masks)

    def draw(self, min_score: float | None = None, long_side: int = 640) -> Image:
        """The image under its objects' masks, boxes and names. By default, the best and those that export keeps."""
        if min_score is None:
            min_score = min([DEFAULT_MIN_SCORE, *(best.score for best in self.prediction.detections[:1])])
        image = self.analysis.image
        return draw(image.rgb(image.shape_at(long_side)), self.prediction, self.names, min_score)

    def _repr_png_(self) -> bytes | None:
        """How a notebook shows it."""
        return self.draw()._repr_png_()


@dataclass(frozen=True)
class Skipped:
    """An image that could not be used."""

    file_name: str
    reason: str
