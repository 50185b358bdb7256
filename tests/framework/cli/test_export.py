import csv
import json
import shutil

import numpy as np
import pytest

from known_runs import FAST, KNOWN, PLUGIN, command, farm, known_run, save, scene
from objdisco import Pipeline, RunFolder, find_images, load_image


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    return known_run(farm(folder / "photos"), folder / "run")


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def exported(run, *arguments):
    """The (file, class) of each object."""
    shutil.rmtree(run / "exports", ignore_errors=True)
    assert command("export", run, "exporters=[csv]", *arguments) == 0
    with (run / "exports/csv/objects.csv").open(encoding="utf-8-sig") as file:
        return [(row["filename"], row["class"]) for row in csv.DictReader(file)]


def test_the_threshold_is_applied_and_stated(run, capsys):
    assert len(exported(run)) == 5
    assert "5 objects in 3 images, at min_score=0.5: topic_1 3, topic_2 2, topic_3 0" in capsys.readouterr().out
    assert len(exported(run, "min_score=0")) == 6
    assert len(exported(run, "min_score=0", "exporter.csv.min_score=0.9")) == 3
    assert json.loads((run / "exports/csv/export.json").read_text())["min_score"] == 0.9


def test_topics_are_named_and_kept(run):
    assert exported(run, "names.topic_2=chèvre (f)", "keep=[chèvre (f)]") == [
        ("a.png", "chèvre (f)"),
        ("sub/a.png", "chèvre (f)"),
    ]
    assert {name for _, name in exported(run, "names.topic_1=1", "keep=1,topic_2")} == {"1", "chèvre (f)"}
    assert {name for _, name in exported(run, "names.1=no", "names.topic_2=")} == {"no", "topic_2"}
    assert ("a.png", "mi\u200cgo") in exported(run, "names.no=mi\u200cgo")  # Persian needs this invisible letter


def test_merged_topics_give_an_object_once(run):
    assert exported(run, "names.topic_1=cow", "names.topic_2=cow") == [
        (name, "cow") for name in ("a.png", "a.png", "sub/a.png", "turned.png")
    ]


def test_names_stay_with_the_model_and_another_refuses_them(original, run, tmp_path, capsys):
    photos, before = original.parent / "photos", RunFolder(run).model_id()
    exported(run, "names.topic_1=cow", f"model_id={before[:8]}")
    assert RunFolder(run).model_id() == before
    assert Pipeline.load(run / "model", plugins=[PLUGIN[10:-2]]).topic_set.names[0] == "cow"
    later = tmp_path / "later"
    assert command("predict", run / "model", photos, PLUGIN, *FAST, f"runs_dir={tmp_path / 'r'}", f"out={later}") == 0
    assert RunFolder(later).predictions()["categories"][0] == {"id": 1, "name": "cow", "isthing": 1}
    assert ("a.png", "cow") in exported(shutil.copytree(original, tmp_path / "unnamed"), f"names={later}")

    other = known_run(photos, tmp_path / "other", "seed=1")
    for arguments in ([f"names={run}"], [f"model_id={before[:8]}", "names.topic_1=cow"]):
        assert command("export", other, *arguments) == 1
        assert f"belong to the fitted model {before[:8]}" in capsys.readouterr().err
    assert RunFolder(other).topic_set().names[0] == "topic_1"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["names.topic_9=dog"], "Unknown topic 'topic_9'"),
        (["names.topic_2=a\nb"], "cannot be printed"),
        (["keep=[cw]"], "Did you mean 'cow'"),
        (["keep=[topic_4]"], "background topic"),
        (["keep=[topic_3]"], "The best scores 0.3"),
        (["min_score=50"], "min_score=50 is not valid"),
        (["minscore=0.5"], "Did you mean 'min_score'"),
        (["exporters=[yoloo]"], "Did you mean 'yolo'"),
        (["exporter.coco.mask=none"], "Did you mean 'masks'"),
        (["yolo"], "Usage"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(run, capsys, arguments, message):
    assert command("export", run, "names.topic_1=cow", *arguments) == 1
    assert message in capsys.readouterr().err
    assert not (run / "exports").exists()
    assert RunFolder(run).topic_set().names[0] == "topic_1"


def test_an_earlier_export_is_never_replaced(run, tmp_path):
    for _ in range(2):
        assert command("export", run, "exporters=csv") == 0
    assert sorted(path.name for path in (run / "exports").iterdir()) == ["csv", "csv_2"]
    assert [command("export", run, "exporters=csv", f"out={tmp_path / 'x'}") for _ in range(2)] == [0, 1]


def test_moved_or_changed_images_leave_no_partial_export(tmp_path, capsys):
    run = known_run(farm(tmp_path / "photos"), tmp_path / "run")
    moved = (tmp_path / "photos").rename(tmp_path / "moved")
    assert command("export", run, "exporters=[yolo]") == 1
    assert "add data.root=FOLDER" in capsys.readouterr().err
    assert command("export", run, "exporters=[yolo]", f"data.root={moved}") == 0
    assert len(find_images(run / "exports/yolo")) == 3
    save(moved / "turned.png", scene(size=(40, 30)))
    assert command("export", run, "exporters=[voc]", f"data.root={moved}") == 1
    assert "size has changed" in capsys.readouterr().err
    assert [path.name for path in (run / "exports").iterdir()] == ["yolo"]


def test_predictions_that_another_program_saved_read_the_same_and_damaged_ones_are_refused(run, capsys):
    path, expected = run / "predictions.json", exported(run)
    text = path.read_text()
    content = json.loads(text)
    content["annotations"].reverse()
    path.write_text(json.dumps(content, indent=2))
    assert exported(run) == expected
    path.write_text(text[: text.rindex("\n{")])
    assert command("export", run) == 1
    assert "is damaged" in capsys.readouterr().err


def test_exporters_run_with_the_run(original, tmp_path):
    arguments = ("exporters=[csv,yolo]", "exporter.csv.min_score=0", "exporter.csv.keep=[topic_3]")
    run = known_run(original.parent / "photos", tmp_path / "run", *arguments)
    assert json.loads((run / "exports/csv/export.json").read_text())["objects"] == {"topic_3": 1}
    assert len(find_images(run / "exports/yolo")) == 3


def test_a_data_set_of_arrays_gets_a_report_and_exports(tmp_path):
    run, arguments = tmp_path / "run", (*KNOWN, *FAST, "observers=[report]", f"runs_dir={tmp_path / 'runs'}")
    assert command("data=drawn", *arguments, f"out={run}") == 0
    assert (run / "report.html").read_text("utf-8").count("data:image/jpeg") == 4  # two thumbnails and their crops
    assert command("export", run, PLUGIN) == 0
    assert len(find_images(run / "exports/crops")) == 2
    copy = load_image(run / "exports/yolo/images/train/1.png").pixels
    assert np.argwhere(copy[..., 1] == 0).min(axis=0).tolist() == [10, 5]


def test_the_formats_for_one_purpose_are_written_only_on_request(run, tmp_path, capsys):
    assert command("export", run) == 0
    assert {path.name for path in (run / "exports").iterdir()} == {"coco", "crops", "csv", "voc", "yolo"}
    said = capsys.readouterr().out
    assert '"exporters=[folders,label_studio]"' in said
    assert said.count("Exported 5 objects") == said.count("empty_images=true") == 1
    assert all(path.stat().st_nlink == 1 for path in run.rglob("*.png"))  # so editing one changes no other
    assert command("export", run, "exporter.folders.doubtful_score=0.1", f"out={tmp_path / 'more'}") == 0
    assert (tmp_path / "more/folders").is_dir()
