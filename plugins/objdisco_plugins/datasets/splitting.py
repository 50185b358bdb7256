"""Generated splits."""

from collections import defaultdict
from collections.abc import Sequence

from objdisco import ObjdiscoError, Sample, UnreadableImageError, digest, load_image

_THUMBNAIL_SIDE = 32


def split_by_content(
    samples: Sequence[Sample], test_fraction: float, seed: int
) -> tuple[tuple[Sample, ...], tuple[Sample, ...]]:
    """Hold out a share of each label's images. Names play no part, and copies of an image stay together."""
    keys = [_content_key(sample, seed) for sample in samples]
    groups: dict[str | None, set[str]] = defaultdict(set)
    for sample, key in zip(samples, keys, strict=True):
        if key is not None:
            groups[sample.truth.label].add(key)
    held_out = {key for group in groups.values() for key in sorted(group)[: round(len(group) * test_fraction)]}
    train = tuple(sample for sample, key in zip(samples, keys, strict=True) if key not in held_out)
    test = tuple(sample for sample, key in zip(samples, keys, strict=True) if key in held_out)
    if not train or not test:
        empty = "training" if test else "test"
        raise ObjdiscoError(f"data.test_fraction={test_fraction} leaves no {empty} image of {len(samples)}.")
    return train, test


def _content_key(sample: Sample, seed: int) -> str | None:
    try:
        return digest(seed, load_image(sample.source, _THUMBNAIL_SIDE).pixels)
    except UnreadableImageError:
        return None  # the run reports it
