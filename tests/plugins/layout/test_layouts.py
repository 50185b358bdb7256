import itertools

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from objdisco import Corpus, Document, FitContext, box_iou
from objdisco_plugins.layout import box_layouts
from objdisco_plugins.layout.box_em import Estimate, improved
from objdisco_plugins.layout.box_layouts import GRID, MIN_CELLS, N_SIZES, OBJECT_SHARE, GridWords
from objdisco_plugins.layout.lla import Lla, layout_pass
from objdisco_plugins.layout.lla_image import LlaImage
from objdisco_plugins.models.expectation import normalised
from objdisco_plugins.models.plsa import Plsa

N_WORDS = 60


def planted(centres, n_images=90, length=300, seed=0):
    """Two images in three hold an object: a square, around one of `centres`, with ten words of its own."""
    rng = np.random.default_rng(seed)
    documents, kinds, boxes = [], [], []
    for index in range(n_images):
        positions, words = rng.random((length, 2)), rng.integers(N_WORDS, size=length)
        centre = np.array(centres[rng.integers(len(centres))])
        kinds.append(0 if index % 3 else -1)
        if kinds[-1] >= 0:
            positions[:100], words[:100] = centre + rng.uniform(-0.15, 0.15, (100, 2)), rng.integers(10, size=100)
        documents.append(Document.from_words(words, positions))
        boxes.append([*centre - 0.15, *centre + 0.15])
    return Corpus.from_documents(documents, N_WORDS), np.array(kinds), np.array(boxes)


def fitted(model, corpus):
    context = FitContext()
    model.fit(corpus, context)
    return model, np.array([value for _, value, _ in context.logged])


def test_the_lla_kernel_equals_equations_4_to_8():
    rng = np.random.default_rng(0)
    corpus = planted([(0.5, 0.5)], n_images=4, length=110)[0]
    model = Lla()
    model.centres_, model.sigma_ = rng.random((3, 2)), np.array([0.2, 0.3])
    image_topic, word_topic = normalised(rng.random((4, 2)), 1), normalised(rng.random((N_WORDS, 2)), 0)
    per_image, per_word, objective = np.zeros((4, 2)), np.zeros((N_WORDS, 2)), 0
    for i, document in enumerate(corpus):
        for word, x in zip(document.words, document.positions, strict=True):
            foreground = [np.exp(-((x - mu) ** 2 / (2 * model.sigma_**2)).sum()) for mu in model.centres_] + [0.5]
            joint = np.array(
                [
                    [image_topic[i, z] * word_topic[word, z] * (1 - g if z else g) / 4 for z in (0, 1)]
                    for g in foreground
                ]
            )
            per_image[i] += joint.sum(axis=0) / joint.sum()
            per_word[word] += joint.sum(axis=0) / joint.sum()
            objective += np.log(joint.sum())

    found = np.zeros((4, 2)), np.zeros((N_WORDS, 2))
    prior = model._foreground_prior(corpus.positions)
    total = layout_pass(corpus.offsets, corpus.words, prior, image_topic, word_topic, *found)
    assert total == pytest.approx(objective, rel=1e-6)
    np.testing.assert_allclose(found[0], per_image, rtol=1e-5)
    np.testing.assert_allclose(found[1], per_word, rtol=1e-5)


def test_lla_recovers_planted_layouts_and_never_lowers_its_objective():
    centres = [(0.3, 0.5), (0.5, 0.5), (0.7, 0.5)]
    corpus, kinds, _ = planted(centres)
    with_objects = Corpus.from_documents([d for d, kind in zip(corpus, kinds, strict=True) if kind >= 0], N_WORDS)
    model, history = fitted(Lla(), corpus)
    assert np.diff(history).min() > -1e-6
    assert history[-1] > history[0]
    assert roc_auc_score(kinds >= 0, [model.infer(document).score for document in corpus]) == 1

    model._place_layouts([(document, (document.words < 10)[:, None] * 1.0) for document in with_objects], FitContext())
    assert abs(np.sort(model.centres_, axis=0) - centres).max() < 0.07


@pytest.mark.parametrize(
    ("model", "uses_positions"), [(Plsa(), False), (Lla(), True), (LlaImage(n_scenes=1, word_weight=1), True)]
)
def test_shuffled_positions_change_layout_models_and_not_plsa(model, uses_positions):
    corpus = planted([(0.5, 0.5)], n_images=30)[0]
    model, document = fitted(model, corpus)[0], corpus[1]
    shuffled = Document.from_words(document.words, np.random.default_rng(0).permutation(document.positions))
    change = abs(model.infer(document).regions - model.infer(shuffled).regions).max()
    assert change > 0.1 if uses_positions else change == 0


def test_equation_16_is_plsas_rule_and_equation_15_follows_the_layouts():
    corpus = planted([(0.5, 0.5)], n_images=30)[0]
    model, _ = fitted(Lla(), corpus)
    document, mixture = Document.from_words(np.array([3, 3]), np.array([(0.5, 0.5), (0.0, 0.0)])), np.array([0.4, 0.6])
    assert (model.word_topic_[3] * mixture).argmax() == 0
    assert model.decide_words(document, mixture, has_object=False).tolist() == [0, 0]
    assert model.decide_words(document, mixture, has_object=True).tolist() == [0, 1]


