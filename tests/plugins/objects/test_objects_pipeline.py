"""The whole pipeline, with the real weights. The figures are floors for a small slice of those in the manual."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from objdisco import Pipeline, Sample, Truth, box_iou, mask_area, preset
from objdisco.storage.models import model_id
from objdisco_plugins.datasets.coco import Coco
from objdisco_plugins.evaluators.named import Named
from objdisco_plugins.evaluators.taught import Taught
from objdisco_plugins.objects.detector import SamSoup
from objdisco_plugins.objects.outliner import Outliner
from objdisco_plugins.objects.teaching import Classroom
from toy_scenes import scores


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    return lambda **parts: preset("objects", n_jobs=1, cache_dir=cache, **parts)


@pytest.fixture(scope="module")
def chess(real_data):
    dataset = Coco(root=real_data / "field/chess").load()
    return replace(dataset, train=dataset.train[:4], test=dataset.test[:5])


@pytest.fixture(scope="module")
def discovered(objects, chess):
    return objects().fit(chess.test)


def discs(side, radius, n_per_side):
    """Red discs on a mottled ground, with a row and a column of them on the seams of 2 x 2 tiles."""
    rng = np.random.default_rng(0)
    pixels = cv2.resize(rng.integers(150, 190, (24, 24, 3), np.uint8), (side, side), interpolation=cv2.INTER_CUBIC)
    places = np.linspace(0.1, 0.9, n_per_side) * side
    centres = np.array([(x, y) for x in places for y in places]) + rng.integers(-6, 7, (n_per_side**2, 2))
    for centre in centres.astype(int).tolist():
        cv2.circle(pixels, centre, radius, (190, 30, 30), -1, cv2.LINE_AA)
        cv2.circle(pixels, (centre[0] - radius // 3, centre[1] - radius // 3), radius // 4, (240, 170, 170), -1)
    return pixels, np.hstack([centres - radius, centres + radius + 1])


def exported_boxes(result):
    return np.array([found.box for found in result.prediction.detections if found.score >= 0.5]).reshape(-1, 4)


def test_chess_pieces_are_found_without_labels(discovered, chess):
    metrics = scores(Named(), discovered, replace(chess, train=chess.test))
    assert metrics["named/ap50"] > 0.7
    assert metrics["named/f1"] > 0.7


def test_animals_are_found_without_labels(objects, real_data):
    dataset = Coco(root=real_data / "field/aquarium").load()
    dataset = replace(dataset, train=dataset.test[:6], test=dataset.test[:6])
    assert scores(Named(), objects().fit(dataset), dataset)["named/ap50"] > 0.45


def test_four_images_teach_the_pieces_and_keep_their_labels(objects, chess):
    pipeline = objects(supervised=True).fit(chess)
    metrics = scores(Taught(), pipeline, chess)
    assert metrics["taught/map50"] > 0.55
    assert metrics["taught/f1"] > 0.6
    (result,) = pipeline.predict(chess.train[:1])
    assert [found.box for found in result.prediction.detections] == [item.box for item in chess.train[0].truth.objects]
    filled = [found.area / np.prod(np.subtract(found.box[2:], found.box[:2])) for found in result.prediction.detections]
    assert 0.3 < np.median(filled) < 0.85  # a piece's outline, not its box


def test_a_lesson_spreads_is_saved_and_can_be_taken_back(discovered, chess, tmp_path):
    discovered.save(tmp_path)
    fitted_id, topics = model_id(tmp_path), discovered.topic_set
    kinds = [name if is_thing else None for name, is_thing in zip(topics.names, topics.is_thing, strict=True)]
    classroom = Classroom(discovered, [Sample(item.file_name, item.source) for item in chess.test])
    said = {
        item.file_name: Truth(objects=tuple(replace(piece, name=piece.name[:5]) for piece in item.truth.objects))
        for item in chess.test[:2]
    }
    lesson = classroom.learn(said, kinds)
    guesses, other = lesson.guesses, chess.test[2]
    assert set(guesses.image.tolist()) == {2, 3, 4}
    own = (guesses.image == 2) & (guesses.score >= 0.5)
    overlaps = box_iou(other.truth.boxes, guesses.box[own])
    named = [lesson.names[topic] for topic in guesses.topic[own][overlaps.argmax(axis=1)]]
    assert np.mean([name == item.name[:5] for name, item in zip(named, other.truth.objects, strict=True)]) > 0.7

    lesson.save(tmp_path)
    taught = Pipeline.load(tmp_path, n_jobs=1, cache_dir=discovered.cache_dir)
    detections = taught.predict([other.source])[0].prediction.detections
    assert [found.score for found in detections if found.score >= 0.5] == pytest.approx(
        -np.sort(-guesses.score[own]), abs=1e-3
    )
    assert taught.topic_set.names[detections[0].topic] in ("black", "white")
    assert Pipeline.load(tmp_path, as_fitted=True).topic_set == topics
    classroom.learn({}, kinds).save(tmp_path)
    assert model_id(tmp_path) == fitted_id


def test_a_model_of_chess_pieces_does_not_name_animals(discovered, real_data):
    (result,) = discovered.predict([Coco(root=real_data / "field/aquarium").load().test[0].source])
    names = {discovered.topic_set.names[found.topic] for found in result.prediction.detections if found.score >= 0.5}
    assert names == {"other"}


def test_objects_on_a_seam_are_found_once_and_whole(objects):
    pixels, boxes = discs(1200, 16, 5)
    (result,) = objects(detector=SamSoup(tiles=2)).fit([pixels]).predict([pixels])
    overlaps = box_iou(boxes[(np.abs(boxes[:, :2] - 584) < 10).any(axis=1)], exported_boxes(result))
    assert (overlaps > 0.05).sum(axis=1).tolist() == [1] * 9
    assert overlaps.max(axis=1).min() > 0.6


def test_a_crowd_is_not_capped(objects):
    pixels, boxes = discs(640, 14, 13)
    (result,) = objects().fit([pixels]).predict([pixels])
    assert (box_iou(boxes, exported_boxes(result)).max(axis=1) > 0.5).sum() > 0.95 * len(boxes)


def test_a_click_and_a_box_outline_the_object():
    pixels, boxes = discs(400, 30, 3)
    outliner, box = Outliner.of(pixels), boxes[4]
    for mask in outliner.at_point(*(box[:2] + box[2:]) / 2 + 5), outliner.in_box(tuple(box + np.array([-4, -4, 4, 4]))):
        assert mask_area(mask) == pytest.approx(np.pi * 30.5**2, rel=0.12)
