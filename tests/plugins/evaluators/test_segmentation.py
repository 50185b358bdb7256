from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import metrics as peer

from objdisco import BACKGROUND, VOID, Dataset, Result, Sample, Segments, TopicSet, Truth
from objdisco_plugins.evaluators.best_overlap import best_overlaps
from objdisco_plugins.evaluators.segmentation import SegmentationScores
from toy_scenes import CLASSES, ArrayMask


def evaluate(truth, labels, supervised=True, topics=CLASSES):
    sample, evaluator = Sample("", None, Truth(mask=ArrayMask(np.atleast_2d(truth)))), SegmentationScores()
    pipeline = SimpleNamespace(supervised=supervised, topic_set=TopicSet(topics, (True,) * len(topics)))
    assert evaluator.start(Dataset((), (sample,), CLASSES), pipeline) is None
    evaluator.update(Result("", SimpleNamespace(label_map=np.atleast_2d(labels)), sample.truth, None))
    metrics = evaluator.finish()
    return metrics["pixel_accuracy"], metrics["class_accuracy"], metrics["miou"]


def test_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth, labels = rng.choice([BACKGROUND, VOID, 0, 1], 500, p=[0.5, 0.1, 0.3, 0.1]), rng.integers(0, 3, 500)
    pair = (truth + 1).clip(min=0)[truth != VOID], labels[truth != VOID]
    expected = (
        peer.accuracy_score(*pair),
        peer.balanced_accuracy_score(*pair),
        peer.jaccard_score(*pair, average="macro"),
    )
    assert evaluate(truth, labels) == pytest.approx(expected)


def test_unsupervised_topics_are_matched_one_to_one():
    found = evaluate([0, 0, 0, 1, 1], [3, 3, 1, 2, 2], supervised=False, topics=("x", "y", "z"))
    assert found == pytest.approx((4 / 5, 5 / 6, 5 / 6))


def test_no_label_is_not_a_topic():
    assert evaluate([0, 0, 0, 1], [0, 0, 0, 1], supervised=False, topics=("x",)) == pytest.approx((0.25, 0.5, 0.5))


def test_best_overlap_by_hand():
    truth = np.array([[0, 0, 0, VOID, 1, 1, BACKGROUND, BACKGROUND, 0, 0]])
    soup = Segments.from_label_images([np.array([[0, 0, 0, 0, 1, 1, 1, 2, 2, 3]])])
    assert best_overlaps(soup, truth, 0.01) == pytest.approx([1, 2 / 3, 1 / 2])
    assert best_overlaps(soup, truth, 0.25) == pytest.approx([1])
