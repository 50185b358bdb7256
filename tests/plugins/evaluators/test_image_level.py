from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import metrics

from objdisco import Dataset, Detection, Document, Prediction, Result, Sample, TrueObject, Truth
from objdisco_plugins.evaluators.agreement import Agreement
from objdisco_plugins.evaluators.corloc import CorLoc
from objdisco_plugins.evaluators.perplexity import Completion
from objdisco_plugins.evaluators.ranking import PrecisionRecall, Ranking, Roc
from objdisco_plugins.layout.lla_decision import LlaDecision

THING = (TrueObject("a", (0, 0, 10, 10)),)


def result(truth, score=0.5, topic=0, boxes=(), analysis=None):
    detections = tuple(Detection(0, 1, box, 1, {}) for box in boxes)
    return Result("x", Prediction(20, 20, score, topic, detections, b""), truth, analysis)


def evaluated(evaluator, results, pipeline=None):
    assert evaluator.start(Dataset((), tuple(Sample("x", None, r.truth) for r in results)), pipeline) is None
    for item in results:
        evaluator.update(item)
    return evaluator.finish()


@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_auc_and_ap_agree_with_scikit_learn_with_ties_and_unlabelled_images(decimals):
    rng = np.random.default_rng(0)
    positive = rng.random(200) < 0.3
    scores = (rng.normal(size=200) + positive).round(decimals)
    results = [result(Truth(objects=THING if p else ()), s) for p, s in zip(positive, scores, strict=True)]
    results.append(result(Truth(), 99))
    assert evaluated(Roc(), results)["roc_auc"] == pytest.approx(metrics.roc_auc_score(positive, scores))
    found = evaluated(PrecisionRecall(), results)["average_precision"]
    assert found == pytest.approx(metrics.average_precision_score(positive, scores))


@pytest.mark.parametrize(
    ("scores", "rate"), [([8, 7, 6, 5, 4, 3, 2, 1], 0), ([8, 7, 6, 3, 5, 4, 2, 1], 0.25), ([1] * 8, 0.5)]
)
def test_equal_error_rate(scores, rate):
    assert Ranking.of(scores, [True] * 4 + [False] * 4).equal_error()[0] == pytest.approx(rate)


def test_corloc_takes_only_the_best_box_of_images_with_objects():
    results = [
        result(Truth(objects=THING), boxes=[(0, 0, 10, 20)]),  # IoU of exactly 0.5
        result(Truth(objects=(TrueObject("a", (0, 0, 10, 10), difficult=True),)), boxes=[(0, 0, 10, 10)]),
        result(Truth(objects=THING), boxes=[(0, 0, 11, 20), (0, 0, 10, 10)]),
        result(Truth(objects=THING)),
        result(Truth(objects=()), boxes=[(0, 0, 10, 10)]),
    ]
    assert evaluated(CorLoc(), results) == {"corloc": 0.5}


def test_agreement():
    labels, topics = "aaaaabbbcc", [2, 2, 2, 0, 0, 1, 1, 1, 1, 3]
    found = evaluated(Agreement(), [result(Truth(label), topic=t) for label, t in zip(labels, topics, strict=True)])
    nmi = metrics.normalized_mutual_info_score(list(labels), topics)
    assert found == pytest.approx({"topic_accuracy": 0.7, "topic_purity": 0.9, "topic_nmi": nmi})


def test_the_lla_decision_labels_words_by_the_equal_error_threshold():
    document = Document.from_words(np.zeros(2), np.array([(0.25, 0.25), (0.75, 0.75)]))
    analysis = SimpleNamespace(document=document, topics=SimpleNamespace(image=None))
    model = SimpleNamespace(decide_words=lambda document, mixture, has_object: np.array([not has_object, 1]))
    cases = [(THING, 0.9), ((), 0.6), (THING, 0.4), ((), 0.1)]
    results = [result(Truth(objects=objects), score, analysis=analysis) for objects, score in cases]
    found = evaluated(LlaDecision(), results, SimpleNamespace(model=model))
    assert found == {"decision_threshold": 0.6, "decision_accuracy": 0.5, "word_accuracy": 0.75}


def test_perplexity_is_the_number_of_words_that_a_documents_topic_leaves_open():
    rng = np.random.default_rng(0)
    completion = Completion(np.kron(np.eye(4), np.ones(10)))
    for topic in range(4):
        completion.add(10 * topic + rng.integers(10, size=100), rng)
    completion.add(np.zeros(0, int), rng)
    assert completion.perplexity == pytest.approx(10, rel=0.01)
