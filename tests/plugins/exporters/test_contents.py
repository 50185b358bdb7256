"""Which images and objects an export holds, before and after the user has corrected the run."""

import csv
import json
import shutil
from datetime import UTC, datetime
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image

from known_runs import GREEN, RED, command, farm, known_run, save, scene
from objdisco import RunFolder, encode_box, export_formats, export_run, find_images, preview_export
from objdisco.storage.corrections import Corrections
from objdisco.storage.corrections_format import Action, ImageChange, Mark
from videos import number_of, save_video

DATA_SETS = ("coco", "yolo", "voc", "label_studio")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contents")
    return known_run(farm(folder / "photos"), folder / "run")


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def mark(box, topic):
    return Mark(box, topic, "object", encode_box(box, (60, 80))["counts"], 1)


def correct(run, **changes):
    Corrections.begin(run).record(Action("Correct", **changes))
    return RunFolder.open(run)


def sources(export):
    return json.loads((export.path / "export.json").read_text())["images"]


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", DATA_SETS)
def test_a_negative_is_written_only_if_checked_or_asked_for(run, name):
    folder = correct(run, images={"=1+1.png": ImageChange(checked=True)})
    export = export_run(folder, name, keep=["topic_2"])  # turned.png holds only a kind that is not kept
    assert set(sources(export).values()) == {"a.png", "sub/a.png", "=1+1.png"}
    assert export.contents == preview_export(folder, name, keep=["topic_2"])
    summary = "1 of 3 images is checked, and 1 has no object. Left out 4 images with nothing to export."
    assert export.contents.summary() == summary
    record = json.loads((export.path / "export.json").read_text())
    assert (record["n_left_out"], record["n_checked"], record["n_negatives"]) == (4, 1, 1)
    assert len(find_images(export_run(folder, name, empty_images=True).path)) == 7


def test_the_users_objects_pass_any_threshold_and_outlast_their_twins(run):
    twins = mark((10, 20, 40, 50), 0), mark((11, 21, 40, 50), 1)
    correct(run, images={"a.bmp": ImageChange(twins)})
    path = run / "predictions.json"
    content = json.loads(path.read_text())
    (low,) = (item for item in content["annotations"] if item["score"] == 0.9 and item["bbox"][2] == 20)
    low.update(source="user", score=0.1)
    path.write_text(json.dumps(content))
    assert command("export", run, "exporters=[csv]", "names.topic_1=cow", "names.topic_2=cow", "min_score=1") == 0
    assert [(row["filename"], row["source"]) for row in rows(run / "exports/csv/objects.csv")] == [
        *[("a.bmp", "user")] * 2,
        ("sub/a.png", "model"),
        ("turned.png", "user"),
    ]


def test_the_command_exports_what_the_review_app_does(run):
    folder = correct(run, min_score=0.85, images={"a.bmp": ImageChange((mark((1, 2, 9, 9), 2),), checked=True)})
    assert command("export", run, "exporters=[coco]") == 0
    export = export_run(folder, "coco")
    assert export.path == run / "exports/coco_2"
    assert export.contents.objects == {"topic_1": 3, "topic_2": 0, "topic_3": 1}
    assert (run / "exports/coco/annotations.json").read_bytes() == (export.path / "annotations.json").read_bytes()
    assert command("export", run, "exporters=[csv]", "names.topic_3=hen") == 0
    assert Corrections.open(run).topic_set.names[2] == "hen"
    assert set(export_formats(folder)) == {*DATA_SETS, "csv", "crops", "folders"}


def test_folders_sort_the_images_and_set_the_doubtful_apart(run):
    folder = correct(run, images={"=1+1.png": ImageChange(checked=True)})
    places = sources(export_run(folder, "folders", keep=["topic_2", "topic_3"]))
    assert sorted((place.partition("/")[0], source) for place, source in places.items()) == [
        ("doubtful", "a.bmp"),
        ("empty", "=1+1.png"),
        ("nothing_found", "café & co.jpg"),
        ("nothing_found", "sub_a.jpg"),
        ("other_kinds", "turned.png"),
        ("topic_2", "a.png"),
        ("topic_2", "sub/a.png"),
    ]
    assert command("export", run, "exporters=[folders]", "names.topic_1=Doubtful", "names.topic_2=red deer") == 0
    both = [path.parent.name for path in sorted(run.glob("exports/folders_2/*/a_2.png"))]
    assert both == ["Doubtful_2", "red deer"]


