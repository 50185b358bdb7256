from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

from objdisco import Dataset, Detection, Prediction, Result, Sample, TopicSet, TrueObject, Truth
from objdisco_plugins.evaluators.voc_ap import VocAveragePrecision

CLASSES = ("cat", "dog")
A, B, C, NOWHERE = ((x, 0, x + 10, 10) for x in (0, 20, 40, 80))
ANALYSIS = SimpleNamespace(image=SimpleNamespace(ref=SimpleNamespace(source=None)))


def evaluate(images, supervised=True, topics=CLASSES):
    """`images` holds pairs of true objects and (topic, score, box) detections."""
    samples = tuple(Sample("", None, Truth(objects=objects)) for objects, _ in images)
    evaluator = VocAveragePrecision()
    pipeline = SimpleNamespace(supervised=supervised, topic_set=TopicSet(topics, (True,) * len(topics)))
    assert evaluator.start(Dataset((), samples, CLASSES), pipeline) is None
    for sample, (_, found) in zip(samples, images, strict=True):
        detections = tuple(Detection(*item, 1, None) for item in sorted(found, key=lambda item: -item[1]))
        evaluator.update(Result("", Prediction(100, 100, 1, 0, detections, b""), sample.truth, ANALYSIS))
    return evaluator.finish()


def cats(*boxes):
    return tuple(TrueObject("cat", box) for box in boxes)


def ranked(*boxes):
    return [(0, 1 - index / 10, box) for index, box in enumerate(boxes)]


def test_a_case_worked_by_hand():
    # Right, wrong, a duplicate, right: precision 1 up to recall 1/3, and 1/2 up to 2/3.
    metrics = evaluate([(cats(A, B, C), ranked(A, NOWHERE, A, B))])
    assert metrics["map"] == metrics["ap/cat"] == pytest.approx((4 + 3 / 2) / 11)
    assert metrics["map_all_points"] == pytest.approx(1 / 3 + 1 / 6)
    assert "ap/dog" not in metrics


def test_only_2006_punishes_a_second_hit_on_a_difficult_object():
    metrics = evaluate([((*cats(A), TrueObject("cat", B, difficult=True)), ranked(B, B, A))])
    assert (metrics["map_2007"], metrics["map_2006"]) == (1, 0.5)


def test_hits_on_a_crowd_never_count():
    assert evaluate([((*cats(A), TrueObject("cat", B, crowd=True)), ranked(B, B, A))])["map_2006"] == 1


@pytest.mark.parametrize(("width", "expected"), [(5, 1), (4.9, 0)])
def test_half_an_overlap_is_enough(width, expected):
    assert evaluate([(cats(A), ranked((0, 0, width, 10)))])["map"] == expected


def test_a_detection_does_not_fall_back_on_a_free_box():
    assert evaluate([(cats(A, (2, 0, 12, 10)), ranked(A, A))])["map_all_points"] == 0.5


def test_unknown_images_are_left_out_and_empty_ones_are_not():
    assert evaluate([(cats(A), [(0, 0.5, A)]), (None, ranked(A))])["map"] == 1
    assert evaluate([(cats(A), [(0, 0.5, A)]), ((), ranked(A))])["map"] == 0.5
    assert evaluate([(cats(A), [])])["map"] == 0


def test_only_unsupervised_topics_are_matched_and_one_to_one():
    objects = (*cats(A), TrueObject("dog", B))
    swapped = [(objects, [(1, 0.9, A), (0, 0.9, B)])]
    assert (evaluate(swapped)["map"], evaluate(swapped, supervised=False)["map"]) == (0, 1)
    assert evaluate([(objects, ranked(A, B))], supervised=False, topics=("topic_1",))["map"] == 0.5


def plain_ap(images, topic):
    """The challenge's procedure, over the whole set at once and in exact arithmetic."""

    def iou(a, b):
        shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
        return Fraction(shared, (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)

    truths = [[item for item in objects if item.name == CLASSES[topic]] for objects, _ in images]
    total = sum(not item.difficult for objects in truths for item in objects)
    found = [(score, i, box) for i, (_, items) in enumerate(images) for k, score, box in items if k == topic]
    taken, points = set(), []
    for _, i, box in sorted(found, reverse=True):
        overlap, minus_j = max(((iou(box, item.box), -j) for j, item in enumerate(truths[i])), default=(0, 0))
        if overlap >= 0.5 and truths[i][-minus_j].difficult:
            continue
        if overlap >= 0.5:
            taken.add((i, minus_j))
        points.append((Fraction(len(taken), total), Fraction(len(taken), len(points) + 1)))

    def mean_precision(recalls):
        return sum(max((p for r, p in points if r >= recall), default=0) for recall in recalls) / len(recalls)

    elevenths = [Fraction(step, 10) for step in range(11)]
    return mean_precision(elevenths), mean_precision([Fraction(hit + 1, total) for hit in range(total)])


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_a_plain_implementation(seed):
    rng = np.random.default_rng(seed)

    def box():
        return (*rng.integers(0, 6, 2).tolist(), *rng.integers(8, 14, 2).tolist())

    images = [
        (
            tuple(TrueObject(CLASSES[rng.integers(2)], box(), rng.random() < 0.2) for _ in range(rng.integers(5))),
            [(int(rng.integers(2)), rng.random(), box()) for _ in range(rng.integers(8))],
        )
        for _ in range(30)
    ]
    metrics, expected = evaluate(images), np.array([plain_ap(images, topic) for topic in (0, 1)], float).mean(axis=0)
    assert expected.min() > 0.05
    assert (metrics["map"], metrics["map_all_points"]) == pytest.approx(expected)