@pytest.mark.parametrize("side", [1, 2])
def test_the_box_posterior_equals_a_sum_over_every_box(side):
    rng = np.random.default_rng(0)
    words, positions = rng.integers(8, size=40), rng.random((40, 2))
    objects, background = normalised(rng.random((2, 8, side**2)) ** 4, 1), rng.uniform(0.05, 0.2, 40)
    sizes = rng.dirichlet(np.ones(2 * N_SIZES**2)).reshape(2, N_SIZES, N_SIZES) * 0.6
    cells = np.floor(positions * GRID)
    odds, shares = np.zeros(2), np.zeros((40, 2))
    spans = [(start, n) for n in range(MIN_CELLS, GRID + 1) for start in range(GRID + 1 - n)]

    def in_parts(cell, start, n):
        edges = start + n * np.arange(side + 1) / side
        return (np.minimum(edges[1:], cell[:, None] + 1) - np.maximum(edges[:-1], cell[:, None])).clip(min=0)

    for kind, (top, height), (left, width) in itertools.product(range(2), spans, spans):
        inside = (in_parts(cells[:, 1], top, height)[:, :, None] * in_parts(cells[:, 0], left, width)[:, None]).reshape(
            40, -1
        )
        own = OBJECT_SHARE * objects[kind, words]
        mixed = own + (1 - OBJECT_SHARE) * background[:, None]
        prior = sizes[kind, height - MIN_CELLS, width - MIN_CELLS] / (GRID + 1 - height) / (GRID + 1 - width)
        ratio = prior / 0.4 * np.prod((mixed / background[:, None]) ** (0.7 * inside))
        odds[kind] += ratio
        shares[:, kind] += ratio * (inside * own / mixed).sum(axis=1)

    found = box_layouts.posterior(GridWords.of(np.array([0, 40]), words, positions), objects, background, sizes, 0.7)
    np.testing.assert_allclose(found.log_odds[0], np.log(odds), atol=1e-4)
    np.testing.assert_allclose(found.shares, shares / (1 + odds.sum()), atol=1e-5)


@pytest.mark.parametrize("n_parts", [1, 9])
def test_box_em_never_lowers_its_objective(n_parts):
    rng = np.random.default_rng(0)
    corpus = planted([(0.3, 0.3), (0.7, 0.6)], n_images=24)[0]
    start = Estimate(
        normalised(rng.random((2, N_WORDS, n_parts)), 1),
        normalised(rng.random((N_WORDS, 2)), 0),
        normalised(rng.random((24, 2)), 1),
        np.full((2, N_SIZES, N_SIZES), 0.25 / N_SIZES**2),
    )
    history = np.array(improved(start, GridWords.first(corpus, 24), 0.25, 25).history)
    assert np.diff(history).min() > -1e-5
    assert history[-1] > history[0] + 0.05


def test_thousands_of_words_in_one_cell_do_not_overflow():
    objects = normalised(np.array([[[1.0], [0.0]]]), 1)
    data = GridWords.of(np.array([0, 3000, 6000]), np.repeat([0, 1], 3000), np.full((6000, 2), 0.5))
    sizes = np.full((1, N_SIZES, N_SIZES), 0.5 / N_SIZES**2)
    found = box_layouts.posterior(data, objects, np.full(6000, 0.01), sizes, 1.0)
    assert found.log_odds[0, 0] == pytest.approx(3000 * np.log(100 * OBJECT_SHARE + 1 - OBJECT_SHARE), abs=3)
    assert -3 < found.log_odds[1, 0] < 0


def boxes_of_words(seed, n_kinds, n_images):
    """As `lla_image` would draw them: in an object's box, which may be anywhere, half of the words are its own."""
    rng = np.random.default_rng(seed)
    documents, kinds, boxes = [], [], []
    for index in range(n_images):
        positions, words, centre = rng.random((600, 2)), rng.integers(N_WORDS, size=600), rng.uniform(0.2, 0.8, 2)
        kinds.append(rng.integers(n_kinds) if index % 3 else -1)
        own = (abs(positions - centre) < 0.2).all(axis=1) & (rng.random(600) < 0.5) & (kinds[-1] >= 0)
        words[own] = rng.integers(4, size=own.sum()) + 10 * kinds[-1]
        documents.append(Document.from_words(words, positions))
        boxes.append([*centre - 0.2, *centre + 0.2])
    return Corpus.from_documents(documents, N_WORDS), np.array(kinds), np.array(boxes)


@pytest.mark.parametrize(("n_kinds", "seed"), [(1, 1), (2, 0)])
def test_lla_image_finds_planted_kinds_anywhere(n_kinds, seed):
    model = LlaImage(n_topics=n_kinds + 1, n_scenes=1, word_weight=1)  # one background, and independent words
    model, _ = fitted(model, boxes_of_words(seed, n_kinds, 90)[0])
    corpus, kinds, boxes = boxes_of_words(9, n_kinds, 30)
    found = [model.infer(document) for document in corpus]
    assert [topics.score > 0.5 for topics in found] == (kinds >= 0).tolist()
    pairs = set()
    for document, topics, kind, box in zip(corpus, found, kinds, boxes, strict=True):
        if kind >= 0:
            topic = topics.regions[:, :n_kinds].sum(axis=0).argmax()
            points = document.positions[topics.regions[:, topic] > 0.5]
            assert box_iou(np.array([[*points.min(axis=0), *points.max(axis=0)]]), box[None]) > 0.6
            pairs.add((kind, topic))
    assert len(pairs) == len({topic for _, topic in pairs}) == n_kinds
