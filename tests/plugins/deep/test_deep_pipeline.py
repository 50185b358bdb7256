import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from known_runs import FAST, command, save, scene
from objdisco import ObjdiscoError, Pipeline, Workload, box_iou, preset
from objdisco.testing import awkward_images, toy_dataset
from objdisco_plugins.common.kmeans import KMeans
from objdisco_plugins.common.true_boxes import connected_parts
from objdisco_plugins.datasets.msrc import Msrc
from objdisco_plugins.deep.descriptor import Vit
from objdisco_plugins.deep.features import VitPass
from objdisco_plugins.deep.instances import Instances
from objdisco_plugins.deep.ranking_weights import RANKING
from objdisco_plugins.deep.spectral import Spectral
from objdisco_plugins.deep.vit_cuts import VitCuts
from objdisco_plugins.layout.points import Canny
from objdisco_plugins.models.lda import Lda
from tiny_vit import write_tiny_vit

TOYS = toy_dataset(24, 6)


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return str(write_tiny_vit(tmp_path_factory.mktemp("tiny")))


def tiny(backbone, figure_backbone="same", **parts):
    detector = VitCuts(backbone, 96, figure_backbone=figure_backbone and backbone)
    if "localizer" in parts:
        parts["localizer"] = replace(parts["localizer"], backbone=backbone, n_patches=96)
    return preset("deep", **{"detector": detector, "descriptor": Vit(backbone, 96), "n_jobs": 1} | parts)


def predictions(pipeline, images=TOYS.test):
    return [result.prediction for result in pipeline.predict(images)]


def test_all_stages_share_one_pass_per_backbone(backbone, tmp_path, monkeypatch):
    passes, extract = [], VitPass.extract
    monkeypatch.setattr(VitPass, "extract", lambda self, image: passes.append(self) or extract(self, image))
    for index in range(5):
        save(tmp_path / f"photos/{index}.png", scene(((225, 0, 0), (10, 20, 40, 50)), seed=index))
    backbones = f"descriptor.backbone='{backbone}'", f"detector.figure_backbone='{backbone}'", "descriptor.n_patches=48"
    assert command(tmp_path / "photos", "pipeline=deep", *backbones, *FAST, f"runs_dir={tmp_path / 'runs'}") == 0
    assert sorted((item.keys_only, item.n_patches) for item in passes) == [(False, 48)] * 5 + [(True, 48)] * 5


def test_supervised_it_finds_and_names_the_objects(backbone):
    for result in tiny(backbone, supervised=True).fit(TOYS).predict(TOYS.test):
        if result.truth.objects:
            assert TOYS.classes[result.prediction.topic] == result.truth.label
            assert box_iou(result.prediction.boxes[:1], result.truth.boxes) >= 0.5
        else:
            assert result.prediction.score < 0.5


def test_workers_and_the_cache_do_not_change_the_result(backbone, tmp_path):
    expected = predictions(tiny(backbone).fit(TOYS))
    assert any(prediction.detections for prediction in expected)
    assert predictions(tiny(backbone, n_jobs=2, cache_dir=tmp_path).fit(TOYS.train[::-1])) == expected
    assert predictions(tiny(backbone, cache_dir=tmp_path).fit(TOYS)) == expected


def test_a_saved_model_needs_no_path_to_its_backbone(tmp_path):
    pipeline = tiny(str(write_tiny_vit(tmp_path / "weights"))).fit(TOYS)
    expected = predictions(pipeline)
    pipeline.save(tmp_path / "model")
    shutil.rmtree(tmp_path / "weights")
    assert tmp_path.name not in json.dumps(json.loads((tmp_path / "model/pipeline.json").read_bytes()))
    assert predictions(Pipeline.load(tmp_path / "model", n_jobs=1)) == expected


def test_other_weights_under_the_same_name_are_refused(tmp_path):
    pipeline = tiny(str(write_tiny_vit(tmp_path))).fit(TOYS.train[:3])
    write_tiny_vit(tmp_path, seed=1)
    with pytest.raises(ObjdiscoError, match="not those that this model was fitted with"):
        pipeline.predict(TOYS.test)


