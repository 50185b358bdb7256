import numpy as np

from objdisco import TopicSet
from objdisco_plugins.deep.classifier import Classifier, Examples
from objdisco_plugins.deep.features import unit_rows
from objdisco_plugins.deep.region_sample import RegionSample

AXES = np.eye(16, dtype=np.float32)


def test_a_thinned_sample_draws_on_every_image_and_on_all_its_regions_alike():
    owners, is_main = np.repeat(np.arange(4000), 9), np.arange(36_000) % 9 == 0
    kept = RegionSample(owners[:, None], owners, owners, is_main).thinned(6000, np.random.default_rng(0))
    assert len(kept) == 6000
    assert len(set(kept.owners)) == 4000
    assert 0.09 < kept.is_main.mean() < 0.13


def test_a_stranger_gets_no_taught_name_but_a_rare_look_of_a_class_does():
    looks, labels = np.repeat([0, 1, 2, 3], [90, 10, 50, 50]), np.repeat([0, 0, 1, 2], [90, 10, 50, 50])
    points = unit_rows(AXES[looks] + np.random.default_rng(0).normal(0, 0.05, (200, 16)))
    examples, topic_set = Examples(points, labels, np.arange(200)), TopicSet(("sign", "cow"), (True, True), 1)
    queries = np.stack([AXES[0], AXES[1], AXES[2], 0.3 * AXES[2] + AXES[9]])
    assert Classifier.taught(examples, topic_set).probabilities(queries).argmax(axis=1).tolist() == [0, 0, 1, 2]
    assert Classifier.taught(examples, topic_set, min_typicality=0).probabilities(queries)[3].argmax() == 1
