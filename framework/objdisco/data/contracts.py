"""Checks on what components return, so that a plugin's mistake is reported as that plugin's."""

from typing import Any

import numpy as np

from objdisco.base.aliases import Array
from objdisco.base.components import Component
from objdisco.base.errors import ObjdiscoError
from objdisco.data.mask_regions import Masks
from objdisco.data.masks import Rle
from objdisco.data.regions import Discs, Segments
from objdisco.data.topics import Localization, Topics, TopicSet


def fault(component: Component, problem: str) -> ObjdiscoError:
    package = type(component).__module__.partition(".")[0]
    return ObjdiscoError(f"The {component.kind} '{component.name}' from the package {package} {problem}.")


def _expect(component: Component, holds: bool, expected: str, value: Any) -> None:
    if not holds:
        found = f"{value.dtype} {value.shape}" if isinstance(value, np.ndarray) else type(value).__name__
        raise fault(component, f"must return {expected}, but returned {found}")


def _is_array(value: Any, kinds: str, *shape: int | None) -> bool:
    return (
        isinstance(value, np.ndarray)
        and value.dtype.kind in kinds
        and value.ndim == len(shape)
        and all(wanted in (None, length) for wanted, length in zip(shape, value.shape, strict=True))
    )


def _is_score(value: Any) -> bool:
    return bool(np.ndim(value) == 0 and -1e-5 <= value <= 1 + 1e-5)


def checked_regions(detector: Component, regions: Any) -> Discs | Segments | Masks:
    _expect(detector, type(regions) in (Discs, Segments, Masks), "Discs, Segments or Masks", regions)
    if isinstance(regions, Discs):
        _expect(detector, _is_array(regions.points, "iuf", None, 2), "(n, 2) points", regions.points)
        _expect(detector, _is_array(regions.radii, "iuf", len(regions)), "a radius per point", regions.radii)
        return regions
    assert isinstance(regions, Segments | Masks)
    return regions


def checked_descriptors(descriptor: Component, vectors: Any, n_regions: int) -> Array:
    _expect(descriptor, _is_array(vectors, "biuf", n_regions, None), f"an ({n_regions}, d) array", vectors)
    if vectors.dtype.kind == "f" and not np.isfinite(vectors).all():
        raise fault(descriptor, "returned values that are not finite")
    return np.asarray(vectors)


def checked_indices(component: Component, indices: Any, n_regions: int, low: int, limit: int) -> Array:
    holds = _is_array(indices, "iu", n_regions) and bool(((indices >= low) & (indices < limit)).all())
    _expect(component, holds, f"({n_regions},) integers from {low} to {limit - 1}", indices)
    return np.asarray(indices, dtype=np.int32)


def checked_region_topics(model: Component, topics: Any, n_regions: int, n_topics: int | None = None) -> Array:
    _expect(model, isinstance(topics, Topics), "Topics", topics)
    regions: Array = topics.regions
    holds = _is_array(regions, "biuf", n_regions, n_topics) and np.allclose(regions.sum(axis=1), 1, atol=0.01)
    _expect(model, holds, f"({n_regions}, {n_topics or 'K'}) probabilities, each row summing to 1", regions)
    return regions


def checked_topics(model: Component, topics: Any, n_regions: int, topic_set: TopicSet) -> Topics:
    """`topics` with its defaults filled in."""
    n_topics = len(topic_set)
    regions = checked_region_topics(model, topics, n_regions, n_topics)
    image = regions.sum(axis=0) / max(n_regions, 1) if topics.image is None else topics.image
    _expect(model, _is_array(image, "f", n_topics), f"({n_topics},) image topics", image)
    score = image[topic_set.things].sum() if topics.score is None else topics.score
    _expect(model, _is_score(score), "an image score from 0 to 1", score)
    return Topics(regions.astype(np.float32), image, float(np.clip(score, 0, 1)))


def checked_outlines(localizer: Component, masks: Any, n_boxes: int, shape: tuple[int, int]) -> list[Rle]:
    holds = len(masks) == n_boxes and all(isinstance(mask, dict) and tuple(mask["size"]) == shape for mask in masks)
    _expect(localizer, holds, f"{n_boxes} outlines, each an RLE of size {shape}", masks)
    return list(masks)


def checked_localization(localizer: Component, found: Any, topic_set: TopicSet) -> Localization:
    _expect(localizer, isinstance(found, Localization), "a Localization", found)
    assert isinstance(found, Localization)
    labels = found.label_map
    holds = _is_array(labels, "iu", None, None) and labels.size > 0
    holds = holds and labels.min() >= -1 and labels.max() < len(topic_set)
    _expect(localizer, holds, f"an (h, w) label map of integers from -1 to {len(topic_set) - 1}", labels)
    _expect(localizer, found.score is None or _is_score(found.score), "a score from 0 to 1", found.score)
    _expect(localizer, found.doubt is None or bool(np.isfinite(found.doubt)), "a finite doubt", found.doubt)
    _expect(localizer, (found.topic or 0) in range(len(topic_set.names)), "a named topic", found.topic)
    for instance in found.instances:
        is_mask = isinstance(instance.mask, dict) or _is_array(instance.mask, "b", None, None)
        _expect(localizer, is_mask, "(h, w) bool masks", instance.mask)
        _expect(localizer, _is_score(instance.score), "scores from 0 to 1", instance.score)
        _expect(localizer, instance.topic in topic_set.things, "instances of object topics", instance.topic)
    return found