@pytest.mark.parametrize("images", [TOYS.train[:1], TOYS.train[:1] * 4, awkward_images(), awkward_images()[:1]])
@pytest.mark.parametrize("n_topics", [None, 30])
def test_degenerate_collections_can_be_fitted(backbone, images, n_topics):
    pipeline = tiny(backbone, model=Spectral(n_topics)).fit(images)
    assert pipeline.topic_set.things
    assert n_topics in (None, len(set(pipeline.topic_set.names) - {"other"}))
    assert len(pipeline.predict(images)) == len(images)


@pytest.mark.parametrize(
    "parts",
    [
        {"figure_backbone": None},
        {
            "detector": Canny(n_points=60),
            "model": Spectral(needs_saliency=False),
            "localizer": Instances(needs_saliency=False),
        },
        {"model": Lda(3), "quantizer": KMeans(32)},
    ],
)
def test_other_parts_fit_in(backbone, parts):
    assert any(prediction.detections for prediction in predictions(tiny(backbone, **parts).fit(TOYS.train[:9])))


def test_a_detector_without_saliency_is_refused_unless_that_is_allowed(backbone):
    with pytest.raises(ObjdiscoError, match="needs saliency"):
        tiny(backbone, detector=Canny(n_points=60)).fit(TOYS)


def test_only_the_fit_needs_the_second_backbone(backbone, tmp_path):
    detector = VitCuts(backbone, 96, figure_backbone=str(write_tiny_vit(tmp_path, seed=1)))
    pipeline = tiny(backbone, detector=detector).fit(TOYS.train[:6])
    (tmp_path / "model.safetensors").unlink()
    assert any(prediction.detections for prediction in predictions(pipeline))


def test_a_saved_model_keeps_its_own_ranking_weights(backbone, tmp_path, monkeypatch):
    pipeline = tiny(backbone).fit(TOYS.train[:6])
    pipeline.save(tmp_path / "model")
    expected = predictions(pipeline)
    monkeypatch.setitem(RANKING, "bias", RANKING["bias"] - 1)
    assert predictions(Pipeline.load(tmp_path / "model", n_jobs=1)) == expected
    assert predictions(tiny(backbone).fit(TOYS.train[:6])) != expected


def test_a_limit_on_objects_is_announced_and_there_is_none_by_default(backbone):
    assert Instances(backbone).max_objects is None
    assert "at most 3 objects" in Instances(backbone, max_objects=3).forecast(Workload(1, 1, False))


def test_tokencut_gives_one_box_in_the_frame_of_the_unpadded_image(backbone):
    image = np.full((50, 70, 3), (60, 140, 50), np.uint8)  # not whole patches
    image[12:28, 40:60] = 220, 30, 30
    pipeline = preset("tokencut", descriptor=Vit(backbone, None), n_jobs=1).fit([image])
    assert predictions(pipeline, [image])[0].boxes.tolist() == [[40, 12, 60, 28]]


def test_real_weights_group_and_find_real_objects(real_data):
    rows = {"4": "aeroplane", "7": "car", "8": "bicycle", "15": "cat"}
    everything = Msrc(root=real_data / "msrc2").load().train
    kinds = [[s for s in everything if s.source.name.partition("_")[0] == row][:7] for row in rows]
    pipeline = preset("deep", n_jobs=1).fit([sample for kind in kinds for sample in kind])
    topics, overlaps = [], []
    for name, kind in zip(rows.values(), kinds, strict=True):
        results = pipeline.predict(kind)
        topics.append({result.prediction.topic for result in results})
        for result in results:
            size = (result.prediction.width, result.prediction.height) * 2
            true = connected_parts(result.truth.class_map((name,)) == 0)[1] * size
            overlaps.append(box_iou(result.prediction.boxes[:1], true).max())
    assert sorted(topic for found in topics for topic in found) == pipeline.topic_set.things[:-1]  # none is shared
    assert len(pipeline.topic_set.things) == len(rows) + 1
    assert np.mean(np.array(overlaps) >= 0.5) >= 0.85

    birds = [sample for sample in everything if sample.source.name.startswith("12_")][:4]
    assert {pipeline.topic_set.names[result.prediction.topic] for result in pipeline.predict(birds)} == {"other"}
