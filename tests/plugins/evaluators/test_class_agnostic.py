from types import SimpleNamespace

import numpy as np
import pytest

from objdisco import Dataset, Detection, Prediction, Result, Sample, TopicSet, TrueObject, Truth, encode_mask
from objdisco_plugins.evaluators.class_agnostic import ClassAgnostic
from objdisco_plugins.evaluators.coco_metrics import CocoMetrics

CLASSES = ("cat", "dog")
A, B, C, NOWHERE = ((x, 0, x + 10, 10) for x in (0, 20, 40, 80))


def mask_of(box):
    mask = np.zeros((100, 100), bool)
    mask[box[1] : box[3], box[0] : box[2]] = True
    return encode_mask(mask, (100, 100))


def evaluate(evaluator, images, supervised=False):
    """`images` holds pairs of true objects and (topic, score, box) detections, best first."""
    samples = tuple(Sample("", None, Truth(objects=objects)) for objects, _ in images)
    pipeline = SimpleNamespace(supervised=supervised, topic_set=TopicSet(CLASSES, (True, True)))
    assert evaluator.start(Dataset((), samples, CLASSES), pipeline) is None
    for sample, (_, found) in zip(samples, images, strict=True):
        detections = tuple(Detection(*item, 100, mask_of(item[2])) for item in found)
        evaluator.update(Result("", Prediction(100, 100, 1, 0, detections, b""), sample.truth, None))
    return evaluator.finish()


def test_a_case_worked_by_hand():
    objects = TrueObject("cat", A), TrueObject("dog", B), TrueObject("dog", C), TrueObject("cat", NOWHERE, True)
    images = [
        (objects, [(1, 0.95, NOWHERE), (1, 0.9, A), (0, 0.6, A), (0, 0.4, B)]),
        ((), [(0, 0.7, A), (0, 0.1, B)]),
        ((), []),
        (None, [(0, 0.99, A)]),
    ]
    # Ignored, right, wrong, a duplicate, right, wrong. The last image has no record, so it does not count.
    expected = {"ap50": 1 / 3 + 1 / 6, "recall": 2 / 3, "kept_precision": 1 / 3, "kept_recall": 1 / 3}
    assert evaluate(ClassAgnostic(), images) == pytest.approx(expected | {"false_boxes_per_empty_image": 0.5})


def test_coco_counts_classes_only_when_supervised():
    images = [((TrueObject("cat", A), TrueObject("dog", B)), [(0, 0.9, A), (0, 0.8, B)])]
    assert evaluate(CocoMetrics(), images)["coco/bbox_ap"] == pytest.approx(1)
    metrics = evaluate(CocoMetrics(), images, supervised=True)
    assert metrics["coco/bbox_ap"] == pytest.approx(0.5)
    assert not {"coco/segm_ap", "coco/bbox_ap_large"} & set(metrics)


def test_coco_scores_masks_and_ignores_difficult_objects():
    objects = TrueObject("cat", A, mask=mask_of((0, 0, 10, 7))), TrueObject("cat", B, True, mask=mask_of(B))
    metrics = evaluate(CocoMetrics(), [(objects, [(0, 0.9, A)])])
    assert metrics["coco/bbox_ap"] == pytest.approx(1)
    assert (metrics["coco/segm_ap50"], metrics["coco/segm_ap75"]) == pytest.approx((1, 0))


def test_coco_with_no_detections_is_zero():
    assert evaluate(CocoMetrics(), [((TrueObject("cat", A),), [])])["coco/bbox_ap"] == 0
