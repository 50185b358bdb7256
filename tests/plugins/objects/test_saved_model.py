"""A model of format version 2, taught on `toy_dataset(6, 0)`. Users have such models, so it is never written again."""

from pathlib import Path

from objdisco import Pipeline, box_iou
from objdisco.testing import toy_dataset


def test_a_taught_model_of_format_2_finds_and_names_its_objects():
    pipeline = Pipeline.load(Path(__file__).with_name("model_version_2"), n_jobs=1)
    for result in pipeline.predict(toy_dataset(6, 2).test):
        best, (true,) = result.prediction.detections[0], result.truth.objects
        assert pipeline.topic_set.names[best.topic] == true.name
        assert best.score > 0.5
        assert box_iou(result.prediction.boxes[:1], result.truth.boxes) > 0.7
