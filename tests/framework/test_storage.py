import json
import shutil

import pytest

from known_runs import FAST, command, write
from objdisco import ObjdiscoError, Pipeline, preset
from objdisco.testing import toy_dataset
from objdisco_plugins.deep.descriptor import Vit
from objdisco_plugins.deep.vit_cuts import VitCuts
from pausing_runs import PLUGIN_FILE, Project
from tiny_vit import write_tiny_vit


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("storage"), n_images=3)
    assert project.run() == 0
    return project


@pytest.fixture
def model(project, tmp_path):
    return shutil.copytree(project.out / "model", tmp_path / "my model")


def replacing(old, new):
    return lambda data: data.replace(old, new, 1)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("pipeline.json", None, "is not a saved model"),
        ("pipeline.json", lambda data: data[:100], "is damaged: pipeline.json cannot be read"),
        ("pipeline.json", lambda data: b"[]", "is damaged: pipeline.json cannot be read"),
        ("pipeline.json", lambda data: b"\xff" * 99, "is damaged: pipeline.json cannot be read"),
        ("pipeline.json", replacing(b'"count": 5', b'"count": 6'), "is damaged: pipeline.json has changed"),
        ("pipeline.json", replacing(b"true", b"false"), "is damaged: pipeline.json has changed"),
        (
            "pipeline.json",
            lambda data: b'{"format_version": 3}',
            "has format version 3, and this objdisco reads up to 2",
        ),
        ("model.safetensors", None, "is damaged: model.safetensors is missing"),
        ("quantizer.safetensors", lambda data: data[:-1], "is damaged: quantizer.safetensors"),
        (
            "quantizer.safetensors",
            lambda data: data[:-300] + b"\x55" + data[-299:],
            "is damaged: quantizer.safetensors",
        ),
    ],
)
def test_a_damaged_or_newer_model_is_refused_by_name(model, file, change, message):
    if change:
        write(model / file, change((model / file).read_bytes()))
    else:
        (model / file).unlink()
    with pytest.raises(ObjdiscoError, match=f"my model' {message}"):
        Pipeline.load(model, plugins=[PLUGIN_FILE])


def test_predict_names_a_missing_plugin_and_writes_nothing(project, model, tmp_path, capsys):
    assert command("predict", model, project.images, *FAST, f"runs_dir={tmp_path / 'runs'}") == 1
    assert "needs the detector 'spots' from the package quick_plugin" in capsys.readouterr().err
    assert not (tmp_path / "runs").exists()


def test_saving_never_replaces_anything(model, tmp_path):
    pipeline, before = Pipeline.load(model, plugins=[PLUGIN_FILE]), sorted(model.iterdir())
    for place in (model, write(tmp_path / "notes.txt", "mine")):
        with pytest.raises(ObjdiscoError, match="it exists and is not an empty folder"):
            pipeline.save(place)
    assert sorted(model.iterdir()) == before
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_local_weights_travel_in_the_model_without_their_path(tmp_path):
    pytest.importorskip("torch")
    dataset, descriptor = toy_dataset(6, 2), Vit(backbone=str(write_tiny_vit(tmp_path / "secret")), n_patches=48)
    detector = VitCuts(backbone=descriptor.backbone, figure_backbone=descriptor.backbone, n_patches=48)
    fitted = preset("deep", detector=detector, descriptor=descriptor, n_jobs=1).fit(dataset)
    expected = [result.prediction for result in fitted.predict(dataset.test)]
    fitted.save(tmp_path / "first")
    shutil.rmtree(tmp_path / "secret")
    assert "secret" not in (manifest := (tmp_path / "first/pipeline.json").read_text())

    loaded = Pipeline.load((tmp_path / "first").rename(tmp_path / "moved"), n_jobs=1)
    assert [result.prediction for result in loaded.predict(dataset.test)] == expected
    loaded.save(tmp_path / "again")
    assert json.loads((tmp_path / "again/pipeline.json").read_text()) == json.loads(manifest)
    (weights,) = (tmp_path / "again").glob("files/*/model.safetensors")
    write(weights, weights.read_bytes()[:-4] + bytes(4))
    with pytest.raises(ObjdiscoError, match="again' is damaged: a file in files/"):
        Pipeline.load(tmp_path / "again")
