import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from objdisco import Corpus, Document, FitContext
from objdisco_plugins.models import expectation
from objdisco_plugins.models.expectation import expected_counts, normalised
from objdisco_plugins.models.plsa import Plsa, run_em


def planted(n_topics=4, n_words=60, n_documents=200, length=150, seed=0):
    rng = np.random.default_rng(seed)
    topics = rng.dirichlet(np.full(n_words, 0.1), n_topics)
    mixtures = rng.dirichlet(np.full(n_topics, 0.3), n_documents)
    documents = [Document.from_words(rng.choice(n_words, length, p=mixture @ topics)) for mixture in mixtures]
    return Corpus.from_documents(documents, n_words), topics, mixtures


@pytest.mark.parametrize(("entries_per_shard", "k"), [(10, 3), (100_000, 16), (100_000, 20)])
def test_the_fused_kernel_equals_equation_2(monkeypatch, entries_per_shard, k):
    monkeypatch.setattr(expectation, "_ENTRIES_PER_SHARD", entries_per_shard)
    rng = np.random.default_rng(0)
    counts = planted(n_documents=12, n_words=150, length=400)[0].counts()
    image_topic, word_topic = normalised(rng.random((12, k)), 1), normalised(rng.random((150, k)), 0)
    per_image, per_word, log_likelihood = np.zeros((12, k)), np.zeros((150, k)), 0
    for (i, j), n in np.ndenumerate(counts.toarray()):
        joint = word_topic[j].astype(float) * image_topic[i]
        per_image[i] += n * joint / joint.sum()
        per_word[j] += n * joint / joint.sum()
        log_likelihood += n * np.log(joint.sum())

    found = expected_counts(counts, image_topic, word_topic, FitContext(n_threads=2))
    np.testing.assert_allclose(found[0], per_image, rtol=1e-5)
    np.testing.assert_allclose(found[1], per_word, rtol=1e-5)
    assert found[2] == pytest.approx(log_likelihood, rel=1e-5)


@pytest.mark.parametrize("first_start", ["spectral", "random"])
def test_em_never_lowers_the_likelihood(first_start):
    context = FitContext()
    Plsa(n_topics=4, n_starts=1, tolerance=0, first_start=first_start).fit(planted()[0], context)
    history = np.array([value for _, value, _ in context.logged])
    assert len(history) == 100
    assert np.diff(history).min() > -2e-6  # float32 rounding
    assert history[-1] > history[0] + 0.4


def test_the_spectral_start_is_nearly_there_after_ten_steps():
    counts = planted(n_topics=12, n_words=300)[0].counts()
    early, settled = (run_em(counts, 12, 10, 0, FitContext(), True), run_em(counts, 12, 300, 0, FitContext()))
    assert early.history[-1] > settled.history[-1] - 0.01 > settled.history[9] + 0.05


@pytest.mark.parametrize("words", [[[0]], [[], [0, 0], []], [[0, 1, 2]] * 5])
@pytest.mark.parametrize("n_topics", [1, 2, 20])
def test_degenerate_corpora_give_distributions(words, n_topics):
    model = Plsa(n_topics=n_topics, n_starts=1)
    model.fit(Corpus.from_documents([Document.from_words(row) for row in words], 3), FitContext())
    assert model.word_distributions().sum(axis=1) == pytest.approx(np.ones(n_topics))


def test_planted_topics_and_held_out_mixtures_are_recovered():
    corpus, topics, mixtures = planted()
    model = Plsa(n_topics=4)
    model.fit(Corpus.from_documents(list(corpus)[:150], 60), FitContext())
    distances = abs(topics[:, None] - model.word_distributions()).sum(axis=2)
    order = linear_sum_assignment(distances)[1]
    assert distances[range(4), order].max() < 0.15
    folded = np.array([model.infer(document).image[order] for document in list(corpus)[150:]])
    assert abs(folded - mixtures[150:]).mean() < 0.04


def test_the_compact_topic_is_the_object():
    rng = np.random.default_rng(0)
    documents = []
    for n in rng.integers(0, 100, 40):
        words = np.append(rng.integers(10, size=n), rng.integers(10, 20, 100 - n))
        positions = np.vstack([rng.normal(rng.uniform(0.2, 0.8, 2), 0.05, (n, 2)), rng.random((100 - n, 2))])
        documents.append(Document.from_words(words, positions))
    corpus = Corpus.from_documents(documents, 20)
    for seed in range(4):
        model = Plsa()
        model.fit(corpus, FitContext(np.random.default_rng(seed)))
        assert model.word_distributions()[model.object_topics(corpus), :10].sum() > 0.9
