"""Generated splits."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from objdisco import ObjdiscoError, Sample, UnreadableImageError, burst_groups, digest, load_image

_THUMBNAIL_SIDE = 32


def split_by_content(
    samples: Sequence[Sample], test_fraction: float, seed: int
) -> tuple[tuple[Sample, ...], tuple[Sample, ...]]:
    """Hold out a share of each label's images, and of those with boxes. Names play no part, and bursts stay whole."""
    groups = burst_groups([sample.source for sample in samples]).tolist()
    members: dict[int, list[Sample]] = defaultdict(list)
    for sample, group in zip(samples, groups, strict=True):
        members[group].append(sample)
    keys = {group: key for group, burst in members.items() if (key := _content_key(burst, seed))}
    strata: dict[tuple[bool, str], dict[int, int]] = defaultdict(dict)
    for group in sorted(keys, key=keys.__getitem__):
        truths = [sample.truth for sample in members[group]]
        n_boxed = sum(truth.objects is not None for truth in truths)
        labels = Counter(sorted(truth.label or "" for truth in truths))
        strata[n_boxed > 0, labels.most_common(1)[0][0]][group] = n_boxed or len(truths)

    held_out = {group for sizes in strata.values() for group in _nearest_share(sizes, test_fraction)}
    train = tuple(sample for sample, group in zip(samples, groups, strict=True) if group not in held_out)
    test = tuple(sample for sample, group in zip(samples, groups, strict=True) if group in held_out)
    if not train or not test:
        bursts = f" Near-duplicates stay together, and they make {len(members)} group(s)." * (
            len(members) < len(groups)
        )
        empty = "training" if test else "test"
        raise ObjdiscoError(f"data.test_fraction={test_fraction} leaves no {empty} image of {len(samples)}.{bursts}")
    return train, test


def _nearest_share(sizes: dict[int, int], fraction: float) -> list[int]:
    """The groups, taken in order, that bring the number of images nearer to the share."""
    wanted = round(sum(sizes.values()) * fraction)
    taken, lacking = [], wanted
    for group, size in sizes.items():
        if size < 2 * lacking:
            taken.append(group)
            lacking -= size
    if wanted and not taken and len(sizes) > 1:
        return [min(sizes, key=sizes.__getitem__)]
    return taken[:-1] if len(taken) == len(sizes) > 1 and wanted < sum(sizes.values()) else taken


def _content_key(burst: list[Sample], seed: int) -> str | None:
    """None for an unreadable image, which the run reports. Of a video's frames, the earliest stands for all."""
    earliest = min(sample.seconds or 0 for sample in burst)
    firsts = (sample.source for sample in burst if (sample.seconds or 0) == earliest)
    try:
        return min(digest(seed, load_image(source, _THUMBNAIL_SIDE).pixels) for source in firsts)
    except UnreadableImageError:
        return None
