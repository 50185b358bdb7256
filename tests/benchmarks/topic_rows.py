"""PLSA, LDA and CTM against their peers, on the SIFT words of real images.

Both sides are timed until they first come within `TOLERANCE` of the best perplexity that both reach.
"""

import functools
import tempfile
from pathlib import Path

import numpy as np
from measuring import Row, isolated
from topic_contenders import enstop_plsa, gensim_lda, ours, sklearn_lda, sklearn_nmf, tomotopy_model, traced

from objdisco import FitContext, ImageContext
from objdisco_plugins.evaluators.perplexity import Completion
from objdisco_plugins.layout.points import Canny
from objdisco_plugins.layout.sift import Sift
from objdisco_plugins.numerics.clustering import kmeans, nearest

TOLERANCE = 1.005
TRAINING_SHARE = 1277 / 1544  # as many of the images as VOC 2006 trains on; the others are held out
PEERS = {
    "plsa": [("enstop", enstop_plsa, 15), ("scikit-learn KL-NMF", sklearn_nmf, 15)],
    "lda": [
        ("scikit-learn", sklearn_lda, 10),
        ("gensim", gensim_lda, 10),
        ("tomotopy", functools.partial(tomotopy_model, "LDAModel", 200), 2),
    ],
    "ctm": [("tomotopy", functools.partial(tomotopy_model, "CTModel", 50), 5)],
}


def real_words(data):
    """The layout pipeline's SIFT words of the VOC 2007 images."""
    images = map(ImageContext.open, sorted((data / "voc2007/JPEGImages").iterdir()))
    described = [vectors for image in images if len(vectors := Sift().describe(image, Canny().detect(image)))]
    centres = kmeans(np.concatenate([rows[::60] for rows in described]), 1000, FitContext(), in_bytes=True)
    return [nearest(vectors, centres) for vectors in described], len(centres)


def n_training(documents):
    return round(TRAINING_SHARE * len(documents))


def perplexity(topics, documents, training):
    """On the held-out documents or, for `training`, the exponential of the training words' log-loss."""
    completion, rng = Completion(topics), np.random.default_rng(0)
    for words in documents[: n_training(documents) : 4] if training else documents[n_training(documents) :]:
        if training:
            completion.score(words, words)
        else:
            completion.add(words, rng)
    return completion.perplexity


def race(contender, documents, n_words, training):
    """(points, 2) seconds and perplexity, and the peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        points, cost = isolated(traced, contender, documents[: n_training(documents)], n_words, Path(folder))
        curve = [(seconds, perplexity(np.load(path), documents, training)) for seconds, path in points]
    return np.array(curve), cost.megabytes


def topic_rows(data, work):
    corpus = real_words(data)
    for model in PEERS:
        yield from model_rows(model, corpus)


def model_rows(model, corpus):
    our_curve, our_memory = race(functools.partial(ours, model), *corpus, model == "plsa")
    for name, contender, target in PEERS[model]:
        curve, memory = race(contender, *corpus, model == "plsa")
        goal = TOLERANCE * max(our_curve[:, 1].min(), curve[:, 1].min())
        seconds = tuple(points[points[:, 1] <= goal][0, 0] for points in (our_curve, curve))
        ends = " / ".join(f"{points[-1, 1]:.1f} in {points[-1, 0]:.2g} s" for points in (our_curve, curve))
        yield Row(model.upper(), name, target, seconds, (our_memory, memory), f"perplexity {ends}")
