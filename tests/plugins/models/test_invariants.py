"""Seeded property tests of what every word-count model promises, on corpora of any shape."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from objdisco import Corpus, Document, FitContext
from objdisco.base.components import state_of
from objdisco.registry import Registry

MODELS = {
    "plsa": {"n_starts": 2, "max_steps": 25},
    "lla": {"n_starts": 2, "max_steps": 25},
    "lla_image": {"n_starts": 1, "n_steps": 3, "search_parts": 2},
    "lda": {"max_passes": 6},
    "ctm": {"max_passes": 6},
}
model_class = Registry().get


@st.composite
def corpora(draw):
    """With empty images, unused words, and often fewer images or words than topics."""
    rng, n_words = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(1, 12))
    lengths = [draw(st.integers(1, 40)), *draw(st.lists(st.integers(0, 40), max_size=6))]
    words = (rng.choice(n_words, length, p=rng.dirichlet([0.3] * n_words)) for length in lengths)
    documents = [Document.from_words(some, rng.random((len(some), 2))) for some in words]
    return Corpus.from_documents(documents, n_words + 1)


def fitted(name, n_topics, corpus, n_threads=1):
    model, context = model_class("model", name)(n_topics=n_topics, **MODELS[name]), FitContext(n_threads=n_threads)
    model.fit(corpus, context)
    return model, [value for _, value, _ in context.logged]


@pytest.mark.parametrize("name", MODELS)
@settings(derandomize=True, deadline=None, max_examples=15, database=None)
@given(corpora(), st.integers(2, 4))
def test_probabilities_order_and_threads(name, corpus, n_topics):
    model, history = fitted(name, n_topics, corpus)
    assert np.isfinite(history).all()
    if name in ("plsa", "lla"):  # plain EM never loses likelihood
        assert (np.diff(history) > -1e-4).all()
    np.testing.assert_equal(state_of(fitted(name, n_topics, corpus, n_threads=3)[0]), state_of(model))
    assert model.object_topics(corpus).shape == (n_topics,)
    if (distributions := model.word_distributions()) is not None:
        np.testing.assert_allclose(distributions.sum(axis=1), 1, atol=1e-4)

    unseen = Document.from_words(np.array([corpus.n_words - 1]))
    for document in (*corpus, unseen):
        topics = model.infer(document)
        assert topics.regions.shape == (len(document), n_topics)
        assert (topics.regions >= 0).all()
        np.testing.assert_allclose(topics.regions.sum(axis=1), 1, atol=1e-3)
        assert topics.score is None or -1e-6 <= topics.score <= 1 + 1e-6
        backwards = Document.from_words(document.words[::-1].copy(), document.positions[::-1].copy())
        np.testing.assert_allclose(model.infer(backwards).regions[::-1], topics.regions, atol=1e-3)
