"""The engine's rules: absent stages, one owner of fitted state, run-time settings, and results in Python."""

import json
import os
from dataclasses import replace

import numpy as np
import pytest
import yaml

import teachable_plugin
from known_runs import FAST, GREEN, RED, command, save, scene
from objdisco import (
    Events,
    Instance,
    Localization,
    Masks,
    ObjdiscoError,
    Pipeline,
    Workload,
    objects_table,
    topics_table,
)
from objdisco.storage.models import model_id
from objdisco_plugins.models.plsa import Plsa
from teachable_plugin import PLUGIN, STEPS, TEACHABLE, Blobs, Colour, Learner, Whole, teachable

IMAGES = [np.asarray(scene((RED, (10, 20, 40, 50)), (GREEN, (50, 5, 70, 25)), seed=seed)) for seed in range(12)]
PLUGINS = [teachable_plugin.__file__]


def best_score(pipeline):
    return pipeline.predict(IMAGES[:1])[0].prediction.detections[0].score


def test_a_model_that_counts_words_is_refused_without_a_quantizer(tmp_path, capsys):
    with pytest.raises(ObjdiscoError, match=r"'plsa' needs words.*Add a quantizer"):
        teachable(model=Plsa())
    assert command("model=plsa", "quantizer=null", f"runs_dir={tmp_path}") == 1
    assert "quantizer=kmeans" in capsys.readouterr().err


def test_a_corpus_without_words_has_the_rest():
    class Curious(Learner):
        def fit(self, corpus, context):
            assert (corpus.offsets.tolist(), corpus.positions.shape, corpus.labels) == ([0, 3, 6], (6, 2), None)
            assert (len(corpus[1]), corpus[1].has_words, len(corpus.images.subset([1]))) == (3, False, 1)
            corpus.counts()

    with pytest.raises(ObjdiscoError, match="asked for words, but the pipeline has no quantizer"):
        teachable(model=Curious()).fit(IMAGES[:2])


def test_a_stage_that_needs_what_no_earlier_one_gives_is_refused():
    class Picky(Whole):
        def needs(self):
            return ("saliency",)

    class Salient(Blobs):
        gives = ("saliency",)

    teachable(detector=Salient(), localizer=Picky())
    with pytest.raises(ObjdiscoError, match="localizer 'whole' needs saliency"):
        teachable(localizer=Picky())


def test_an_edit_after_the_fit_is_used_and_saved_and_spoils_no_other_pipeline(tmp_path):
    pipeline = teachable(cache_dir=tmp_path / "cache").fit(IMAGES[:2])
    pipeline.localizer.score = 0.3
    assert best_score(pipeline) == 0.3
    assert best_score(teachable(cache_dir=tmp_path / "cache").fit(IMAGES[:2])) == 0.9

    pipeline.localizer = Whole(score=0.6)
    pipeline.save(tmp_path / "model")
    assert best_score(pipeline) == best_score(Pipeline.load(tmp_path / "model", plugins=PLUGINS)) == 0.6
    pipeline.model = Learner()
    with pytest.raises(ObjdiscoError, match="'learner' was assigned after the fit"):
        best_score(pipeline)


def test_run_time_settings_are_no_part_of_a_model(tmp_path):
    for device in "auto", "cpu":
        teachable(descriptor=Colour(device=device, weights_dir=tmp_path)).fit(IMAGES[:2]).save(tmp_path / device)
    assert model_id(tmp_path / "auto") == model_id(tmp_path / "cpu")
    assert "device" not in (tmp_path / "cpu/pipeline.json").read_text()

    STEPS.clear()
    loaded = Pipeline.load(tmp_path / "cpu", plugins=PLUGINS, device="cuda", **{"detector.device": "cpu"})
    assert (loaded.detector.device, loaded.descriptor.device, STEPS) == ("cpu", "cuda", [])
    with pytest.raises(ObjdiscoError, match="Unknown device 'gpu'"):
        Pipeline.load(tmp_path / "cpu", plugins=PLUGINS, device="gpu")


def test_a_network_is_described_once_and_predict_takes_where_it_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "photos/a.png", scene((RED, (10, 20, 40, 50))))

    def stages(out, *arguments):
        assert command(*arguments, *FAST, f"out={out}") == 0
        config = yaml.safe_load((tmp_path / out / "config.yaml").read_text())
        return [
            [config[kind][key] for key in ("backbone", "device", "weights_dir")] for kind in ("detector", "descriptor")
        ]

    assert (
        stages("a", "photos", *TEACHABLE, "descriptor.backbone=big", "descriptor.device=cpu")
        == [["big", "cpu", None]] * 2
    )
    assert stages("b", "photos", *TEACHABLE, "device=cuda", "detector.device=cpu")[0] == ["small", "cpu", None]
    predict = "predict", "a/model", "photos", PLUGIN
    assert stages("c", *predict, "device=cuda", "weights_dir=My (1)") == [["big", "cuda", "My (1)"]] * 2
    assert stages("d", *predict, "descriptor.backbone=a b,c", "descriptor.device=cpu") == [["a b,c", "cpu", None]] * 2
    assert model_id(tmp_path / "d/model") == model_id(tmp_path / "a/model")
    assert command(*predict, "localizer.score=0.1") == 1
    assert "'localizer.score' cannot be set" in capsys.readouterr().err


