"""PLSA, LDA and CTM against their peers, on synthetic words and on real ones.

Both sides are timed until they first come within `TOLERANCE` of the best perplexity that both reach.
"""

import functools
import tempfile
from pathlib import Path

import numpy as np
from measuring import Row, isolated
from topic_contenders import N_TOPICS, enstop_plsa, gensim_lda, ours, sklearn_lda, sklearn_nmf, tomotopy_model, traced

from objdisco import preset
from objdisco_plugins.common.kmeans import KMeans
from objdisco_plugins.evaluators.perplexity import Completion
from objdisco_plugins.models.plsa import Plsa

TOLERANCE = 1.005
N_TRAINING, N_HELD_OUT = 1277, 267  # the first is the size of VOC 2006's training set
PEERS = {
    "plsa": [("enstop", enstop_plsa, 15), ("scikit-learn KL-NMF", sklearn_nmf, 15)],
    "lda": [
        ("scikit-learn", sklearn_lda, 10),
        ("gensim", gensim_lda, 10),
        ("tomotopy", functools.partial(tomotopy_model, "LDAModel", 300), 2),
    ],
    "ctm": [("tomotopy", functools.partial(tomotopy_model, "CTModel", 100), 5)],
}


def synthetic_words(correlated):
    """Documents of 650 words of 1500 kinds, drawn from LDA or, if `correlated`, from CTM."""
    rng, n_documents = np.random.default_rng(0), N_TRAINING + N_HELD_OUT
    topics = rng.dirichlet(np.full(1500, 0.05), N_TOPICS)
    if correlated:
        shared = rng.normal(size=(n_documents, N_TOPICS // 4)).repeat(4, axis=1)
        mixtures = np.exp(1.5 * shared + rng.normal(size=shared.shape))
    else:
        mixtures = rng.dirichlet(np.full(N_TOPICS, 0.2), n_documents)
    return [rng.choice(1500, 650, p=row / row.sum()) for row in mixtures @ topics], 1500


@functools.cache
def real_words(data):
    """The layout pipeline's SIFT words of the VOC 2007 images."""
    pipeline = preset("layout", quantizer=KMeans(n_words=1000), model=Plsa(n_starts=1, max_steps=1), n_jobs=1)
    images = data / "voc2007/JPEGImages"
    documents = [result.analysis.document.words for result in pipeline.fit(images).predict_each(images)]
    return [words for words in documents if len(words)], len(pipeline.quantizer.codebook())


def perplexity(topics, documents, training):
    """On the held-out documents or, for `training`, the exponential of the training words' log-loss."""
    completion, rng = Completion(topics), np.random.default_rng(0)
    for words in documents[:N_TRAINING:4] if training else documents[N_TRAINING:]:
        if training:
            completion.score(words, words)
        else:
            completion.add(words, rng)
    return completion.perplexity


def race(contender, documents, n_words, training):
    """(points, 2) seconds and perplexity, and the peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        points, cost = isolated(traced, contender, documents[:N_TRAINING], n_words, Path(folder))
        curve = [(seconds, perplexity(np.load(path), documents, training)) for seconds, path in points]
    return np.array(curve), cost.megabytes


def topic_rows(model, data, work):
    for kind, corpus in {"synthetic": synthetic_words(model == "ctm"), "real": real_words(data)}.items():
        our_curve, our_memory = race(functools.partial(ours, model), *corpus, model == "plsa")
        for name, contender, target in PEERS[model]:
            curve, memory = race(contender, *corpus, model == "plsa")
            goal = TOLERANCE * max(our_curve[:, 1].min(), curve[:, 1].min())
            seconds = tuple(points[points[:, 1] <= goal][0, 0] for points in (our_curve, curve))
            ends = " / ".join(f"{points[-1, 1]:.1f} in {points[-1, 0]:.2g} s" for points in (our_curve, curve))
            yield Row(f"{model.upper()}, {kind}", name, target, seconds, (our_memory, memory), ends)
