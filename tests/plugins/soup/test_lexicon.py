from types import SimpleNamespace

import numpy as np

from objdisco import FitContext, TopicSet
from objdisco_plugins.soup.lexicon import Lexicon

TOPICS = TopicSet(("a", "b"), (True, True))


class Stream(list):
    def sample(self, limit):
        return Stream(self[:limit])

    def labelled(self):
        return self

    def map(self, function):
        return map(function, self)


def image(seed, signal, label=None):
    """Loud noise that is the image's own, and one quiet dimension that holds the label."""
    rng = np.random.default_rng(seed)
    labels = np.full(30, rng.integers(2) if label is None else label)
    vectors = rng.normal(size=60) + rng.normal(0, 0.1, (30, 60))
    vectors[:, 0] = signal * labels
    return SimpleNamespace(
        descriptors=vectors.astype(np.float32),
        labels=labels,
        topic_set=TOPICS,
        regions=SimpleNamespace(sizes=np.ones(30)),
        image=SimpleNamespace(rng=lambda _: np.random.default_rng(seed)),
    )


def accuracy(train, test, supervised=True):
    """Of the label that each word most often had in training."""
    lexicon = Lexicon(n_words=4, n_landmarks=100, ridge=0.3)
    lexicon.fit(Stream(train), FitContext(supervised=supervised, topic_set=TOPICS))
    assert lexicon.codebook().shape == (4, 60)
    table = np.zeros((4, 2))
    for item in train:
        np.add.at(table, (lexicon.quantize(item.descriptors), item.labels), 1)
    return np.mean([table.argmax(axis=1)[lexicon.quantize(item.descriptors)] == item.labels for item in test])


def test_labels_find_words_that_kmeans_misses():
    images = [image(seed, 1.0) for seed in range(260)]
    assert accuracy(images[:200], images[200:]) > 0.95
    assert accuracy(images[:200], images[200:], supervised=False) < 0.8


def test_training_words_do_not_give_away_memorised_labels():
    images = [image(seed, 0.0) for seed in range(50)]  # few enough that the classifier can learn them by heart
    assert accuracy(images, images) < 0.8


def test_a_class_seen_in_one_image_is_learned():
    train = [image(seed, 30.0, label=int(seed == 0)) for seed in range(6)]
    assert accuracy(train, [image(99, 30.0, label=1)]) == 1
