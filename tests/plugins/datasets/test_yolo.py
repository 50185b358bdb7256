import pytest

from known_runs import boxes_of, save, write
from objdisco import ObjdiscoError
from objdisco_plugins.datasets.yolo import Yolo

SPLITS = "train: images/train\nval: images/val\n"
COW = [("cow", (20, 15, 60, 45))]


@pytest.fixture
def root(tmp_path):
    for name in ("train/a", "val/a", "val/b"):
        save(tmp_path / f"images/{name}.jpg", orientation=6)
    write(tmp_path / "labels/val/a.txt", "1 .5 .5 .5 .5")
    write(tmp_path / "data.yaml", SPLITS + "names: [no, cow]")
    return tmp_path


@pytest.mark.parametrize(
    "labels",
    [
        "\ufeff\r\n1 0.5 0.5 0.5 0.5 \r\n\r\n",
        "1.0\t0.5\t0.5\t5e-1\t0.5",
        "1 .5 .5 .5 .5 0.93",
        "1 .5 .5 .5 .5 17",
        "1 .25 .25 .75 .25 .5 .75",
    ],
)
@pytest.mark.parametrize("names", ["names: [no, cow]", "names:\n  1: cow\n  0: no"])
def test_label_lines_and_names(root, labels, names):
    write(root / "labels/val/a.txt", labels)
    write(root / "data.yaml", SPLITS + names)
    dataset = Yolo(root=root).load()
    assert boxes_of(dataset) == {"images/val/a.jpg": COW, "images/val/b.jpg": []}
    assert dataset.classes == ("no", "cow")


def test_a_missing_file_means_no_objects_unless_told_otherwise(root):
    assert "taken as empty" in Yolo(root=root).load().notes[0]
    assert boxes_of(Yolo(root=root, missing_labels="unknown").load())["images/val/b.jpg"] is None


def test_keypoints_are_not_a_polygon(root):
    write(root / "labels/val/a.txt", "1 .5 .5 .5 .5 .1 .1 2 .2 .2 2")
    write(root / "data.yaml", SPLITS + "names: [no, cow]\nkpt_shape: [2, 3]")
    assert boxes_of(Yolo(root=root).load())["images/val/a.jpg"] == COW


@pytest.mark.parametrize(
    "splits",
    [
        "path: ../datasets/farm\n" + SPLITS + "test:\n",
        "path: C:\\data\\farm\ntrain: images\\train\nval: images\\val\n",
        "train: ../images/train\nval: [../images/val/]\n",
        "train: /content/farm/images/train\nval: val.txt\n",
    ],
)
def test_paths_from_another_machine(root, splits):
    write(root / "val.txt", "./images/val/a.jpg\n/content/farm/images/val/b.jpg\n")
    write(root / "data.yaml", splits + "names: [no, cow]")
    dataset = Yolo(root=root).load()
    assert (len(dataset.train), list(boxes_of(dataset))) == (1, ["images/val/a.jpg", "images/val/b.jpg"])