def test_a_forecast_comes_once_and_before_any_work():
    class Notes(Events):
        def note(self, message):
            STEPS.append(message)

    STEPS.clear()
    pipeline = teachable(events=Notes(), descriptor=Colour(device="cuda"), n_jobs=2).fit(IMAGES)
    assert STEPS[:3] == ["Downloading small.", str(Workload(12, 1, fitting=True)), "identity"]
    pipeline.predict(IMAGES)
    assert STEPS.count("detect") == 12  # on a GPU, this process does all the work
    assert STEPS.count("Downloading small.") == 1


def test_a_component_upgrades_what_an_earlier_format_saved(tmp_path, monkeypatch):
    teachable().fit(IMAGES[:2]).save(tmp_path / "model")
    monkeypatch.setattr(Learner, "upgraded", lambda parameters, state, version: (parameters, {"known_": [version]}))
    assert Pipeline.load(tmp_path / "model", plugins=PLUGINS).model.known_ == [0, 1]
    manifest = tmp_path / "model/pipeline.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 1}))
    assert Pipeline.load(tmp_path / "model", plugins=PLUGINS).model.known_ == [1]


def test_masks_pass_through_the_cache():
    class Corner(Blobs):
        def detect(self, image):
            box = np.array([[10 / 80, 20 / 60, 40 / 80, 50 / 60]])
            return Masks.from_crops((60, 80), box, box, [np.ones((3, 3), np.int8)], quality=np.array([0.5]))

    class Outlined(Whole):
        def localize(self, analysis):
            return Localization(np.full((1, 1), -1), [Instance(0, 0.9, analysis.regions.rle(0), region=0)])

    (result,) = teachable(detector=Corner(), localizer=Outlined()).fit(IMAGES[:1]).predict(IMAGES[:1])
    assert result.prediction.boxes.tolist() == [[10, 20, 40, 50]]
    assert result.analysis.regions.details["quality"].tolist() == [0.5]


def test_a_model_may_name_some_of_its_topics():
    class Naming(Learner):
        def topic_names(self):
            return {1: "other"}

    assert teachable(model=Naming()).fit(IMAGES[:2]).topic_set.names == ("topic_1", "other", "topic_3")


def test_results_as_tables_and_vectors():
    results = teachable().fit(IMAGES[:2]).predict([IMAGES[0], np.asarray(scene())])
    assert objects_table(results).to_numpy().tolist() == [
        ["image_0", 0, "topic_1", 0.9, 10, 20, 40, 50, 900, "model"],
        ["image_0", 1, "topic_2", 0.9, 50, 5, 70, 25, 400, "model"],
    ]
    assert objects_table(results, min_score=0.95).shape == (0, 10)
    assert topics_table(results).loc["image_1"].to_dict() == {"topic_1": 0, "topic_2": 0, "topic_3": 1}
    found = results[0].prediction
    unindexed = replace(found, detections=tuple(replace(item, region=None) for item in found.detections))
    for result in results[0], replace(results[0], prediction=unindexed):
        assert result.vectors() * 255 == pytest.approx(np.array([RED, GREEN]), abs=0.1)
    assert results[1].vectors().shape == (0, 3)


def test_results_as_supervisions_detections():
    pytest.importorskip("supervision")
    full, empty = teachable().fit(IMAGES[:2]).predict([IMAGES[0], np.asarray(scene())])
    found = full.to_supervision()
    assert (found.area.tolist(), found["class_name"].tolist()) == ([900, 400], ["topic_1", "topic_2"])
    assert found.xyxy[0].tolist() == [10, 20, 40, 50]
    assert len(empty.to_supervision()) == 0


def test_scikit_learn_clones_a_component_without_its_state():
    from sklearn.base import clone

    pipeline = teachable(descriptor=Colour(weights_dir=os.curdir)).fit(IMAGES[:2])
    assert clone(pipeline.descriptor) == pipeline.descriptor
    assert not hasattr(clone(pipeline.model), "known_")
    assert clone(Plsa(n_topics=3)).set_params(n_starts=2) == Plsa(n_topics=3, n_starts=2)