def test_label_studio_gets_checked_images_as_annotations(run):
    folder = correct(run, images={"a.bmp": ImageChange((mark((8, 6, 48, 36), 2),), checked=True)})
    export = export_run(folder, "label_studio", empty_images=True)
    tasks = json.loads((export.path / "tasks.json").read_text())
    by_source = {sources(export)[unquote(task["data"]["image"].partition("?d=")[2])]: task for task in tasks}
    assert [name for name, task in by_source.items() if "annotations" in task] == ["a.bmp"]
    assert by_source["café & co.jpg"]["data"]["image"] == "/data/local-files/?d=images/caf%C3%A9%20%26%20co.jpg"
    (region,) = by_source["a.bmp"]["annotations"][0]["result"]
    assert region["value"] == {
        "x": 10,
        "y": 10,
        "width": 50,
        "height": 50,
        "rotation": 0,
        "rectanglelabels": ["topic_3"],
    }
    assert [region["score"] for region in by_source["a.png"]["predictions"][0]["result"]] == [0.9, 0.8]


def test_the_table_has_the_time_and_a_count_of_each_kind(tmp_path):
    exif = Image.Exif()
    exif[0x8769] = {0x9003: "2021:05:03 14:02:11", 0x9011: "-03:30"}
    save(tmp_path / "in/a.png", scene((RED, (0, 0, 9, 9)), (GREEN, (20, 20, 30, 30))), exif=exif)
    save(tmp_path / "in/b.png", scene((RED, (0, 0, 9, 9)), seed=1))
    run = known_run(tmp_path / "in", tmp_path / "run")
    assert command("export", run, "exporters=[csv]", "names.topic_1=objects", "names.topic_2=a;=1") == 0
    columns = ("taken", "utc_offset", "n_objects", "n_objects_", "n_a;=1", "n_topic_3")
    assert [tuple(row[column] for column in columns) for row in rows(run / "exports/csv/images.csv")] == [
        ("2021-05-03 14:02:11", "-3.5", "2", "1", "1", "0"),
        ("", "", "1", "1", "0", "0"),
    ]
    assert '"n_a;=1"' in (run / "exports/csv/images.csv").read_text("utf-8")
    shutil.rmtree(tmp_path / "in")
    assert "have no time: 2" in export_run(RunFolder.open(run), "csv").notes[0]
    assert export_run(RunFolder.open(run), "coco", copy_images=False).contents.n_images == 2


def test_a_videos_frames_are_exported_as_images_with_their_time(tmp_path):
    save_video(tmp_path / "in/day/clip.mp4", 25, prepare=dated)
    run = known_run(tmp_path / "in", tmp_path / "run")
    for name in (*DATA_SETS, "folders"):
        export = export_run(correct(run, images=checked(run)), name)
        seconds = json.loads((export.path / "export.json").read_text())["seconds"]
        assert sorted(seconds.values()) == [0, 1, 2]
        for place, time in seconds.items():
            assert place.endswith(f"clip.mp4_{time:09.3f}s.jpg")
            assert number_of(np.asarray(Image.open(export.path / place))) == 10 * time
    table = rows(export_run(RunFolder.open(run), "csv").path / "images.csv")
    assert (table[2]["seconds"], table[2]["taken"]) == ("2.0", "2021-05-03 14:02:13")


def dated(stream):
    stream.container.metadata["creation_time"] = datetime(2021, 5, 3, 14, 2, 11, tzinfo=UTC).isoformat()


def checked(run):
    return {image.file_name: ImageChange(checked=True) for image in RunFolder.open(run).images()}
