"""Things that must not change an unsupervised result."""

import json
import shutil

import pytest

from command_line import objdisco
from objdisco_plugins.datasets.demo import write_scenes

SMALL = ("pipeline=layout", "quantizer.n_words=100", "model.n_starts=6", "observers=[]", "figures=false")


def predictions(folder, photos, out, *extra):
    """Each image's score and objects, by the last part of its name."""
    objdisco(photos, *SMALL, f"out={out}", *extra, cwd=folder)
    found = json.loads((folder / out / "predictions.json").read_text())
    return {
        image["file_name"][-9:]: (
            image["score"],
            [(a["score"], a["bbox"], a["segmentation"]) for a in found["annotations"] if a["image_id"] == image["id"]],
        )
        for image in found["images"]
    }


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("invariance")
    write_scenes(folder / "photos", 24, ("astronaut",))
    expected = predictions(folder, "photos", "first", "n_jobs=1")
    assert len({score for score, _ in expected.values()}) > 12
    return folder, expected


def test_a_warm_cache(project):
    folder, expected = project
    assert predictions(folder, "photos", "warm", "n_jobs=1") == expected


def test_the_number_of_workers(project):
    folder, expected = project
    assert predictions(folder, "photos", "parallel", "n_jobs=2", "cache_dir=parallel_cache") == expected


@pytest.mark.parametrize("labels", ["removed", "shuffled"])
def test_the_labels_and_the_order_of_the_files(project, labels):
    folder, expected = project
    for index, path in enumerate((folder / "photos").rglob("*.jpg")):
        copy = folder / labels / ("" if labels == "removed" else "xy"[index % 2]) / f"{index * 7 % 24}_{path.name}"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    assert predictions(folder, labels, f"{labels}_run", "n_jobs=1", f"cache_dir={labels}_cache") == expected


def test_the_seed_does_change_it(project):
    folder, expected = project
    assert predictions(folder, "photos", "other", "n_jobs=1", "seed=1") != expected
