from types import SimpleNamespace

import numpy as np

from objdisco import Discs, Topics, TopicSet, box_iou
from objdisco_plugins.layout.moments import Moments


def localized(score):
    rng = np.random.default_rng(0)
    points = rng.random((2000, 2)) * (200, 100)
    inside = ((points > (120, 20)) & (points < (170, 70))).all(axis=1)
    inside[:8] = True  # stray words
    regions = np.column_stack([~inside, inside]).astype(float)
    analysis = SimpleNamespace(
        regions=Discs((100, 200), points, np.full(2000, 5.0)),
        topics=Topics(regions, regions.mean(axis=0), score),
        topic_set=TopicSet.numbered([False, True]),
    )
    return Moments().localize(analysis)


def test_the_box_and_mask_ignore_stray_words():
    found = localized(0.9)
    (instance,) = found.instances
    assert (instance.topic, instance.score, found.topic) == (1, 0.9, None)
    assert box_iou(np.array([instance.box]) * (200, 100, 200, 100), np.array([[120, 20, 170, 70]])) > 0.65
    assert instance.mask[20:70, 120:170].mean() > 0.9
    assert instance.mask.sum() < 1.2 * 50 * 50
    assert (found.label_map[45, 145], found.label_map[45, 50]) == (1, 0)


def test_an_image_that_is_probably_empty_gets_the_background_topic():
    assert localized(0.2).topic == 0
