import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn.decomposition import LatentDirichletAllocation

from objdisco import Corpus, Document, FitContext, ObjdiscoError, TopicSet
from objdisco_plugins.models.ctm import Ctm
from objdisco_plugins.models.lda import Lda

K, N_WORDS = 6, 120
CENTRING = np.eye(K) - 1 / K
PAIRED = CENTRING @ (2 * np.kron(np.eye(3), [[1, 0.9], [0.9, 1]])) @ CENTRING
TOPICS = np.random.default_rng(0).dirichlet(np.full(N_WORDS, 0.08), K)
ALPHA = np.array([0.1, 0.2, 0.3, 0.5, 1.0, 2.0])


def sample(n_images, length, correlated, seed=1):
    """(images, length) words and their topics."""
    rng = np.random.default_rng(seed)
    if correlated:
        shares = special.softmax(rng.multivariate_normal(np.zeros(K), PAIRED, n_images), axis=1)
    else:
        shares = rng.dirichlet(ALPHA, n_images)
    topics = (rng.random((n_images, length, 1)) > shares.cumsum(axis=1)[:, None, :-1]).sum(axis=2)
    return (rng.random((n_images, length, 1)) > TOPICS.cumsum(axis=1)[topics, :-1]).sum(axis=2), topics


def fit(model, words, labels=None, n_topics=K):
    corpus = Corpus.from_documents([Document.from_words(row) for row in words], N_WORDS, labels)
    topic_set = None if labels is None else TopicSet.numbered([True] * n_topics)
    model.fit(corpus, FitContext(supervised=labels is not None, topic_set=topic_set))
    return model


def counts_of(words):
    return np.array([np.bincount(row, minlength=N_WORDS) for row in words])


def perplexity(topics, words):
    """Of each image's second half, after folding in its first."""
    topics = topics / topics.sum(axis=1, keepdims=True)
    seen, unseen = counts_of(words[:, ::2]), counts_of(words[:, 1::2])
    shares = np.ones((len(words), K))
    for _ in range(50):
        shares = shares * (seen / (shares @ topics) @ topics.T) + 0.1
    return np.exp(-(unseen * np.log(shares @ topics / shares.sum(axis=1, keepdims=True))).sum() / unseen.sum())


def test_lda_is_as_good_as_scikit_learn():
    train, test = sample(200, 100, False)[0], sample(100, 100, False, seed=2)[0]
    peer = LatentDirichletAllocation(K, max_iter=20, random_state=0).fit(counts_of(train))
    ours = perplexity(fit(Lda(n_topics=K), train).word_distributions(), test)
    assert ours < 1.02 * min(perplexity(peer.components_, test), perplexity(TOPICS, test))


def test_supervised_lda_finds_the_likeliest_alpha_and_the_topics():
    words, topics = sample(600, 80, False)
    model = fit(Lda(), words, topics)
    counts = np.array([np.bincount(row, minlength=K) for row in topics])
    best = optimize.minimize(lambda x: -stats.dirichlet_multinomial.logpmf(counts, np.exp(x), 80).mean(), np.zeros(K))
    assert model.alpha_ == pytest.approx(np.exp(best.x), rel=0.02)
    assert model.alpha_ == pytest.approx(ALPHA, rel=0.2)
    assert np.abs(model.word_distributions() - TOPICS).max() < 0.03


@pytest.mark.parametrize("supervised", [True, False])
def test_ctm_recovers_a_planted_covariance(supervised):
    words, topics = sample(1000, 200, True)
    model = fit(Ctm(n_topics=K), words, topics if supervised else None)
    order = optimize.linear_sum_assignment(TOPICS @ model.word_distributions().T, maximize=True)[1]
    error = np.linalg.norm(model.covariance_[np.ix_(order, order)] - PAIRED) / np.linalg.norm(PAIRED)
    assert error < (0.12 if supervised else 0.25)


@pytest.mark.parametrize("supervised", [True, False])
def test_ctm_predicts_unseen_words_better_than_lda_when_topics_are_correlated(supervised):
    (words, topics), test = sample(500, 100, True), sample(300, 60, True, seed=2)[0]

    def log_likelihood(model):
        fit(model, words, topics if supervised else None)
        predicted = np.array([model._fold_in(row[:10]) for row in test]) @ model.word_distributions()
        return np.log(np.take_along_axis(predicted, test[:, 10:], axis=1)).mean()

    assert log_likelihood(Ctm(n_topics=K)) > log_likelihood(Lda(n_topics=K)) + 0.01


@pytest.mark.parametrize("model", [Lda, Ctm])
def test_context_settles_an_ambiguous_word(model):
    words, labels = [[0] * 9 + [2], [1] * 9 + [2]] * 10, [np.zeros(10), np.ones(10)] * 10
    image = Document.from_words(np.array([1] * 20 + [2]))
    alone, half, full = (fit(model(context=c), words, labels, 2).infer(image).regions[-1, 1] for c in (0, 0.5, 1))
    assert (alone, half, full) == pytest.approx((0.5, 0.75, 1), abs=0.03)


@pytest.mark.parametrize("model", [Lda, Ctm])
@pytest.mark.parametrize("supervised", [True, False])
@pytest.mark.parametrize("n_topics", [1, 5])
@pytest.mark.parametrize("words", [[[7]], [[], [3], [3] * 900], [[1, 2, 3] * 50] * 8])
def test_degenerate_corpora_stay_finite(model, supervised, n_topics, words):
    labels = [np.zeros(len(row)) for row in words] if supervised else None
    with np.errstate(invalid="raise", divide="raise", over="raise"):
        model = fit(model(n_topics=n_topics), words, labels, n_topics)
        for row in [*words, [], [119], [119] * 5000]:
            regions = model.infer(Document.from_words(np.array(row))).regions
            assert regions.shape == (len(row), n_topics)
            assert regions.sum(axis=1) == pytest.approx(np.ones(len(row)), abs=1e-5)


def test_no_labels_at_all_is_an_error():
    with pytest.raises(ObjdiscoError, match="No training region got a label"):
        fit(Lda(), [[1, 2]], [np.array([-1, -1])])
