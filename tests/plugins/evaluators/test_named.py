from types import SimpleNamespace

import numpy as np
import pytest

from objdisco import Dataset, Detection, Prediction, Result, Sample, TopicSet, TrueObject, Truth
from objdisco_plugins.evaluators.class_agnostic import ClassAgnostic
from objdisco_plugins.evaluators.coco_metrics import CocoMetrics
from objdisco_plugins.evaluators.corloc import CorLoc
from objdisco_plugins.evaluators.named import Named
from objdisco_plugins.evaluators.taught import Taught
from objdisco_plugins.evaluators.voc_ap import VocAveragePrecision

CLASSES = ("cat", "dog", "owl")
KINDS = ("topic_1", "topic_2", "topic_3")


def box(place):
    return 20 * place, 0, 20 * place + 10, 10


def truth(*names, **options):
    return Truth(objects=tuple(TrueObject(name, box(place)) for place, name in enumerate(names)), **options)


def evaluate(evaluator, images, names=KINDS, train=()):
    """`images` holds pairs of a truth and (topic, score, box) detections. Returns metrics, or what is lacking."""
    test = tuple(Sample(str(index), None, known) for index, (known, _) in enumerate(images))
    predictor = SimpleNamespace(supervised=names == CLASSES, topic_set=TopicSet(names, (True,) * len(names)))
    if lacking := evaluator.start(Dataset(tuple(Sample("", None, t) for t in train), test, CLASSES), predictor):
        return lacking
    for sample, (_, found) in zip(test, images, strict=True):
        detections = tuple(Detection(*item, 100, None) for item in sorted(found, key=lambda item: -item[1]))
        evaluator.update(Result(sample.file_name, Prediction(9000, 100, 1, 0, detections, b""), sample.truth, None))
    return evaluator.finish()


def test_kinds_are_kept_named_and_dropped():
    mostly_cats = [(0, 0.9, box(0)), (0, 0.9, box(1)), (0, 0.8, box(2)), (0, 0.1, box(4))]
    a_third_right = [(1, 0.7, box(3)), (1, 0.6, box(10)), (1, 0.6, box(11))]
    a_quarter_right = [(2, 0.99, box(place)) for place in (5, 12, 13, 14)]
    images = [(truth("cat", "cat", "dog", "dog", "cat", "owl"), mostly_cats + a_third_right + a_quarter_right)]
    metrics = evaluate(Named(), images)
    assert metrics["named/kinds"] == 2
    assert metrics["named/f1"] == pytest.approx(4 / 6)
    assert metrics["named/ap50"] == pytest.approx((67 + 17 * 5 / 7) / 101)
    assert metrics["named/map50"] == pytest.approx(((67 + 34 * 3 / 4) / 101 + 51 / 101 + 0) / 3)
    # The largest kind is the one that is dropped.
    assert evaluate(Named(max_kinds=1), images)["named/ap50"] == 0


def test_a_kind_with_no_confident_object_is_never_named():
    assert evaluate(Named(), [(truth("cat"), [(0, 0.49, box(0))])])["named/ap50"] == 0


def test_each_evaluator_takes_its_own_kind_of_run():
    images = [(truth("cat"), [])]
    assert "without labels" in evaluate(Named(), images, CLASSES)
    assert "supervised=true" in evaluate(Taught(), images)


def test_only_the_classes_of_the_training_images_are_scored():
    images = [(truth("cat", "cat", "dog", "owl"), [(0, 0.9, box(0)), (0, 0.4, box(1)), (0, 0.3, box(2))])]
    metrics = evaluate(Taught(), images, CLASSES, train=[truth("cat", "dog")])
    expected = {"map50": 0.5, "f1": 0.5, "best_f1": 0.8, "mean_f1": 1 / 3, "ap50": 76 / 101}
    assert {key: metrics[f"taught/{key}"] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_pycocotools_on_crowds_difficult_objects_and_ties(seed):
    rng = np.random.default_rng(seed)

    def any_box():
        return (*rng.integers(0, 6, 2).tolist(), *rng.integers(8, 14, 2).tolist())

    def any_object():
        return TrueObject(CLASSES[rng.integers(3)], any_box(), *(rng.random(2) < 0.1).tolist())

    images = [
        (
            Truth(objects=tuple(any_object() for _ in range(rng.integers(9)))),
            [(int(rng.integers(3)), round(rng.random(), 1), any_box()) for _ in range(rng.integers(12))],
        )
        for _ in range(30)
    ]
    ours = evaluate(Taught(), images, CLASSES)
    assert ours["taught/map50"] == pytest.approx(evaluate(CocoMetrics(), images, CLASSES)["coco/bbox_ap50"])
    assert ours["taught/ap50"] == pytest.approx(evaluate(CocoMetrics(), images)["coco/bbox_ap50"])


BOX_METRICS = [
    (Named, KINDS, "named/ap50"),
    (Taught, CLASSES, "taught/map50"),
    (ClassAgnostic, KINDS, "ap50"),
    (CocoMetrics, KINDS, "coco/bbox_ap50"),
    (VocAveragePrecision, CLASSES, "map"),
]


@pytest.mark.parametrize(("evaluator", "names", "key"), BOX_METRICS)
def test_a_hit_inside_a_crowd_is_not_wrong(evaluator, names, key):
    known = Truth(objects=(TrueObject("cat", (0, 0, 500, 100), crowd=True), TrueObject("cat", box(0))))
    found = [(0, 0.9, box(place)) for place in range(1, 9)] + [(0, 0.6, box(0))]
    assert evaluate(evaluator(), [(known, found)], names)[key] == pytest.approx(1)


def test_corloc_does_not_count_a_crowd():
    crowd = TrueObject("cat", box(5), crowd=True)
    images = [
        (Truth(objects=(crowd, TrueObject("cat", box(0)))), [(0, 0.9, box(5))]),
        (Truth(objects=(crowd,)), [(0, 0.9, box(5))]),
        (truth("cat"), [(0, 0.9, box(0))]),
    ]
    assert evaluate(CorLoc(), images) == {"corloc": 0.5}


@pytest.mark.parametrize(("evaluator", "names", "key"), [*BOX_METRICS, (CorLoc, KINDS, "corloc")])
def test_partial_labels_make_no_false_positives_and_no_precision(evaluator, names, key):
    partial = truth("cat", partial=True), [(0, 0.9, box(place)) for place in (3, 2, 1, 0)]
    assert evaluate(evaluator(), [partial, (truth("cat"), [(0, 0.6, box(0))])], names)[key] == pytest.approx(1)
    alone = evaluate(evaluator(), [partial], names)
    assert alone in ("images in which every object has a box", {"recall": 1, "kept_recall": 1, "partial_recall": 1})


@pytest.mark.parametrize(("evaluator", "names", "key"), BOX_METRICS)
def test_more_than_a_hundred_objects_are_all_scored(evaluator, names, key):
    images = [(truth(*["cat"] * 130), [(0, 0.9, box(place)) for place in range(130)])]
    assert evaluate(evaluator(), images, names)[key] == pytest.approx(1)


@pytest.mark.parametrize(("evaluator", "names", "left_out"), [(Taught(), CLASSES, 10), (CocoMetrics(), KINDS, 410)])
def test_a_limit_that_bites_says_so(evaluator, names, left_out):
    evaluate(evaluator, [(truth("cat"), [(0, 0.9, box(place)) for place in range(510)])], names)
    assert f"left out {left_out} " in "".join(evaluator.notes())
