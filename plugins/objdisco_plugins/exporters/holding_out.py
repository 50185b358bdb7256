"""Choosing the images for a trainer's validation set."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Burst:
    """Images that are too alike to be parted, and the classes that they hold."""

    size: int = 0
    n_checked: int = 0
    classes: set[int] = field(default_factory=set)


def held_out(bursts: Sequence[Burst], fraction: float) -> set[int]:
    """The indices of bursts that hold about this share of each class's images. Checked ones are taken first.

    A class keeps a burst to train on, unless that would leave nothing to validate on.
    """
    in_training = Counter(index for burst in bursts for index in burst.classes)
    by_rarest: dict[int | None, list[int]] = defaultdict(list)
    order = sorted(range(len(bursts)), key=lambda index: -bursts[index].n_checked / bursts[index].size)
    for index in order:
        by_rarest[min(sorted(bursts[index].classes), key=in_training.__getitem__, default=None)].append(index)

    def can_spare(index: int) -> bool:
        return all(in_training[name] > 1 for name in bursts[index].classes)

    chosen: set[int] = set()
    for members in by_rarest.values():
        wanted = fraction * sum(bursts[index].size for index in members)
        for index in members:
            if bursts[index].size < 2 * wanted and can_spare(index) and len(chosen) + 1 < len(bursts):
                chosen.add(index)
                wanted -= bursts[index].size
                in_training.subtract(bursts[index].classes)
    with_objects = [index for index in order if bursts[index].classes]
    if fraction and len(with_objects) > 1 and chosen.isdisjoint(with_objects):
        chosen.add(min(with_objects, key=lambda i: (not can_spare(i), not bursts[i].n_checked, bursts[i].size)))
    return chosen