@pytest.mark.parametrize(
    ("image", "label", "names"),
    [
        ("a.png", "a.txt", "classes.txt"),
        ("images/a.png", "labels/a.txt", "labels/classes.txt"),
        ("obj_train_data/a.png", "obj_train_data/a.txt", "obj.names"),
    ],
)
def test_labelling_tools_layouts(tmp_path, image, label, names):
    save(tmp_path / image)
    write(tmp_path / label, "1 .5 .5 .5 .5")
    assert Yolo(root=tmp_path).load().classes == ("1",)
    write(tmp_path / names, "ox\ncow\n\n")
    assert boxes_of(Yolo(root=tmp_path).load()) == {image: COW}
    write(tmp_path / names, "cow\nCow")
    assert "'cow' and 'Cow' count as different classes" in Yolo(root=tmp_path).load().notes[-1]
    write(tmp_path / names, "")
    with pytest.raises(ObjdiscoError, match="line 1: it lists no classes"):
        Yolo(root=tmp_path).load()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("labels/val/a.txt", "\n1 .5 .5 .5", "line 2: expected a class"),
        ("labels/val/a.txt", "1 .1 .1 .2 .1 .3 .3 .9", "line 1: expected a class"),
        ("labels/val/a.txt", "1 0,5 0,5 0,5 0,5", "line 1: each value must be a number"),
        ("labels/val/a.txt", "2 .5 .5 .5 .5", "line 1: 2 is not the number of a class"),
        ("labels/val/a.txt", "1 40 30 10 10", "line 1: coordinates must be shares"),
        ("labels/val/a.txt", "1 .5 .5 -.02 .5", "line 1: a box.s width and height cannot be negative"),
        ("labels/val/a.txt", "1 .5 .5 .2 .2 .93 1", "line 1: this could be a triangle, or a box"),
        ("data.yaml", SPLITS, "line 1: the key 'names'"),
        ("data.yaml", SPLITS + "names: [a", "line 3: this is not valid YAML"),
        ("data.yaml", SPLITS + "names:\n 0: a\n 0: b", "line 5: '0' is given twice"),
        ("data.yaml", SPLITS + "names:\n cow: 0", "line 4: each class needs a number"),
        ("data.yaml", SPLITS + 'names: [a,\n "b\\e"]', "line 4: a class needs a name with no control characters"),
        ("data.yaml", SPLITS + "nc: 3\nnames: [a, b]", "line 3: nc is 3, but there are 2 names"),
        ("data.yaml", "train: images/train\nval: gone\nnames: [a, b]", "line 2: 'gone' is not in"),
    ],
)
def test_a_fault_names_the_file_and_line(root, name, content, message):
    write(root / name, content)
    with pytest.raises(ObjdiscoError, match=f"{name.rpartition('/')[2]}, {message}"):
        Yolo(root=root).load()


def test_labels_that_match_no_image_are_refused(root):
    (root / "labels").rename(root / "annotations")
    with pytest.raises(ObjdiscoError, match="has a YOLO label file"):
        Yolo(root=root).load()


def test_real_files(real_data):
    dataset = Yolo(root=real_data / "yolo_sample").load()
    assert (len(dataset.train), len(dataset.test), len(dataset.classes)) == (12, 12, 80)
    n_lines = sum(len(path.read_text().splitlines()) for path in real_data.glob("yolo_sample/labels/val2017/*"))
    assert sum(map(len, boxes_of(dataset).values())) == n_lines


def test_what_ultralytics_accepts(root):
    write(root / "labels/val/a.txt", "1 .5 .5 .5 .5\n1 .5 .5 0 .5\n1 .5 .5 .5 .5\n")
    write(root / "data.yaml", "train: images/train\nvalidation: images/val\nnc: 2")
    dataset = Yolo(root=root).load()
    assert boxes_of(dataset) == {"images/val/a.jpg": [("1", (20, 15, 60, 45))], "images/val/b.jpg": []}
    assert "boxes of no area: 1, such as a.txt" in dataset.notes[-1]


def test_a_confidence_and_a_track_are_not_a_corner(root):
    write(root / "labels/val/a.txt", "1 .5 .5 .5 .5 .93 1")
    write(root / "labels/val/b.txt", "1 .5 .5 .5 .5 .8 2")
    assert list(boxes_of(Yolo(root=root).load()).values()) == [COW, COW]


def test_a_polygon_has_a_mask(root):
    write(root / "labels/val/a.txt", "1 .25 .25 .75 .25 .75 .5 .5 .5 .5 .75 .25 .75")
    truth = Yolo(root=root).load().test[0].truth
    assert (truth.class_map(("cow",)) == 0).sum() == 40 * 15 + 20 * 15


def test_each_folder_s_own_list_names_its_classes(tmp_path):
    for day, names in (("day1", "cow\nsheep"), ("day2", "sheep\ncow")):
        save(tmp_path / day / "a.jpg")
        write(tmp_path / day / "a.txt", "0 .5 .5 .5 .5")
        write(tmp_path / day / "classes.txt", names)
    assert [objects[0][0] for objects in boxes_of(Yolo(root=tmp_path).load()).values()] == ["cow", "sheep"]
    write(save(tmp_path / "day3/a.jpg").with_suffix(".txt"), "0 .5 .5 .5 .5")
    with pytest.raises(ObjdiscoError, match="those of the other folders differ"):
        Yolo(root=tmp_path).load()


