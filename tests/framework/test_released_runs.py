"""A run that a release wrote opens and exports whole."""

import csv
import json

import pytest

from known_runs import command
from objdisco import RunFolder, find_images
from released_runs import released_run

CLASSES = {"discovered": {"thing": 3, "topic_4": 3, "topic_5": 5}, "supervised": {"ball": 5, "crate": 4}}


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", CLASSES)
def test_it_opens(name, tmp_path):
    run = RunFolder.open(released_run(name, tmp_path))
    images = list(run.images())
    found = [detection for image in images for detection in image.detections]
    assert [image.file_name for image in images] == find_images(tmp_path / "photos")
    assert all(run.source(image.file_name).is_file() and run.label_map(image.file_name).is_file() for image in images)
    assert [detection.rle for detection in found] == [item["segmentation"] for item in run.predictions()["annotations"]]
    assert all(detection.mask.sum() == detection.area and detection.source == "model" for detection in found)
    assert not any(image.checked for image in images)
    assert [run.topic_set().names[topic] for topic in run.topic_set().things] == list(CLASSES[name])
    assert run.metrics()
    assert run.curves()


@pytest.mark.parametrize("name", CLASSES)
def test_it_exports_what_the_release_did(name, tmp_path):
    run, out = released_run(name, tmp_path), tmp_path / "out"
    assert command("export", run, "min_score=0", f"out={out}") == 0
    for folder in out.iterdir():
        assert json.loads((folder / "export.json").read_text())["objects"] == CLASSES[name]
    assert len(find_images(out / "yolo")) == len(find_images(out / "voc")) == 9
    for table in ("objects.csv", "images.csv"):
        for before, now in zip(rows(run / "exports/csv" / table), rows(out / "csv" / table), strict=True):
            assert before.items() <= now.items()
