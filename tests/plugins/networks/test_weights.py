"""Where weights come from, and how a model holds on to its own. The hub is a stand-in that serves tiny networks."""

import json
import os
import subprocess
import sys

import pytest

from objdisco import ObjdiscoError, Pipeline, Workload, preset
from objdisco.testing import toy_dataset
from objdisco_plugins.deep.descriptor import Vit
from objdisco_plugins.networks import checkpoint
from tiny_vit import write_tiny_vit

NAME, FIRST, SECOND = "example/tiny", "1" * 40, "2" * 40
IMAGES = toy_dataset(3, 0).train


class Hub:
    """Each revision has other weights. It fills the cache as huggingface_hub does."""

    def __init__(self, cache):
        self.cache, self.main, self.is_up = cache, FIRST, True

    def download(self, model, file, revision, local_dir):
        if not self.is_up:
            raise ConnectionError("no route to the hub")
        commit, entry = revision or self.main, self.cache / f"models--{model.replace('/', '--')}"
        if revision is None and local_dir is None:
            (entry / "refs").mkdir(parents=True, exist_ok=True)
            (entry / "refs/main").write_text(commit)
        return str(write_tiny_vit(local_dir or entry / "snapshots" / commit, seed=int(commit[0])) / file)

    def new_machine(self, cache, monkeypatch):
        self.cache = cache
        monkeypatch.setattr(checkpoint._hub().constants, "HF_HUB_CACHE", str(cache))


@pytest.fixture
def hub(tmp_path, monkeypatch):
    hub = Hub(None)
    hub.new_machine(tmp_path / "cache", monkeypatch)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", hub.download)
    return hub


def saved_model(folder, **settings):
    """TokenCut, since its detector has no weights. Returns what it finds."""
    pipeline = preset("tokencut", descriptor=Vit(NAME, 48), n_jobs=1, **settings).fit(IMAGES)
    pipeline.save(folder)
    return found_by(pipeline)


def found_by(pipeline):
    return [result.prediction for result in pipeline.predict(IMAGES)]


def test_a_model_keeps_its_revision_when_the_hub_moves_on(hub, tmp_path, monkeypatch):
    expected = saved_model(tmp_path / "model")
    hub.main = SECOND
    hub.new_machine(tmp_path / "other cache", monkeypatch)
    assert checkpoint.find_checkpoint(NAME).revision == SECOND
    assert found_by(Pipeline.load(tmp_path / "model", n_jobs=1)) == expected


def test_a_pinned_name_does_not_follow_the_hub(hub, monkeypatch):
    monkeypatch.setitem(checkpoint.PINS, NAME, checkpoint.Pin(SECOND, 1))
    assert checkpoint.find_checkpoint(NAME).revision == SECOND
    assert checkpoint.find_checkpoint(f"{NAME}@{FIRST}").revision == FIRST


def test_a_folder_of_weights_serves_with_no_network_and_an_edited_config(hub, tmp_path):
    expected = saved_model(tmp_path / "model", weights_dir=tmp_path / "weights")
    hub.is_up = False
    (tmp_path / "weights").rename(tmp_path / "copy")
    config = tmp_path / "copy" / NAME / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"edited": True}))
    assert found_by(Pipeline.load(tmp_path / "model", n_jobs=1, weights_dir=tmp_path / "copy")) == expected
    with pytest.raises(ObjdiscoError, match=rf"no route to the hub\n.*FOLDER/{NAME}, and add weights_dir=FOLDER"):
        found_by(Pipeline.load(tmp_path / "model", n_jobs=1))


@pytest.mark.parametrize("kind", ["descriptor", "localizer"])
def test_every_stage_refuses_other_weights(hub, tmp_path, kind):
    saved_model(tmp_path / "model")
    pipeline = Pipeline.load(tmp_path / "model", n_jobs=1)
    pipeline.stages[kind].backbone = str(write_tiny_vit(tmp_path / "other", seed=7))
    with pytest.raises(ObjdiscoError, match=rf"not those that this model was fitted with.*{FIRST}.*{kind}.backbone="):
        found_by(pipeline)


def test_a_download_is_announced_until_it_is_done(hub, monkeypatch):
    monkeypatch.setitem(checkpoint.PINS, NAME, checkpoint.Pin(FIRST, 12))
    assert f"{NAME} (12 MB)" in Vit(NAME).forecast(Workload(1, 1, True))
    checkpoint.find_checkpoint(NAME)
    assert Vit(NAME).forecast(Workload(1, 1, True)) is None


def test_a_mistyped_folder_is_named():
    with pytest.raises(ObjdiscoError, match=r"'/no/such/folder' is not a folder"):
        checkpoint.find_checkpoint("/no/such/folder")


WATCHED_IMPORTS = """
import os, sys

class Watcher:
    def find_spec(self, name, *_):
        if switch := {"onnxruntime": "ORT", "huggingface_hub": "HF_HUB"}.get(name):
            print(name, os.environ.get(f"{switch}_DISABLE_TELEMETRY"), flush=True)
            os.environ[f"{switch}_DISABLE_TELEMETRY"] = "1"

sys.meta_path.insert(0, Watcher())
import numpy as np
from objdisco import preset
from objdisco_plugins.deep.descriptor import Vit

Vit("example/absent").forecast(None)
preset("tokencut", descriptor=Vit(sys.argv[1], 16), n_jobs=1).fit([np.zeros((20, 20, 3), np.uint8)])
print("torch" in sys.modules)
"""


def test_telemetry_is_off_before_each_import_and_torch_is_not_imported(tmp_path):
    environment = {key: value for key, value in os.environ.items() if "TELEMETRY" not in key}
    command = [sys.executable, "-c", WATCHED_IMPORTS, write_tiny_vit(tmp_path)]
    output = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    assert output.splitlines() == ["huggingface_hub 1", "onnxruntime 1", "False"]
