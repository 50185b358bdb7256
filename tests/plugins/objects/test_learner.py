"""The learner on made-up candidates, whose right answers are known."""

import numpy as np
import pytest

from objdisco_plugins.objects.classifier import Examples, classify, fit_classifier
from objdisco_plugins.objects.homework import Homework
from objdisco_plugins.objects.overruling import divided_kinds, without_contradicted
from objdisco_plugins.objects.said import Said
from objdisco_plugins.objects.scorer import fit_scorer, score
from objdisco_plugins.objects.vectors import WIDTHS, Candidates, block

NO_BOXES, PLAIN = np.zeros((0, 4)), np.array([1.0, 0.0])


def vectors_of(kinds, seed=0, belief=0.0):
    rng = np.random.default_rng(seed)
    vectors = np.zeros((len(kinds), sum(WIDTHS.values())), np.float32)
    points = np.eye(WIDTHS["look"])[kinds] + rng.normal(0, 0.04, (len(kinds), WIDTHS["look"]))
    block(vectors, "look")[:] = block(vectors, "meaning")[:] = points / np.linalg.norm(points, axis=1, keepdims=True)
    block(vectors, "belief")[:] = belief
    return vectors


def examples(looks, topics, weight=1.0, seed=0):
    return Examples(vectors_of(looks, seed), np.array(topics), np.arange(len(looks)), np.full(len(looks), weight))


def image(seed, margin=0.0, complete=True, labelled=(0, 2, 4)):
    """Six candidates in a row, which discovery believes in equally. The user wants every other one."""
    boxes = np.array([[0.03 + 0.16 * place, 0.4, 0.13 + 0.16 * place, 0.5] for place in range(6)], np.float32)
    candidates = Candidates(vectors_of([0, 1] * 3, seed), boxes, np.full(6, seed))
    true = boxes[list(labelled)] + np.array([-1, -1, 1, 1]) * margin
    return Homework(candidates, Said(true, np.zeros(len(true), int), NO_BOXES, NO_BOXES, complete))


def taught(homework, wanted=(1, 1)):
    anchors = Candidates.joined(image(seed).candidates for seed in range(100, 120))
    return fit_scorer(homework, anchors, np.tile(wanted, len(anchors) // 2), PLAIN)


def test_a_stranger_gets_no_known_name():
    classifier = fit_classifier(examples([0, 1] * 8, [0, 1] * 8), 3)
    assert classify(classifier, vectors_of([1, 0, 7], seed=1), 3, stranger=2).argmax(axis=1).tolist() == [1, 0, 2]


def test_moving_two_dogs_out_of_the_cats_takes_the_other_dogs_along():
    discovered, own = examples([0] * 40 + [1] * 8, [0] * 48, weight=0.3), examples([1, 1], [1, 1], seed=1)
    classifier = fit_classifier(Examples.joined([without_contradicted(discovered, own), own]), 3)
    assert classify(classifier, vectors_of([0, 1] * 10, seed=2), 3, 2).argmax(axis=1).tolist() == [0, 1] * 10


@pytest.mark.parametrize(
    ("names", "images", "complete", "divided"),
    [
        ([2, 3] * 3, [0] * 6, True, [0]),
        ([2] * 6, [0, 1] * 3, True, [0]),
        ([2] * 6, [0] * 6, True, []),
        ([2, 3, 0] * 2, [0, 1] * 3, True, []),
        ([2, 3] * 3, [0, 1] * 3, False, []),
    ],
    ids=["two new names", "two images", "one shoal", "the old name too", "single crops"],
)
def test_a_kind_dissolves_once_a_fair_sample_of_it_has_other_names(names, images, complete, divided):
    own = Examples(vectors_of([0] * 6), np.array(names), np.array(images), np.ones(6))
    assert divided_kinds(own, np.zeros(6, int), np.full(6, complete)) == divided


def test_thinning_keeps_a_rare_class():
    kept = examples([0] * 3000 + [1] * 3, [0] * 3000 + [1] * 3).thinned()
    assert np.bincount(kept.topics).tolist() == [1497, 3]


def test_complete_images_teach_what_is_no_object_and_how_loose_a_box_is():
    scorer, accuracy = taught([image(seed, margin=0.01) for seed in range(8)])
    new = image(50, margin=0.01)
    scores, boxes = score(scorer, new.candidates)
    assert (scores >= 0.5).tolist() == [True, False] * 3
    assert boxes[::2] == pytest.approx(new.said.boxes, abs=0.003)
    assert accuracy.f1 == 1


def test_an_unlabelled_object_in_a_partial_image_is_not_taken_for_background():
    scorer, accuracy = taught([image(seed, complete=False, labelled=[0]) for seed in range(5)], wanted=(1, 0))
    assert (score(scorer, image(50).candidates)[0] >= 0.5).tolist() == [True, False] * 3
    assert accuracy is None


@pytest.mark.parametrize("complete", [True, False], ids=["marked empty", "marked wrong"])
def test_saying_no_lowers_the_scores_of_what_looks_the_same(complete):
    homework = []
    for seed in range(12 if complete else 3):
        candidates = image(seed).candidates[1::2]
        homework.append(
            Homework(
                candidates, Said(NO_BOXES, np.zeros(0, int), candidates.boxes[: 3 * (not complete)], NO_BOXES, complete)
            )
        )
    scores = score(taught(homework)[0], image(50).candidates)[0]
    assert scores[1::2].max() < 0.3
    assert scores[::2].min() > 0.4
