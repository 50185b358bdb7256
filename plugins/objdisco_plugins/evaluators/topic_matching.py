"""Which topic stands for which class."""

from collections.abc import Callable, Sequence

import numpy as np


def match_topics(
    classes: Sequence[str], topics: Sequence[str], supervised: bool, gain: Callable[[int, int], float]
) -> list[int]:
    """For each class, the index of its topic, or -1 if it has none.

    Supervised topics go by name. Others are matched one to one, for the highest total `gain(class, topic)`.
    """
    from scipy.optimize import linear_sum_assignment

    if supervised:
        return [topics.index(name) if name in topics else -1 for name in classes]
    gains = np.array([[gain(index, topic) for topic in range(len(topics))] for index in range(len(classes))])
    matched = dict(zip(*linear_sum_assignment(gains, maximize=True), strict=True))
    return [int(matched.get(index, -1)) for index in range(len(classes))]
