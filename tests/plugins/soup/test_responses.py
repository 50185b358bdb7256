from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from objdisco import Discs, ObjdiscoError, Segments, Topics, TopicSet, Truth
from objdisco_plugins.evaluators.taught import Taught
from objdisco_plugins.evaluators.voc_ap import VocAveragePrecision
from objdisco_plugins.numerics.calibration import calibrated, fit_calibration
from objdisco_plugins.soup.candidates import ResponseMaps, level_parts
from objdisco_plugins.soup.responses import ResponseLocalizer
from toy_scenes import scenes, scores, small_soup


@pytest.mark.parametrize(("size_power", "expected"), [(0, [0.6, 0.2]), (-2, [0.84, 0.2])])
def test_a_pixel_averages_the_segments_that_hold_it(size_power, expected):
    soup = Segments.from_partitions(np.array([[0, 1, 1, 1]]), [np.array([0, 0]), np.array([0, -1])])
    maps = ResponseMaps.of(soup, np.array([[0.2, 0.8], [1.0, 0.0]]), size_power)
    assert maps[0][0, :2] == pytest.approx(expected)
    assert maps.labels.tolist() == [[0, 1, 1, 1]]


def test_pixels_outside_all_regions_have_no_topic():
    disc = Discs((9, 9), np.array([[4.5, 4.5]]), np.array([2.0]))
    labels = ResponseMaps.of(disc, np.array([[0.1, 0.9]]), 0).labels
    assert (labels[4, 4], labels[0, 0]) == (1, -1)


@pytest.mark.parametrize(("confidence", "areas"), [("mean", [1, 4]), ("size", [4, 1])])
def test_each_connected_part_of_a_thing_is_an_object(confidence, areas):
    thing = np.array([0.9, 0.1, 0.7, 0.3])
    analysis = SimpleNamespace(
        regions=Segments.from_label_images([np.array([[0, 1, 2, 2, 2, 2, 3]])]),
        topics=Topics(np.c_[thing, 1 - thing]),
        topic_set=TopicSet(("cow", "grass"), (True, False)),
    )
    found = ResponseLocalizer(confidence=confidence).localize(analysis)
    assert [(item.topic, item.mask.sum()) for item in found.instances] == [(0, area) for area in areas]
    assert confidence != "mean" or [item.score for item in found.instances] == pytest.approx([0.9, 0.7])


def test_levels_split_objects_that_touch():
    found = level_parts({0: np.array([[0, 1, 1, 0.5, 1, 1, 0, 0]])}, 0)
    assert {tuple(item.box[::2] * 8) for item in found} == {(1, 3), (4, 6), (1, 6)}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.mark.parametrize("confidence", ["auto", "size", "mean", "voting", "nearest"])
def test_each_confidence_finds_the_objects(confidence, cache):
    data = scenes(30)
    pipeline = small_soup(localizer=ResponseLocalizer(confidence=confidence), cache_dir=cache).fit(data)
    assert scores(VocAveragePrecision(), pipeline, data)["map"] > 0.9


def test_the_learned_confidence_prefers_the_sizes_that_are_right(cache):
    def is_small(sample):
        return sample.truth.boxes[0, 2] - sample.truth.boxes[0, 0] < 26

    def widened_if_large(sample):
        """The regions keep their labels from the mask, but no candidate matches the box."""
        objects = tuple(replace(item, box=(0, 0, 96, 64)) for item in sample.truth.objects)
        return sample if is_small(sample) else replace(sample, truth=replace(sample.truth, objects=objects))

    data = scenes(40, 12, "boxes masks")
    pipeline = small_soup(cache_dir=cache).fit(replace(data, train=tuple(map(widened_if_large, data.train))))
    found = np.array([result.prediction.score for result in pipeline.predict(data.test)])
    small = np.array([is_small(sample) for sample in data.test])
    assert found[small].mean() > found[~small].mean() + 0.15


def test_the_nearest_instance_needs_labels():
    with pytest.raises(ObjdiscoError, match="supervised=true"):
        small_soup(False, localizer=ResponseLocalizer(confidence="nearest")).fit(scenes(2))


def test_a_learned_confidence_that_cannot_be_learned_is_refused():
    with pytest.raises(ObjdiscoError, match="supervised=true"):
        small_soup(False, localizer=ResponseLocalizer(confidence="learned")).fit(scenes(2))
    with pytest.raises(ObjdiscoError, match="too few examples"):
        small_soup(localizer=ResponseLocalizer(confidence="learned")).fit(scenes(2))


@pytest.mark.parametrize("n_labelled", [8, 30])
def test_objects_that_are_right_score_above_a_half_whatever_is_left_unlabelled(n_labelled, cache):
    data = scenes(n_labelled + 6)
    unknown = [Truth(), Truth(objects=(), partial=True)] * 3
    rest = (replace(sample, truth=truth) for sample, truth in zip(data.train[n_labelled:], unknown, strict=True))
    pipeline = small_soup(cache_dir=cache).fit(replace(data, train=(*data.train[:n_labelled], *rest)))
    assert scores(Taught(), pipeline, data)["taught/f1"] > 0.9


def test_calibration_gives_the_true_share_of_right_answers():
    rng = np.random.default_rng(0)
    shares = rng.random(5000)
    modest = 1 / (1 + 20 * ((1 - shares) / shares) ** 0.5)
    assert calibrated(modest, fit_calibration(modest, rng.random(5000) < shares)) == pytest.approx(shares, abs=0.04)
