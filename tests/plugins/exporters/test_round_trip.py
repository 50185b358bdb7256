"""An export comes back through our readers, alone or with the rest of the folder, and teaches the next run."""

import json
import shutil
import sys

import numpy as np
import pytest
from PIL import ImageDraw

from known_runs import FAST, GREEN, RED, boxes_of, command, known_run, save, scene
from objdisco import RunFolder, decode_mask, export_run, find_images
from objdisco_plugins.datasets.coco import Coco
from objdisco_plugins.datasets.label_studio import LabelStudio
from objdisco_plugins.datasets.voc import Voc
from objdisco_plugins.datasets.yolo import Yolo
from teachable_plugin import TEACHABLE

READERS = {"coco": Coco, "yolo": Yolo, "voc": Voc, "label_studio": LabelStudio}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Names that clash, a turned photo, a format that is converted, and an image in which nothing is found."""
    root = tmp_path_factory.mktemp("trip") / "photos"
    for seed, name in enumerate(["day 1/a.png", "day 2/a.png", "v1.2 (é).png", "drawn.gif", "turned.png"]):
        image = scene((GREEN, (55, 5, 75, 15 + seed)), seed=seed)
        ImageDraw.Draw(image).ellipse((5 + seed, 10, 45, 50), RED)
        save(root / name, image, orientation=6 if name == "turned.png" else None)
    save(root / "rest.png", scene(seed=9))
    return RunFolder.open(known_run(root, root.parent / "run"))


def exported(run, name, folder, **parameters):
    path = export_run(run, name, folder, **parameters).path
    if name == "label_studio":  # as if each task had been submitted
        tasks = path / "tasks.json"
        tasks.write_text(tasks.read_text().replace('"predictions"', '"annotations"'))
    return path


def predicted(run):
    names = run.topic_set().names
    return {
        image.file_name: [(names[found.topic], found.box) for found in image.detections] or None
        for image in run.images()
    }


@pytest.mark.parametrize("name", READERS)
def test_boxes_come_back_with_the_rest_of_the_folder(run, name, tmp_path):
    path, photos = exported(run, name, tmp_path), run.path.parent / "photos"
    alone = READERS[name](root=path, train="all", test="all").load()
    assert sorted(boxes_of(alone).values()) == sorted(filter(None, predicted(run).values()))
    dataset = READERS[name](root=photos, annotations=path).load()
    assert boxes_of(dataset) == predicted(run)
    assert sorted(sample.file_name for sample in dataset.train) == find_images(photos)
    assert any("began as a model's guesses" in note for note in dataset.notes)

    record = shutil.move(path / "export.json", tmp_path)  # another tool's export has none
    assert boxes_of(READERS[name](root=photos, annotations=path, export=tmp_path).load()) == predicted(run)
    assert len(json.loads((tmp_path / record).read_text())["images"]) == 5


@pytest.mark.parametrize(
    ("name", "masks", "least"),
    [("coco", "rle", 1), ("coco", "polygons", 0.9), ("yolo", "polygons", 0.9), ("label_studio", "polygons", 0.9)],
)
def test_masks_come_back(run, name, masks, least, tmp_path):
    path = exported(run, name, tmp_path, masks=masks)
    dataset = READERS[name](root=run.path.parent / "photos", annotations=path).load()
    assert boxes_of(dataset) == predicted(run)
    truths = {sample.file_name: sample.truth.objects or () for sample in dataset.test}
    for image in run.images():
        for found, true in zip(image.detections, truths[image.file_name], strict=True):
            mask = decode_mask(true.mask)
            assert np.sum(mask & found.mask) >= least * np.sum(mask | found.mask)


def test_a_corrected_export_teaches_the_next_run_and_comes_out_as_it_went_in(run, tmp_path):
    path = exported(run, "coco", tmp_path) / "annotations.json"
    content = json.loads(path.read_text())
    content["categories"] = [{"id": 1, "name": "red"}, {"id": 2, "name": "green"}]
    content["images"], content["annotations"] = content["images"][:2], content["annotations"][:4]
    content["annotations"][0]["bbox"] = [4, 9, 43, 43]
    path.write_text(json.dumps(content))
    labels = (run.path.parent / "photos", "data=coco", f"data.annotations={path}", "supervised=true", "folds=0")
    assert command(*labels, *TEACHABLE, *FAST, f"runs_dir={tmp_path / 'runs'}", f"out={tmp_path / 'next'}") == 0

    export = export_run(RunFolder.open(tmp_path / "next"), "coco")
    assert (export.contents.n_checked, export.contents.n_user_objects, export.contents.n_images) == (2, 4, 5)
    own = json.loads((export.path / "annotations.json").read_text())["annotations"][:4]
    assert [item["bbox"] for item in own] == [item["bbox"] for item in content["annotations"]]
    assert {item["source"] for item in own} == {"user"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows a name that is not UTF-8")
@pytest.mark.parametrize("name", READERS)
def test_labels_come_back_to_images_with_odd_names(name, tmp_path):
    for seed, stem in enumerate(["#x", "${x}", "classes", "caf\udce9", "new\nline", "100%25"]):
        save(tmp_path / f"photos/{stem}.png", scene((RED, (5 + seed, 10, 45, 50)), seed=seed))
    run = RunFolder.open(known_run(tmp_path / "photos", tmp_path / "run"))
    dataset = READERS[name](root=tmp_path / "photos", annotations=exported(run, name, tmp_path)).load()
    assert boxes_of(dataset) == predicted(run)
