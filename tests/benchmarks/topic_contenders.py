"""Our topic models and the peers. Each takes the training documents, and shows its topics to a `Trace` as it goes."""

import importlib.util
import itertools
import sys
import time

import numpy as np
from scipy.sparse import csr_matrix

N_TOPICS = 40


class Trace:
    """A CPU stopwatch that stands still while the (K, n_words) topics are written to a file."""

    def __init__(self, folder):
        self.folder, self.points = folder, []
        self.start()

    def start(self):
        self._origin = time.process_time()

    def show(self, get_topics):
        seconds, path = time.process_time() - self._origin, self.folder / f"{len(self.points)}.npy"
        np.save(path, get_topics())
        self.points.append((seconds, path))
        self._origin = time.process_time() - seconds


def traced(contender, documents, n_words, folder):
    trace = Trace(folder)
    contender(documents, n_words, trace)
    return trace.points


def count_matrix(documents, n_words):
    return csr_matrix(np.array([np.bincount(words, minlength=n_words) for words in documents], np.float32))


def ours(name, documents, n_words, trace):
    """Whole fits with ever more steps. The last has the default number."""
    from objdisco import Corpus, Document, FitContext
    from objdisco.registry import Registry

    corpus = Corpus.from_documents([Document.from_words(words) for words in documents], n_words)
    cls = Registry().get("model", name)
    limit, fixed = ("max_steps", {"n_starts": 1}) if name == "plsa" else ("max_passes", {})
    cls(n_topics=N_TOPICS, **fixed).fit(corpus, FitContext())  # loads the kernels
    for steps in [*({limit: n} for n in (1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 48, 64)), {}]:
        model = cls(n_topics=N_TOPICS, **fixed, **steps)
        trace.start()
        model.fit(corpus, FitContext())
        trace.show(model.word_distributions)


def enstop_plsa(documents, n_words, trace):
    # The package's own import compiles UMAP for a minute, which its PLSA does not use.
    sys.modules["enstop"] = importlib.util.module_from_spec(importlib.util.find_spec("enstop"))
    from enstop.plsa import plsa_fit_inner, plsa_init

    counts, weights = count_matrix(documents, n_words).tocoo(), np.ones(len(documents), np.float32)
    mixtures, topics = (part.astype(np.float32) for part in plsa_init(counts, N_TOPICS, rng=np.random.RandomState(0)))
    trace.start()
    for n_steps in (0, *[10] * 10):
        plsa_fit_inner(counts.row, counts.col, counts.data, topics, mixtures, weights, n_steps, 100, 0.0)
        if n_steps:
            trace.show(topics.copy)
        else:
            trace.start()  # that call compiled it


def sklearn_nmf(documents, n_words, trace):
    from sklearn.decomposition import non_negative_factorization

    counts, mixtures, topics = count_matrix(documents, n_words), None, None
    settings = {"solver": "mu", "beta_loss": "kullback-leibler", "max_iter": 10, "tol": 0, "random_state": 0}
    trace.start()
    for init in ("nndsvda", *["custom"] * 9):
        mixtures, topics, _ = non_negative_factorization(counts, mixtures, topics, N_TOPICS, init=init, **settings)
        trace.show(topics.copy)


def sklearn_lda(documents, n_words, trace):
    from sklearn.decomposition import LatentDirichletAllocation

    class Watched(LatentDirichletAllocation):
        def _em_step(self, *arguments, **settings):
            super()._em_step(*arguments, **settings)
            trace.show(self.components_.copy)

    counts = count_matrix(documents, n_words)
    trace.start()
    Watched(N_TOPICS, max_iter=30, random_state=0).fit(counts)


def gensim_lda(documents, n_words, trace):
    from gensim.models import LdaModel

    updates = itertools.count(1)

    class Watched(LdaModel):
        def do_mstep(self, *arguments, **settings):
            super().do_mstep(*arguments, **settings)
            if next(updates) % 3 == 0:
                trace.show(self.get_topics)

    bags = [list(zip(row.indices.tolist(), row.data.tolist(), strict=True)) for row in count_matrix(documents, n_words)]
    names = {word: str(word) for word in range(n_words)}
    trace.start()
    Watched(bags, N_TOPICS, names, chunksize=256, passes=15, alpha="auto", eval_every=None, random_state=0)


def tomotopy_model(name, n_sweeps, documents, n_words, trace):
    import tomotopy

    model = getattr(tomotopy, name)(k=N_TOPICS, seed=0)
    for words in documents:
        model.add_doc(list(map(str, words)))

    def topics():
        table = np.zeros((N_TOPICS, n_words))
        table[:, list(map(int, model.used_vocabs))] = [model.get_topic_word_dist(k) for k in range(N_TOPICS)]
        return table

    trace.start()
    for _ in range(n_sweeps // 10):
        model.train(10, workers=1)
        trace.show(topics)
