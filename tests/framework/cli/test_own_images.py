"""Folders as people have them, through the command."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from command_line import objdisco
from known_runs import FAST, KNOWN, RED, command, farm, known_run, save, scene, write
from objdisco import RunFolder, decode_mask

SMALL = ("pipeline=layout", "quantizer.n_words=20", *FAST)


def names_in(run):
    return [image.file_name for image in RunFolder.open(run).images()]


@pytest.mark.parametrize("name", ["My Photos (1), café=x", "2024", "it's ${a} [b]"])
def test_odd_folder_names_need_only_the_shells_quoting(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / name / "a.png", scene((RED, (0, 0, 9, 9))))
    assert command(name, *KNOWN, *FAST, "out=first") == 0
    Path("work").mkdir()
    monkeypatch.chdir("work")
    assert command("data=folder", f"data.root={tmp_path / name}", *KNOWN, *FAST, f"out={name}") == 0
    assert names_in(name) == names_in(tmp_path / "first") == ["a.png"]
    monkeypatch.chdir(tmp_path)
    assert command("data=folder", f"data.root={name}", *KNOWN, *FAST, "out=second") == 0
    assert command("predict", f"work/{name}/model", name, KNOWN[0], *FAST, "out=third") == 0
    assert command("export", f"work/{name}", "exporters=[yolo]", f"data.root={name}", f"out=to/{name}") == 0
    assert Path("to", name, "yolo/images/train/a.png").is_file()


def test_class_names_need_only_the_shells_quoting(tmp_path):
    for index, label in enumerate(["1", "chèvre (f)", "no", "other"]):
        save(tmp_path / "in" / label / "a.png", scene(seed=index))
    run = known_run(tmp_path / "in", tmp_path / "out", "data.classes=[1,chèvre (f),no]")
    assert RunFolder(run).config()["data"]["classes"] == ["1", "chèvre (f)", "no"]


def test_odd_images_are_predicted_and_bad_ones_listed(tmp_path, capsys):
    root = farm(tmp_path / "in")
    sizes = {"blank.png": (50, 50), "dot.png": (1, 1), "row.png": (3000, 1), "column.jpg": (2, 700)}
    for name, size in sizes.items():
        save(root / name, Image.new("RGB", size, "white"))
    save(root / "huge.jpg", scene(size=(800, 600)).convert("L").resize((8200, 6100), 0), orientation=8)
    write(root / "cut.jpg", (root / "sub_a.jpg").read_bytes()[:-200])
    write(root / "page.png", "<html>")
    arguments = (root, *SMALL, "observers=[summary,report]", "exporters=[yolo,crops]", "exporter.crops.min_score=0")
    assert command(*arguments, f"runs_dir={tmp_path / 'runs'}", f"out={tmp_path / 'out'}") == 0

    run = RunFolder.open(tmp_path / "out")
    found = {image.file_name: image for image in run.images()}
    assert len(found) == 12
    for name, size in {**sizes, "huge.jpg": (8200, 6100), "turned.png": (80, 60)}.items():
        assert (found[name].width, found[name].height) == Image.open(run.label_map(name)).size == size
    assert [item["file_name"] for item in run.read_json("skipped.json")] == ["broken.jpg", "cut.jpg", "page.png"]
    assert "Skipped 3" in capsys.readouterr().out


def test_boxes_and_masks_are_those_of_the_upright_original(tmp_path):
    save(tmp_path / "in/a.png", scene((RED, (200, 100, 600, 300)), size=(2048, 1024)), orientation=6)
    (annotation,) = RunFolder(known_run(tmp_path / "in", tmp_path / "out")).predictions()["annotations"]
    expected = np.zeros((1024, 2048), bool)
    expected[100:300, 200:600] = True
    assert annotation["bbox"] == [200, 100, 400, 200]
    np.testing.assert_array_equal(decode_mask(annotation["segmentation"]), expected)


def test_earlier_outputs_among_the_images_are_not_read(tmp_path):
    root = farm(tmp_path / "project")
    first = known_run(root, root / "first", "exporters=[crops]")
    assert command("export", first, f"out={root / 'for training'}") == 0
    assert names_in(known_run(root, root / "second")) == names_in(first)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8_or_hold_line_breaks(tmp_path):
    names = ["caf\udce9.png", "two\nlines.png"]
    for name in names:
        save(tmp_path / "in" / name, scene((RED, (0, 0, 9, 9))))
    run = known_run(tmp_path / "in", tmp_path / "out", "observers=[report]")
    assert names_in(run) == names
    assert command("export", run) == 0
    assert (run / "exports/voc/ImageSets/Main/default.txt").read_text() == "caf_\ntwo_lines\n"


@pytest.mark.skipif(sys.platform == "win32", reason="its paths are too short")
def test_a_name_that_leaves_no_room_for_another_suffix(tmp_path):
    name = save(tmp_path / "in" / f"{'x' * 251}.png", scene((RED, (0, 0, 9, 9)))).name
    run = known_run(tmp_path / "in", tmp_path / "out", "observers=[report]", "exporters=[yolo,crops]")
    assert np.asarray(Image.open(RunFolder(run).label_map(name)))[0, 0] == 1


@pytest.mark.parametrize(
    ("files", "message"), [({"notes.txt": "x"}, "There is no image"), ({"a.jpg": ""}, "no usable image")]
)
def test_no_usable_image_is_a_clear_error(tmp_path, capsys, files, message):
    for name, text in files.items():
        write(tmp_path / "in" / name, text)
    assert command(tmp_path / "in", *SMALL, f"runs_dir={tmp_path / 'runs'}") == 1
    assert message in capsys.readouterr().err


def test_few_descriptors_give_a_smaller_codebook_and_blank_images_an_error(tmp_path, capsys):
    save(tmp_path / "one/a.png")
    arguments = (
        *FAST,
        "pipeline=layout",
        "observers=[progress]",
        "quantizer.n_words=5000",
        f"runs_dir={tmp_path / 'runs'}",
    )
    assert command(tmp_path / "one", *arguments, "model.n_topics=3") == 0
    assert "words, not 5000" in "".join(capsys.readouterr())
    save(tmp_path / "blank/a.png", Image.new("L", (50, 50)))
    assert command(tmp_path / "blank", *arguments) == 1
    assert "Are they blank?" in capsys.readouterr().err


def test_predict_in_a_new_process_repeats_the_fitted_pipeline(tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    assert command(farm(here / "photos"), *SMALL, f"runs_dir={here / 'runs'}", f"out={here / 'run'}") == 0
    fitted = RunFolder(here / "run")
    expected = fitted.predictions(), [fitted.label_map(name).read_bytes() for name in names_in(fitted.path)]
    assert expected[0]["annotations"]
    for file in fitted.model.iterdir():
        assert tmp_path.name.encode() not in file.read_bytes()
        assert b"SECRET-CAMERA" not in file.read_bytes()
    shutil.copytree(fitted.model, there / "model")
    shutil.copytree(here / "photos", there / "new photos")
    shutil.rmtree(here)

    objdisco("predict", "model", "new photos", *FAST, "observers=[report]", "out=run", cwd=there)
    run = RunFolder.open(there / "run")
    assert (run.predictions(), [run.label_map(name).read_bytes() for name in names_in(run.path)]) == expected
    assert json.loads((run.path / "skipped.json").read_text())[0]["file_name"] == "broken.jpg"
    assert (run.path / "report.html").is_file()
