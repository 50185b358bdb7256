"""What all the readers of boxes do alike."""

import json
import re
import shlex

import pytest
from PIL import Image

from known_runs import boxes_of, save, scene, write
from label_files import FORMATS, write_labels
from objdisco import ObjdiscoError, VideoFrame, load_image
from objdisco_plugins.datasets.plugin import objdisco_datasets
from videos import save_video

READERS = {reader.name: reader for reader in objdisco_datasets()}
COW = [("cow", (10, 20, 40, 50))]
every_format = pytest.mark.parametrize("kind", FORMATS)


@pytest.fixture
def photos(tmp_path):
    for seed, name in enumerate(["day1/a.png", "day2/a.png", "day2/b (1).png"]):
        save(tmp_path / "my photos" / name, scene(seed=seed))
    return tmp_path / "my photos"


def labelled(dataset):
    assert len(dataset.train) == len(dataset.test)
    return {name: boxes for name, boxes in boxes_of(dataset).items() if boxes is not None}


@every_format
def test_labels_among_the_images_are_read_and_may_be_partial(photos, kind):
    dataset = READERS[kind](root=write_labels(photos, kind, "day2/a.png"), partial=True).load()
    assert (labelled(dataset), dataset.classes) == ({"day2/a.png": COW}, ("cow",))
    assert [sample.truth.partial for sample in dataset.train] == [False, True, False]


@every_format
def test_the_other_readers_give_the_right_command(photos, kind):
    write_labels(photos, kind, "day2/a.png")
    command = shlex.join(["objdisco", str(photos), f"data={kind}"])
    assert any(note.endswith(command) for note in READERS["folder"](root=photos).load().notes)
    for other in set(FORMATS) - {kind}:
        with pytest.raises(ObjdiscoError, match=command):
            READERS[other](root=photos).load()


@pytest.mark.parametrize(("kind", "folder"), [("yolo", "labels"), ("voc", "Annotations")])
def test_label_studio_s_label_files_find_the_images_that_were_uploaded(photos, kind, folder):
    write_labels(photos / folder, kind, "0a1b2c3d-b_1.png")
    assert labelled(READERS[kind](root=photos).load()) == {"day2/b (1).png": COW}


@pytest.mark.parametrize("kind", sorted(set(FORMATS) - {"yolo"}))
def test_a_damaged_file_is_named_and_not_passed_over(photos, kind):
    (path,) = (path for path in write_labels(photos.parent / "done", kind, "b (1).png").iterdir())
    write(path, b"")
    with pytest.raises(ObjdiscoError, match=re.escape(f"{path}, line 1")):
        READERS[kind](root=photos, annotations=path.parent).load()


def test_other_files_are_not_taken_for_labels(photos):
    for name, text in {
        "a.txt": "2026 5 1 12 30\n",
        "a.json": '{"title": "a"}',
        "a.xml": "<a/>",
        "a.csv": "a,b",
    }.items():
        write(photos / name, text)
    assert READERS["folder"](root=photos, folder_labels=False).load().notes == ()


@every_format
@pytest.mark.parametrize(
    ("copy", "source"),
    [("day2/a.png", "day2/a.png"), ("0a1b2c3d-b_1.jpg", "day2/b (1).png"), ("b (1).png", "day2/b (1).png")],
)
def test_labels_that_lie_apart_leave_the_rest_unlabelled(photos, kind, copy, source):
    dataset = READERS[kind](root=photos, annotations=write_labels(photos.parent / "done", kind, copy)).load()
    assert (labelled(dataset), len(dataset.test)) == ({source: COW}, 3)


@every_format
def test_a_renamed_copy_is_traced_by_the_export_s_map(photos, kind):
    export = write(photos.parent / "export/export.json", json.dumps({"images": {"images/val/a_2.png": "day2/a.png"}}))
    done = write_labels(photos.parent / "done", kind, "a_2.png")
    assert labelled(READERS[kind](root=photos, annotations=done, export=export.parent).load()) == {"day2/a.png": COW}
    with pytest.raises(ObjdiscoError, match="None of the images"):
        READERS[kind](root=photos, annotations=done).load()
    export.rename(done / "export.json")
    assert labelled(READERS[kind](root=photos, annotations=done).load()) == {"day2/a.png": COW}


@every_format
@pytest.mark.parametrize("place", ["done", "my photos/done"])
@pytest.mark.parametrize("copy", ["a.jpg", "b (1).jpg", "other.jpg"])
def test_or_by_its_picture_and_no_image_counts_twice(photos, kind, place, copy):
    done = write_labels(photos.parent / place, kind, copy)
    save(done / copy, scene(seed=1), quality=90)
    dataset = READERS[kind](root=photos, annotations=done).load()
    assert (labelled(dataset), len(dataset.test)) == ({"day2/a.png": COW}, 3)


@every_format
def test_a_name_that_could_be_either_of_two_images_is_refused(photos, kind):
    with pytest.raises(ObjdiscoError, match=r"could be 'day1/a.png' or 'day2/a.png'.*data.export"):
        READERS[kind](root=photos, annotations=write_labels(photos.parent / "done", kind, "a.png")).load()


def test_labels_on_a_reduced_copy_are_scaled_and_a_mirrored_one_is_refused(photos):
    save(photos / "large.png", scene(seed=9, size=(240, 120)))
    done = write_labels(photos.parent / "done", "coco", "large.png")
    save(done / "large.png", scene(seed=9))
    assert labelled(READERS["coco"](root=photos, annotations=done).load()) == {
        "large.png": [("cow", (30, 40, 120, 100))]
    }
    save(done / "large.png", scene(seed=9).transpose(Image.Transpose.FLIP_LEFT_RIGHT))
    with pytest.raises(ObjdiscoError, match="None of the images"):
        READERS["coco"](root=photos, annotations=done).load()


@every_format
@pytest.mark.parametrize("copy", ["clip.mp4_00001.500s.jpg", "images/train/0a1b2c3d-clip.mp4_00001.500s.jpg"])
def test_labels_on_a_video_s_frame(tmp_path, kind, copy):
    clip = save_video(tmp_path / "clip.mp4", [load_image(save(tmp_path / ".a.png")).pixels] * 20)
    done = write_labels(tmp_path / "done", kind, copy)
    dataset = READERS[kind](root=clip, annotations=done).load()
    assert labelled(dataset) == {"clip.mp4_00001.500s.jpg": COW}
    assert [sample.source for sample in dataset.test] == [VideoFrame(clip, seconds) for seconds in (0, 1, 1.5)]