@pytest.mark.parametrize(
    ("image", "label", "splits"),
    [
        ("images/{}/a.jpg", "labels/{}/a.txt", ("train", "val")),
        ("{}/images/a.jpg", "{}/labels/a.txt", ("train", "valid")),
        ("{}/a.jpg", "{}/a.txt", ("train", "test")),
        ("{}/a.jpg", "{}/a.txt", ("Training", "Testing")),
        ("obj_{}_data/a.jpg", "obj_{}_data/a.txt", ("Train", "Validation")),
    ],
)
def test_folders_are_splits_without_a_description(tmp_path, image, label, splits):
    for split in splits:
        save(tmp_path / image.format(split))
        write(tmp_path / label.format(split), "0 .5 .5 .5 .5")
    dataset = Yolo(root=tmp_path).load()
    assert [sample.file_name for sample in dataset.train + dataset.test] == list(map(image.format, splits))


def test_roboflow_lists_splits_that_it_did_not_write(tmp_path):
    save(tmp_path / "train/images/a.jpg")
    write(tmp_path / "train/labels/a.txt", "0 .5 .5 .5 .5")
    splits = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n"
    write(tmp_path / "data.yaml", splits + "nc: 1\nnames: ['cow']\nroboflow:\n  version: 1")
    assert boxes_of(Yolo(root=tmp_path).load()) == {"train/images/a.jpg": COW}


def test_a_folder_that_is_only_begun_has_no_negatives(tmp_path):
    for name in "abc":
        save(tmp_path / f"{name}.jpg")
    write(tmp_path / "a.txt", "0 .5 .5 .5 .5")
    assert [sample.truth.has_object for sample in Yolo(root=tmp_path).load().test] == [True, None, None]


SQUARE = "1 .25 .25 .75 .25 .75 .75 .25 .75"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("1 .5 .5 .5 .5 .93 1.000000", "1 .5 .5 .5 .5 .8 2.000000"),
        ("1 .5 .5 .5 .5 9.3e-01 0.0e+00", "1 .5 .5 .5 .5 .8 1.2e+01"),
        (f"{SQUARE} .93", f"{SQUARE} .8"),
        (f"{SQUARE} 1", f"{SQUARE} 2"),
        (f"{SQUARE} .93 1", f"{SQUARE} .8 2"),
    ],
)
def test_what_predictors_and_trackers_add_is_no_part_of_the_shape(root, first, second):
    write(root / "labels/val/a.txt", first)
    write(root / "labels/val/b.txt", second)
    assert list(boxes_of(Yolo(root=root).load()).values()) == [COW, COW]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("1 .5 .5 .5 .5 .93 1.0", "line 1: this could be a triangle"),
        (f"{SQUARE} .93 1", "line 1: this could be an outline that ends at the edge"),
        (f"{SQUARE}\n{SQUARE} .5", "line 2: expected a class"),
        (f"{SQUARE}\n{SQUARE} .5 3", "line 2: coordinates must be shares"),
    ],
)
def test_an_ending_in_doubt_is_refused(root, labels, message):
    write(root / "labels/val/a.txt", labels)
    with pytest.raises(ObjdiscoError, match=message):
        Yolo(root=root).load()


@pytest.mark.parametrize("labels", ["1 .25 .25 .75 .25 .5 1 .25 .25", "1 .25 .25 .75 .25 .75 1 .25 1"])
def test_an_outline_may_reach_the_edge(root, labels):
    write(root / "labels/val/a.txt", labels)
    assert boxes_of(Yolo(root=root).load())["images/val/a.jpg"] == [("cow", (20, 15, 60, 60))]


def test_darknet_s_lists_are_splits(tmp_path):
    for name, split in (("a", "train"), ("b", "test")):
        write(save(tmp_path / f"obj/{name}.jpg").with_suffix(".txt"), "0 .5 .5 .5 .5")
        write(tmp_path / f"{split}.txt", f"data/obj/{name}.jpg\n")
    dataset = Yolo(root=tmp_path).load()
    assert [sample.file_name for sample in dataset.train + dataset.test] == ["obj/a.jpg", "obj/b.jpg"]
